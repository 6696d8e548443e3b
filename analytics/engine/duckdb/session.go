package duckdb

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"regexp"
	"strings"
	"sync"

	"weir/analytics"
	"weir/internal/durable"
)

// session has one connection for each concurrent statement. The connections share the
// session's tables through a schema.
type session struct {
	db     *sql.DB
	schema string

	mu        sync.Mutex
	idleConns []*sql.Conn
}

var (
	parameterPattern = regexp.MustCompile(`'[^']*'|\$(\w+)`)
	// DuckDB interprets a path as a glob pattern.
	globEscaper = strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]")
)

func (s *session) ReadFiles(paths []string, _ int) string {
	quoted := make([]string, len(paths))
	for i, path := range paths {
		quoted[i] = quoteLiteral(globEscaper.Replace(path))
	}
	return "read_parquet([" + strings.Join(quoted, ", ") + "], hive_partitioning = false)"
}

func (s *session) Materialize(ctx context.Context, name, query string, args map[string]string) error {
	_, err := s.executeStatement(ctx, "CREATE TABLE "+name+" AS "+query, bindArguments(query, args)...)
	return wrapWithHint(err)
}

func (s *session) Export(ctx context.Context, query, path string) (int64, error) {
	result, err := s.executeStatement(ctx, "COPY ("+query+") TO "+quoteLiteral(path)+" (FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1)")
	if err != nil {
		return 0, wrapWithHint(err)
	}
	rowCount, err := result.RowsAffected()
	if err != nil {
		return 0, err
	}
	return rowCount, os.Chmod(path, durable.FileMode)
}

func (s *session) Query(ctx context.Context, query string, args map[string]string) (*analytics.Table, error) {
	conn, err := s.acquireConn(ctx)
	if err != nil {
		return nil, err
	}
	defer s.releaseConn(conn)
	rows, err := conn.QueryContext(ctx, query, bindArguments(query, args)...)
	if err != nil {
		return nil, wrapWithHint(err)
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil {
		return nil, err
	}
	table := new(analytics.Table)
	cells := make([]any, len(types))
	for i, column := range types {
		table.Columns = append(table.Columns, column.Name())
		cells[i] = new(any)
	}
	for rows.Next() {
		if err := rows.Scan(cells...); err != nil {
			return nil, err
		}
		row := make([]any, len(cells))
		for i, cell := range cells {
			row[i] = convertCell(*cell.(*any), types[i].DatabaseTypeName())
		}
		table.Rows = append(table.Rows, row)
	}
	return table, rows.Err()
}

func (s *session) Close() error {
	_, err := s.executeStatement(context.Background(), "DROP SCHEMA "+s.schema+" CASCADE")
	for _, conn := range s.idleConns {
		err = errors.Join(err, conn.Close())
	}
	return err
}

func (s *session) executeStatement(ctx context.Context, statement string, args ...any) (sql.Result, error) {
	conn, err := s.acquireConn(ctx)
	if err != nil {
		return nil, err
	}
	defer s.releaseConn(conn)
	return conn.ExecContext(ctx, statement, args...)
}

// acquireConn returns the most recently released connection, so that sequential
// statements see each other's temporary views, or else opens one.
func (s *session) acquireConn(ctx context.Context) (*sql.Conn, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := len(s.idleConns) - 1; last >= 0 {
		conn := s.idleConns[last]
		s.idleConns = s.idleConns[:last]
		return conn, nil
	}
	conn, err := s.db.Conn(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := conn.ExecContext(ctx, "USE "+s.schema); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return conn, nil
}

func (s *session) releaseConn(conn *sql.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.idleConns = append(s.idleConns, conn)
}
