package durable_test

import (
	"path/filepath"
	"testing"

	"weir/internal/durable"
	"weir/internal/testutil/must"
)

func TestRequireFreeSpaceComparesWithFreeBytes(t *testing.T) {
	dir := t.TempDir()
	space := must.Get(durable.MeasureSpace(dir))
	must.Succeed(t, durable.RequireFreeSpace(dir, durable.NoReserve, 0))
	must.FailWith(t, durable.RequireFreeSpace(dir, durable.NoReserve, space.Total+1), "the disk of "+dir)
	must.FailWith(t, durable.RequireFreeSpace(dir, durable.FullReserve, space.Total-space.Reserve()+1), "the disk of "+dir)
	must.FailWith(t, durable.RequireFreeSpace(filepath.Join(dir, "missing"), durable.NoReserve, 0), "no such file")
}
