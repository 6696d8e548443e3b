// Package analytics answers typed queries about the warehouse.
//
// A metric is one table of a report, defined as SQL over summaries. A summary reduces a
// day's hits to what some metrics need. The planner reads it from its stored rollup
// where that is current and supports the filters, and computes it otherwise.
package analytics

import (
	"context"

	"golang.org/x/sync/errgroup"
)

// TimeLayout is the format of a time in a table cell.
const TimeLayout = "2006-01-02T15:04:05.999"

// Engine runs SQL over Parquet files.
type Engine interface {
	// Connect starts a session on a warehouse with hitCount hits.
	Connect(ctx context.Context, hitCount int64) (Session, error)
	// Parallelism returns how many statements should run at once on a warehouse with hitCount hits.
	Parallelism(hitCount int64) int
	// ReadsURLs reports whether the engine locates files by hdfs:// or file:// URLs.
	// Otherwise it uses local paths.
	ReadsURLs() bool
}

// Session runs up to Engine.Parallelism statements at a time. In a statement, $name is
// bound to args[name]. Text from users and logs enters SQL in no other way.
type Session interface {
	// ReadFiles returns a table expression for the rows of Parquet files. The files belong
	// to one table, whose directory has a subdirectory for each day. Files of the same
	// table and schemaFormat have the same columns.
	ReadFiles(paths []string, schemaFormat int) string
	// Materialize stores the rows of query as the table name until the session is closed.
	// It may defer the work, and its error, to the first statement that reads the table.
	Materialize(ctx context.Context, name, query string, args map[string]string) error
	// Query returns the rows of query, with dates and times as text.
	Query(ctx context.Context, query string, args map[string]string) (*Table, error)
	// Export writes the rows of query to a Parquet file at path.
	Export(ctx context.Context, query, path string) (rowCount int64, err error)
	Close() error
}

// runInParallel calls task for the indexes 0 to taskCount-1 in ascending order, with at
// most limit calls at once. It stops at the first error.
func runInParallel(ctx context.Context, limit, taskCount int, task func(ctx context.Context, index int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for index := range taskCount {
		group.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			return task(ctx, index)
		})
	}
	return group.Wait()
}
