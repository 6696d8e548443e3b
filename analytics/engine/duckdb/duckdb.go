// Package duckdb is the embedded SQL engine.
package duckdb

import (
	"context"
	"database/sql"
	"fmt"
	"math/big"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	duck "github.com/duckdb/duckdb-go/v2"

	"weir/analytics"
)

const (
	// Planning a statement is single-threaded, and dominates when there are few hits.
	maxParallelism = 4
	// A statement needs about bytesPerStatement + bytesPerHit*hitCount of memory.
	bytesPerStatement, bytesPerHit = 64 << 20, 64
)

// Engine implements analytics.Engine.
type Engine struct {
	db           func() (*sql.DB, error) // blocks until DuckDB has started
	memoryBytes  int64
	sessionCount atomic.Int64
}

// Open starts an engine that is limited to memoryBytes and spills into spillDir, which
// it creates on demand and removes on Close. DuckDB starts in the background, so Connect
// returns any startup error.
func Open(spillDir string, memoryBytes int64) *Engine {
	e := &Engine{memoryBytes: memoryBytes}
	e.db = sync.OnceValues(func() (*sql.DB, error) { return openDatabase(spillDir, memoryBytes) })
	go e.db() //nolint:errcheck // Connect returns the error
	return e
}

func openDatabase(spillDir string, memoryBytes int64) (*sql.DB, error) {
	db, err := sql.Open("duckdb", "?"+url.Values{
		"autoinstall_known_extensions": {"false"},
		"autoload_known_extensions":    {"false"},
		"enable_external_file_cache":   {"false"}, // redundant with the OS page cache
		"preserve_insertion_order":     {"false"},
		"memory_limit":                 {fmt.Sprint(memoryBytes, "B")},
		"temp_directory":               {spillDir},
	}.Encode())
	if err != nil {
		return nil, fmt.Errorf("starting DuckDB: %w", err)
	}
	db.SetMaxIdleConns(0) // closing a connection must discard its session's settings and views
	return db, nil
}

// Close stops the engine.
func (e *Engine) Close() error {
	if db, _ := e.db(); db != nil {
		return db.Close()
	}
	return nil
}

// Parallelism implements analytics.Engine. With a large hitCount, a single statement
// can use every core and all the memory.
func (e *Engine) Parallelism(hitCount int64) int {
	return int(min(max(e.memoryBytes/(bytesPerStatement+bytesPerHit*hitCount), 1), maxParallelism))
}

// ReadsURLs implements analytics.Engine.
func (e *Engine) ReadsURLs() bool { return false }

// Connect implements analytics.Engine.
func (e *Engine) Connect(ctx context.Context, _ int64) (analytics.Session, error) {
	db, err := e.db()
	if err != nil {
		return nil, err
	}
	s := &session{db: db, schema: fmt.Sprint("session", e.sessionCount.Add(1))}
	_, err = db.ExecContext(ctx, "CREATE SCHEMA "+s.schema)
	return s, err
}

// wrapWithHint shortens an out-of-memory or Parquet read error to its first line, and
// appends a hint. It returns other errors unchanged.
func wrapWithHint(err error) error {
	if err == nil {
		return nil
	}
	cause, _, _ := strings.Cut(err.Error(), "\n")
	switch {
	case strings.HasPrefix(cause, "Out of Memory"):
		return fmt.Errorf("%s: narrow the range, or raise --query-memory", cause)
	case strings.Contains(cause, ".parquet") && !strings.Contains(cause, "write"):
		return fmt.Errorf("%s: if that file is corrupt or missing, restore the data directory from a backup", cause)
	}
	return err
}

// bindArguments returns the args that query references, since DuckDB rejects unused ones.
func bindArguments(query string, args map[string]string) (bound []any) {
	seen := map[string]bool{}
	for _, match := range parameterPattern.FindAllStringSubmatch(query, -1) {
		if value, ok := args[match[1]]; ok && !seen[match[1]] {
			seen[match[1]] = true
			bound = append(bound, sql.Named(match[1], value))
		}
	}
	return bound
}

// convertCell converts a driver value of sqlType to one of the cell types of analytics.Table.
func convertCell(value any, sqlType string) any {
	switch v := value.(type) {
	case nil, string, int64, float64:
		return v
	case int32:
		return int64(v)
	case []byte:
		return string(v)
	case duck.Decimal:
		return v.Float64()
	case *big.Int:
		if v.IsInt64() {
			return v.Int64()
		}
	case time.Time:
		if sqlType == "DATE" {
			return v.Format(time.DateOnly)
		}
		return v.Format(analytics.TimeLayout)
	}
	return fmt.Sprint(value)
}

func quoteLiteral(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
