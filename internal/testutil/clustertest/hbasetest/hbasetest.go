// Package hbasetest creates HBase tables for tests and benchmarks.
package hbasetest

import (
	"context"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/tsuna/gohbase"
	"github.com/tsuna/gohbase/hrpc"
)

// Family is the only column family of a table from CreateTable.
const Family = "cf"

// CreateTable creates a table in which a region starts at each of splitKeys.
func CreateTable(ctx context.Context, quorum, name string, splitKeys ...string) error {
	logrus.SetLevel(logrus.WarnLevel) // gohbase logs each connection
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	var keys [][]byte
	for _, splitKey := range splitKeys {
		keys = append(keys, []byte(splitKey))
	}
	return gohbase.NewAdminClient(quorum).CreateTable(hrpc.NewCreateTable(ctx, []byte(name), map[string]map[string]string{Family: nil}, hrpc.SplitKeys(keys)))
}
