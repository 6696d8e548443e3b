//go:build linux

package clustertest

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/tsuna/gohbase"
	"github.com/tsuna/gohbase/hrpc"

	"weir/internal/testutil/clustertest/hbasetest"
	"weir/internal/testutil/must"
)

// HBaseServer is a standalone HBase, with its ZooKeeper in the same process.
type HBaseServer struct {
	Quorum  string // HOST:PORT
	ConfDir string // contains hbase-site.xml

	cluster
}

// StartHBase returns the shared server, and starts it if necessary.
func StartHBase(t testing.TB) *HBaseServer {
	t.Helper()
	servers, settings := startService(t, "hbase")
	return &HBaseServer{settings["HBASE_ZOOKEEPER"], settings["HBASE_CONF_DIR"], servers}
}

// CreateTable creates a table with the column family cf, and returns its unique name.
// A region starts at each of splitKeys.
func (h *HBaseServer) CreateTable(splitKeys ...string) string {
	h.t.Helper()
	name := generateUniqueName(h.t)
	must.Succeed(h.t, hbasetest.CreateTable(h.t.Context(), h.Quorum, name, splitKeys...))
	return name
}

// Row is a row of an HBase table.
type Row struct {
	Key     string
	Columns map[string]string
}

// ScanRows returns all rows of table in key order.
func (h *HBaseServer) ScanRows(table string) (rows []Row) {
	h.t.Helper()
	ctx, cancel := context.WithTimeout(h.t.Context(), serverTimeout)
	defer cancel()
	client := gohbase.NewClient(h.Quorum)
	defer client.Close()
	scan, err := hrpc.NewScanStr(ctx, table)
	must.Succeed(h.t, err)
	for scanner := client.Scan(scan); ; {
		result, err := scanner.Next()
		if errors.Is(err, io.EOF) {
			return rows
		}
		must.Succeed(h.t, err)
		row := Row{string(result.Cells[0].Row), map[string]string{}}
		for _, cell := range result.Cells {
			row.Columns[string(cell.Qualifier)] = string(cell.Value)
		}
		rows = append(rows, row)
	}
}

// Kill sends SIGKILL to the server.
func (h *HBaseServer) Kill() {
	h.t.Helper()
	h.killProcess("hbase")
}

// Restart starts the server with its existing data.
func (h *HBaseServer) Restart() {
	h.t.Helper()
	h.runScript("start", "hbase")
}
