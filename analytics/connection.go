package analytics

import (
	"context"

	"weir/etl/warehouse"
)

// connection runs statements in a session of the engine. Where the engine reads cached
// copies, it pins a statement's files only while that runs, so a report may read much
// more than the cache's capacity.
type connection struct {
	catalog *catalog
	session Session
	// classifyDays returns the classified files of hits of days. Its results last until the catalog is closed.
	classifyDays func(days []warehouse.Day) ([]warehouse.File, error)
}

// connect starts a session of the engine. The caller must close it.
func (c *catalog) connect(ctx context.Context) (*connection, error) {
	session, err := c.engine.Connect(ctx, c.totalHits)
	if err != nil {
		return nil, err
	}
	classifyDays := func(days []warehouse.Day) ([]warehouse.File, error) { return c.listClassifiedFiles(ctx, days) }
	return &connection{c, session, classifyDays}, nil
}

func (c *connection) close() { c.session.Close() }

// readsCachedFiles reports whether the engine reads local copies of remote files.
func (c *catalog) readsCachedFiles() bool {
	return c.warehouse.Files.IsRemote() && !c.engine.ReadsURLs()
}

// locateFiles returns the paths or URLs at which the engine reads files.
func (c *catalog) locateFiles(files []warehouse.File) []string {
	locateFile := c.warehouse.Files.LocalPath
	if c.engine.ReadsURLs() {
		locateFile = c.warehouse.Files.URL
	}
	locations := make([]string, len(files))
	for i, file := range files {
		locations[i] = locateFile(file)
	}
	return locations
}

// pinFiles makes the files of st readable by the engine until unpin is called.
func (c *connection) pinFiles(ctx context.Context, st *statement) (unpin func(), err error) {
	if !c.catalog.readsCachedFiles() {
		return func() {}, nil
	}
	return c.catalog.warehouse.Files.Pin(ctx, st.files)
}

func (c *connection) createTempTable(ctx context.Context, name string, st *statement) error {
	unpin, err := c.pinFiles(ctx, st)
	if err != nil {
		return err
	}
	defer unpin()
	return c.session.Materialize(ctx, name, st.sql, st.args)
}

func (c *connection) runQuery(ctx context.Context, st *statement) (*Table, error) {
	unpin, err := c.pinFiles(ctx, st)
	if err != nil {
		return nil, err
	}
	defer unpin()
	return c.session.Query(ctx, st.sql, st.args)
}

// exportFile writes the rows of st as the new warehouse file destination.
func (c *connection) exportFile(ctx context.Context, st *statement, destination warehouse.File) (rowCount int64, err error) {
	files := c.catalog.warehouse.Files
	location := files.StagingPath(destination)
	if c.catalog.engine.ReadsURLs() {
		location, err = files.PrepareExport(destination)
		if err != nil {
			return 0, err
		}
	}
	unpin, err := c.pinFiles(ctx, st)
	if err != nil {
		return 0, err
	}
	defer unpin()
	return c.session.Export(ctx, st.sql, location)
}
