package hbase

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tsuna/gohbase/hrpc"
	"github.com/tsuna/gohbase/pb"
	"github.com/tsuna/gohbase/region"
	"google.golang.org/protobuf/proto"
)

var errNotFound = errors.New("create it, or correct the name")

// regionLocation is a region and the connection to its server.
type regionLocation struct {
	hrpc.RegionInfo
	conn hrpc.RegionClient
}

// table is one column family of an HBase table. Call closeConnections after any error.
type table struct {
	name, family string
	durability   pb.MutationProto_Durability
	zookeeper    zookeeper
	pool         *connectionPool

	metaRegion *regionLocation
	regions    []regionLocation // the cached regions, sorted by start key
}

func (t *table) closeConnections() {
	t.pool.close()
	t.metaRegion, t.regions = nil, nil
}

// locateRegion returns the region that contains key.
func (t *table) locateRegion(ctx context.Context, key []byte) (regionLocation, error) {
	i, isStartKey := slices.BinarySearchFunc(t.regions, key, func(location regionLocation, key []byte) int { return bytes.Compare(location.StartKey(), key) })
	if isStartKey {
		return t.regions[i], nil
	} else if i > 0 && endsAfter(t.regions[i-1], key) {
		return t.regions[i-1], nil
	}
	info, address, err := t.scanMeta(ctx, key)
	if err != nil {
		return regionLocation{}, err
	}
	conn, err := t.pool.connect(ctx, address)
	if err != nil {
		return regionLocation{}, err
	}
	// After a merge, the new region covers cached regions that no longer exist.
	t.regions = slices.DeleteFunc(t.regions, func(location regionLocation) bool {
		return bytes.Compare(location.StartKey(), info.StartKey()) >= 0 && endsAfter(info, location.StartKey())
	})
	t.regions = append(t.regions, regionLocation{info, conn})
	slices.SortFunc(t.regions, func(a, b regionLocation) int { return bytes.Compare(a.StartKey(), b.StartKey()) })
	return regionLocation{info, conn}, nil
}

// endsAfter reports whether region r ends after key.
func endsAfter(r hrpc.RegionInfo, key []byte) bool {
	return len(r.StopKey()) == 0 || bytes.Compare(key, r.StopKey()) < 0
}

// scanMeta returns the region of key and its server's address. The row keys of hbase:meta are
// TABLE,START_KEY,ID, so it scans backward for the last row before key.
func (t *table) scanMeta(ctx context.Context, key []byte) (hrpc.RegionInfo, string, error) {
	if t.metaRegion == nil {
		lookupCtx, cancel := context.WithTimeout(ctx, t.pool.timeout)
		defer cancel()
		address, err := t.zookeeper.lookUpMetaServer(lookupCtx)
		if err != nil {
			return nil, "", err
		}
		conn, err := t.pool.connect(ctx, address)
		if err != nil {
			return nil, "", err
		}
		t.metaRegion = &regionLocation{region.NewInfo(0, []byte("hbase"), []byte("meta"), []byte("hbase:meta,,1"), nil, nil), conn}
	}
	startRow := slices.Concat([]byte(t.name+","), key, []byte(",:")) // a colon sorts after each digit
	scan, err := hrpc.NewScanRange(ctx, []byte("hbase:meta"), startRow, []byte(t.name+",,"),
		hrpc.Families(map[string][]string{"info": {"regioninfo", "server"}}), hrpc.Reversed(), hrpc.NumberOfRows(1), hrpc.CloseScanner())
	if err != nil {
		return nil, "", err
	}
	scan.SetRegion(t.metaRegion.RegionInfo)
	response, err := t.pool.sendRequest(ctx, t.metaRegion.conn, scan)
	if err != nil {
		return nil, "", err
	}
	results := response.(*pb.ScanResponse).GetResults()
	if len(results) == 0 {
		return nil, "", fmt.Errorf("HBase has no table %s: %w", t.name, errNotFound)
	}
	info, address, err := region.ParseRegionInfo(hrpc.ToLocalResult(results[0]))
	if err != nil || !endsAfter(info, key) {
		return nil, "", fmt.Errorf("a region of the table %s is not assigned to a server", t.name)
	}
	return info, address, nil
}

// sendRowRequest sends a single-row request to the row's region server.
func (t *table) sendRowRequest(ctx context.Context, request hrpc.Call) (proto.Message, error) {
	location, err := t.locateRegion(ctx, request.Key())
	if err != nil {
		return nil, err
	}
	request.SetRegion(location.RegionInfo)
	response, err := t.pool.sendRequest(ctx, location.conn, request)
	return response, t.wrapWithHint(err)
}

func (t *table) wrapWithHint(err error) error {
	switch e, ok := errors.AsType[*serverException](err); {
	case ok && strings.HasPrefix(e.message, "NoSuchColumnFamilyException"):
		return fmt.Errorf("the table %s has no column family %s: %w", t.name, t.family, errNotFound)
	case ok && strings.HasPrefix(e.message, "NotServingRegionException"):
		return fmt.Errorf("the table %s is disabled, or a region is being moved: %w", t.name, err)
	}
	return err
}

// getColumns returns the values of those columns that exist in the row key.
func (t *table) getColumns(ctx context.Context, key string, columns ...string) (map[string][]byte, error) {
	request, err := hrpc.NewGetStr(ctx, t.name, key, hrpc.Families(map[string][]string{t.family: columns}))
	if err != nil {
		return nil, err
	}
	response, err := t.sendRowRequest(ctx, request)
	if err != nil {
		return nil, err
	}
	values := map[string][]byte{}
	for _, cell := range response.(*pb.GetResponse).GetResult().GetCell() {
		values[string(cell.GetQualifier())] = cell.GetValue()
	}
	return values, nil
}

// checkAndPut atomically writes values to the row key, if column still has expectedValue.
func (t *table) checkAndPut(ctx context.Context, key string, values map[string][]byte, column string, expectedValue []byte) (swapped bool, err error) {
	put, err := hrpc.NewPutStr(ctx, t.name, key, map[string]map[string][]byte{t.family: values}, hrpc.Durability(hrpc.DurabilityType(t.durability)))
	if err != nil {
		return false, err
	}
	request, err := hrpc.NewCheckAndPut(put, t.family, column, expectedValue)
	if err != nil {
		return false, err
	}
	response, err := t.sendRowRequest(ctx, request)
	if err != nil {
		return false, err
	}
	return response.(*pb.MutateResponse).GetProcessed(), nil
}
