package duckdb_test

import (
	"testing"

	"weir/analytics/engine/duckdb"
	"weir/internal/testutil/must"
)

func TestParallelismIsLimitedByMemory(t *testing.T) {
	for _, c := range []struct {
		memory, hitCount int64
		expected         int
	}{
		{512 << 20, 0, 4}, {512 << 20, 3_000_000, 2}, {512 << 20, 100_000_000, 1}, {64 << 20, 10_000, 1},
	} {
		engine := duckdb.Open(t.TempDir(), c.memory)
		if got := engine.Parallelism(c.hitCount); got != c.expected {
			t.Errorf("%d hits in %d bytes: got parallelism %d, expected %d", c.hitCount, c.memory, got, c.expected)
		}
		if err := engine.Close(); err != nil {
			t.Error(err)
		}
	}
}

func TestSessionCloseDropsItsTables(t *testing.T) {
	engine := duckdb.Open(t.TempDir(), 64<<20)
	defer engine.Close()
	for range 2 {
		session := must.Get(engine.Connect(t.Context(), 0))
		must.Succeed(t, session.Materialize(t.Context(), "materialized", "SELECT 1 AS n", nil))
		tables, err := session.Query(t.Context(), "SELECT count(*) AS n FROM duckdb_tables()", nil)
		if err != nil || tables.GetInt(0, "n") != 1 {
			t.Errorf("got the table count %v and error %v, expected only this session's table", tables, err)
		}
		must.Succeed(t, session.Close())
	}
}
