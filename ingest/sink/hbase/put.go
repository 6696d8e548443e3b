package hbase

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/tsuna/gohbase/hrpc"
	"github.com/tsuna/gohbase/pb"
	"golang.org/x/sync/errgroup"
	"google.golang.org/protobuf/proto"
)

// multiRequest is a Multi RPC with all the puts for one region server.
type multiRequest struct {
	hrpc.Call // an arbitrary call, which supplies the context and the result channel

	message   pb.MultiRequest
	putCount  int
	blocks    [][]byte
	sizeBytes int
}

func (m *multiRequest) Name() string               { return "Multi" }
func (m *multiRequest) NewResponse() proto.Message { return new(pb.MultiResponse) }
func (m *multiRequest) CellBlocksEnabled() bool    { return true }

func (m *multiRequest) SerializeCellBlocks() (proto.Message, [][]byte, uint32) {
	return &m.message, m.blocks, uint32(m.sizeBytes)
}

// addRegion appends regionRows, which all belong to the region regionName.
func (m *multiRequest) addRegion(regionName []byte, regionRows []row, cells []byte, durability *pb.MutationProto_Durability) {
	// One allocation serves all the rows.
	puts := make([]struct {
		action   pb.Action
		mutation pb.MutationProto
		index    uint32
	}, len(regionRows))
	actions, typePut := make([]*pb.Action, len(regionRows)), pb.MutationProto_PUT.Enum()
	start, end := regionRows[0].start, regionRows[0].start
	for i := range regionRows {
		r, p := &regionRows[i], &puts[i]
		p.index = uint32(m.putCount + i)
		p.mutation.Row, p.mutation.MutateType, p.mutation.Durability, p.mutation.AssociatedCellCount = r.key, typePut, durability, &r.cellCount
		p.action.Index, p.action.Mutation, actions[i] = &p.index, &p.mutation, &p.action
		if r.start != end {
			m.blocks, start = append(m.blocks, cells[start:end]), r.start
		}
		end, m.sizeBytes = r.end, m.sizeBytes+r.end-r.start
	}
	m.blocks, m.putCount = append(m.blocks, cells[start:end]), m.putCount+len(regionRows)
	m.message.RegionAction = append(m.message.RegionAction, &pb.RegionAction{
		Region: &pb.RegionSpecifier{Type: hrpc.RegionSpecifierRegionName, Value: regionName}, Action: actions,
	})
}

// checkResponse returns nil only if response confirms every put.
func (m *multiRequest) checkResponse(server string, response *pb.MultiResponse) error {
	confirmed := 0
	for _, region := range response.GetRegionActionResult() {
		if e := region.GetException(); e != nil {
			return newServerException(server, string(e.GetValue()))
		}
		for _, put := range region.GetResultOrException() {
			if e := put.GetException(); e != nil {
				return newServerException(server, string(e.GetValue()))
			}
			confirmed++
		}
	}
	if confirmed != m.putCount {
		return fmt.Errorf("the region server %s confirmed %d of %d rows", server, confirmed, m.putCount)
	}
	return nil
}

// putRows stores the rows, with one request per region server. Of two rows with the same key,
// the later wins.
func (t *table) putRows(ctx context.Context, r *rowBuffer) error {
	sortedRows := r.rows
	compareKeys := func(a, b row) int { return bytes.Compare(a.key, b.key) }
	if !slices.IsSortedFunc(sortedRows, compareKeys) {
		sortedRows = slices.Clone(sortedRows)
		slices.SortStableFunc(sortedRows, compareKeys)
	}
	requests := map[hrpc.RegionClient]*multiRequest{}
	for len(sortedRows) > 0 {
		location, err := t.locateRegion(ctx, sortedRows[0].key)
		if err != nil {
			return err
		}
		rowCount := 1
		for rowCount < len(sortedRows) && endsAfter(location, sortedRows[rowCount].key) {
			rowCount++
		}
		if requests[location.conn] == nil {
			base, err := hrpc.NewGet(ctx, nil, nil)
			if err != nil {
				return err
			}
			requests[location.conn] = &multiRequest{Call: base}
		}
		requests[location.conn].addRegion(location.Name(), sortedRows[:rowCount], r.cells, &t.durability)
		sortedRows = sortedRows[rowCount:]
	}
	var senders errgroup.Group
	for conn, request := range requests {
		senders.Go(func() error {
			response, err := t.pool.sendRequest(ctx, conn, request)
			if err != nil {
				return err
			}
			return request.checkResponse(conn.Addr(), response.(*pb.MultiResponse))
		})
	}
	return t.wrapWithHint(senders.Wait())
}
