package analytics

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
)

// hitTimeExpression adds the days separately, because DuckDB multiplies an interval only by a 32-bit integer.
const hitTimeExpression = `TIMESTAMP '1970-01-01 00:00:00' + INTERVAL '1 millisecond' * (millis % 86400000)
	+ INTERVAL '1 day' * CAST((millis - millis % 86400000) / 86400000 AS INT)`

// ExecuteSQL runs a user's SQL, in which hits and rejects are views of all stored rows. The
// SQL can do anything that the engine can, such as read any file, so only the command
// line may call this.
func (s *QueryService) ExecuteSQL(ctx context.Context, sql string) (*Table, error) {
	c, err := s.loadCatalog()
	if err != nil {
		return nil, err
	}
	defer c.discardTemporaryFiles()
	conn, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.close()
	rejectFiles := c.warehouse.Files.FilterAvailable(slices.Concat(slices.Collect(maps.Values(c.rejectFiles))...))
	if len(c.days)+len(rejectFiles) == 0 {
		return nil, errors.New("nothing is stored yet: add logs with weir import or weir run")
	}

	st := &statement{planner: newPlanner(conn), sql: sql}
	var views []string
	// A query of only the rejects does not need every hit in the cache.
	mentionsView := func(name string) bool { return strings.Contains(strings.ToLower(sql), name) }
	if len(c.days) > 0 && (mentionsView("hits") || !mentionsView("rejects")) {
		views = append(views, "hits AS SELECT "+hitTimeExpression+" AS time, * FROM "+c.renderHitsView(st.readClassifiedHits(c.days)))
	}
	if st.err != nil {
		return nil, st.err
	}
	switch {
	case len(rejectFiles) == 0:
		views = append(views, "rejects AS SELECT '' AS file, 0 AS line, '' AS origin, '' AS reason, '' AS text WHERE false")
	case !c.engine.ReadsURLs(): // Raw lines do not leave this host.
		views = append(views, "rejects AS SELECT * FROM "+st.readFiles(rejectFiles))
	}
	unpin, err := conn.pinFiles(ctx, st)
	if err != nil {
		return nil, err
	}
	defer unpin()
	for _, view := range views {
		if _, err := conn.session.Query(ctx, "CREATE TEMP VIEW "+view, nil); err != nil {
			return nil, err
		}
	}
	return conn.session.Query(ctx, sql, nil)
}
