// Package spark is the SQL engine for a warehouse that is too large for one machine.
// It runs statements on a Spark 4 cluster, through Spark Connect.
package spark

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"weir/analytics"
	"weir/internal/storage"
)

// parallelism is the maximum number of concurrent statements. Most statements of a
// report are short, and spend more time in planning than in execution.
const parallelism = 8

// Engine implements analytics.Engine.
type Engine struct {
	address address
	hdfs    storage.Options
	schemas sync.Map // the columns of each table, by its directory and schema format

	mu       sync.Mutex
	sessions map[*session]bool
}

// Open returns an engine for the Spark Connect server at spark://HOST:PORT.
// It connects lazily, once for each session. hdfs configures access to the files that
// Spark writes, which the engine renames to their final paths.
func Open(url string, hdfs storage.Options) (*Engine, error) {
	a, err := parseAddress(url)
	if err != nil {
		return nil, err
	}
	return &Engine{address: a, hdfs: hdfs, sessions: map[*session]bool{}}, nil
}

// Check opens and closes a session, and returns an error if the server is unusable.
func (e *Engine) Check(ctx context.Context) error {
	s, err := e.Connect(ctx, 0)
	if err != nil {
		return err
	}
	return s.Close()
}

// Close ends the sessions that are still open, and with them their jobs.
func (e *Engine) Close() (err error) {
	e.mu.Lock()
	openSessions := slices.Collect(maps.Keys(e.sessions))
	e.mu.Unlock()
	for _, s := range openSessions {
		err = errors.Join(err, s.Close())
	}
	return err
}

// ReadsURLs implements analytics.Engine.
func (e *Engine) ReadsURLs() bool { return true }

// Parallelism implements analytics.Engine.
func (e *Engine) Parallelism(int64) int { return parallelism }

// Connect implements analytics.Engine.
func (e *Engine) Connect(ctx context.Context, hitCount int64) (analytics.Session, error) {
	c, err := newClient(e.address)
	if err != nil {
		return nil, err
	}
	if err := c.startSession(ctx, buildSettings(hitCount)); err != nil {
		c.conn.Close()
		return nil, err
	}
	s := newSession(e, c)
	e.mu.Lock()
	defer e.mu.Unlock()
	e.sessions[s] = true
	return s, nil
}
