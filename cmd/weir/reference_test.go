package main

import (
	"os"
	"testing"

	"weir/cmd/internal/clitest"
	"weir/cmd/internal/warehousesink"
	"weir/ingest/flume"
	"weir/internal/testutil/must"
)

func TestReferencePageIsCurrent(t *testing.T) {
	const path = "../../docs/components.md"
	expected := flume.RenderReference(append(flume.ListTypes(), warehousesink.ListFlumeTypes("")...))
	if *clitest.Update {
		must.Succeed(t, os.WriteFile(path, []byte(expected), 0o644))
	}
	if string(must.Get(os.ReadFile(path))) != expected {
		t.Fatalf("%s differs from the components' declarations: run make docs", path)
	}
}
