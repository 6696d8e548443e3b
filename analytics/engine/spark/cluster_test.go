//go:build cluster

package spark

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"weir/analytics"
	"weir/internal/storage"
	"weir/internal/testutil/clustertest"
	"weir/internal/testutil/must"
)

func openEngine(t *testing.T, hostPort string) *Engine {
	e := must.Get(Open("spark://"+hostPort, storage.Options{}))
	t.Cleanup(func() { e.Close() })
	return e
}

func openSession(t *testing.T, e *Engine) analytics.Session {
	return must.Get(e.Connect(t.Context(), 0))
}

func expectOneLineError(t *testing.T, err error, expected string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), expected) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v, expected one line with %q", err, expected)
	}
}

func TestQueryConvertsCellTypes(t *testing.T) {
	s := openSession(t, openEngine(t, clustertest.StartSpark(t)))
	const text = `'\' " ${java.home} $v :v ? É` + "\x00"
	got := must.Get(s.Query(t.Context(), `SELECT $v, NULL, CAST(NULL AS INT), 1Y, 2S, 3, 4L, 0.5F, 1 / 4, 1.25, true, X'41',
		DATE '1969-12-31', TIMESTAMP '2025-03-10 14:05:06.5', array(1, 2)`, map[string]string{"v": text}))
	expected := []any{
		text, nil, nil, int64(1), int64(2), int64(3), int64(4), 0.5, 0.25, 1.25, "true", "A", "1969-12-31", "2025-03-10T14:05:06.5", "[1,2]",
	}
	if diff := cmp.Diff([][]any{expected}, got.Rows); diff != "" {
		t.Error(diff)
	}
	if empty := must.Get(s.Query(t.Context(), "SELECT 1 AS a WHERE false", nil)); len(empty.Rows) > 0 || empty.Columns[0] != "a" {
		t.Errorf("got %v, expected a column and no rows", empty)
	}
	// This is more than one Arrow batch, and exceeds gRPC's default message size.
	if large := must.Get(s.Query(t.Context(), "SELECT repeat('x', 500) FROM range(0, 20000, 1, 1)", nil)); len(large.Rows) != 20_000 {
		t.Errorf("got %d rows, expected 20000", len(large.Rows))
	}
	_, err := s.Query(t.Context(), "SELECT nothing", nil)
	expectOneLineError(t, err, "UNRESOLVED_COLUMN")
}

func TestSessionExportsAndReadsFiles(t *testing.T) {
	s, dir := openSession(t, openEngine(t, clustertest.StartSpark(t))), t.TempDir()
	empty, corrupt := filepath.Join(dir, "empty.parquet"), filepath.Join(dir, "corrupt.parquet")
	if rows := must.Get(s.Export(t.Context(), "SELECT 1 AS a WHERE false", "file://"+empty)); rows != 0 {
		t.Errorf("exported %d rows, expected none", rows)
	}
	_, err := s.Export(t.Context(), "SELECT raise_error('midway') IS NULL AS a FROM range(1)", "file://"+corrupt)
	expectOneLineError(t, err, "midway")
	if entries := must.Get(os.ReadDir(dir)); len(entries) != 1 || must.Get(entries[0].Info()).Mode() != 0o600 {
		t.Errorf("the directory has %v, expected one private file", entries)
	}

	// As glob patterns, all of these names would match the last.
	for _, name := range []string{"*", "?", "[a]", "{a,b}", `\a`, "a"} {
		must.Succeed(t, os.Mkdir(filepath.Join(dir, name), 0o700))
		must.Get(s.Export(t.Context(), "SELECT "+encodeLiteral(name)+" AS a", "file://"+filepath.Join(dir, name, "f.parquet")))
	}
	for _, name := range []string{"*", "?", "[a]", "{a,b}", `\a`} {
		got := must.Get(s.Query(t.Context(), "SELECT a FROM "+s.ReadFiles([]string{"file://" + filepath.Join(dir, name, "f.parquet")}, 1), nil))
		if len(got.Rows) != 1 || got.GetText(0, "a") != name {
			t.Errorf("the directory %s has the rows %v, expected only its own", name, got.Rows)
		}
	}

	must.Succeed(t, os.WriteFile(corrupt, []byte("no Parquet at all"), 0o600))
	// The first case fails during schema inference, and the others during the scan.
	for _, files := range [][]string{{corrupt}, {empty, corrupt}, {empty, filepath.Join(dir, "gone.parquet")}} {
		var urls []string
		for _, file := range files {
			urls = append(urls, "file://"+file)
		}
		_, err = s.Query(t.Context(), "SELECT * FROM "+s.ReadFiles(urls, 1), nil)
		expectOneLineError(t, err, files[len(files)-1])
		expectOneLineError(t, err, "restore")
	}
}

func TestCanceledQueryStopsJob(t *testing.T) {
	e := openEngine(t, clustertest.StartSpark(t))
	s := openSession(t, e)
	// This job would occupy every core of the server for hours.
	must.Succeed(t, s.Materialize(t.Context(), "endless", "SELECT max(hash(id)) FROM range(0, 1000000000000, 1, 16)", nil))
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Second)
	defer cancel()
	if _, err := s.Query(ctx, "SELECT * FROM endless", nil); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatal(err)
	}
	ctx, cancel = context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	if _, err := openSession(t, e).Query(ctx, "SELECT count(*) FROM range(10)", nil); err != nil {
		t.Errorf("the next job got no core: %v", err)
	}
}

func TestEngineCloseReleasesSessions(t *testing.T) {
	e := openEngine(t, clustertest.StartSpark(t))
	first := openSession(t, e).(*session).client
	must.Succeed(t, e.Close())
	secondClient := must.Get(newClient(e.address))
	defer secondClient.conn.Close()
	secondClient.id = first.id
	expectOneLineError(t, secondClient.startSession(t.Context(), nil), "SESSION_CLOSED")
}

func TestEngineReconnectsAfterOutage(t *testing.T) {
	server := clustertest.StartSpark(t)
	runProxy := func(ctx context.Context, l net.Listener) {
		for in, err := l.Accept(); err == nil; in, err = l.Accept() {
			out := must.Get(net.Dial("tcp", server))
			context.AfterFunc(ctx, func() { in.Close(); out.Close() })
			go func() { _, _ = io.Copy(in, out) }()
			go func() { _, _ = io.Copy(out, in) }()
		}
	}
	proxyCtx, stopProxy := context.WithCancel(t.Context())
	l := openListener(t, "127.0.0.1:0")
	go runProxy(proxyCtx, l)
	e := openEngine(t, l.Addr().String())
	s := openSession(t, e)

	l.Close()
	stopProxy()
	_, err := s.Query(t.Context(), "SELECT count(*) FROM range(10)", nil)
	expectOneLineError(t, err, "lost the connection to the Spark server")
	expectOneLineError(t, e.Check(t.Context()), "cannot connect to")

	go runProxy(t.Context(), openListener(t, l.Addr().String()))
	must.Succeed(t, e.Check(t.Context()))
}
