package importer

import (
	"time"

	"weir/cmd/internal/store"
	"weir/etl"
)

// commitInterval bounds the work that an interrupted import has to repeat.
const commitInterval = 20 * time.Second

// committer commits the loader's transactions, and sums their results.
type committer struct {
	store         *store.Store
	loader        *etl.Loader
	result        etl.Result
	intervalStart time.Time
}

func (c *committer) restartInterval() { c.intervalStart = time.Now() }

// commitIfDue commits once per commitInterval. A temporary store needs no intermediate commits.
func (c *committer) commitIfDue() error {
	if c.store.IsTemporary || time.Since(c.intervalStart) < commitInterval {
		return nil
	}
	return c.commit()
}

// commit syncs the ledger first, so that every committed stream is known after a crash.
func (c *committer) commit() error {
	if err := c.store.Ledger.Sync(); err != nil {
		return err
	}
	result, err := c.loader.Commit()
	c.result.Add(result)
	c.restartInterval()
	return err
}
