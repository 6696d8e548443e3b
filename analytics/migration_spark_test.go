//go:build cluster

package analytics_test

import (
	"testing"

	"weir/internal/storage"
)

func TestSchemaChangeOnSpark(t *testing.T) {
	testSchemaChange(t, openSpark(t, storage.Options{}))
}
