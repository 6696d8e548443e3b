package spark

import (
	"fmt"
	"path"
	"strings"
	"sync"
)

// ReadFiles returns the name of a lazily created view. urls are sent as message fields, never as SQL.
func (s *session) ReadFiles(urls []string, schemaFormat int) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := strings.Join(urls, "\x00")
	if s.viewNames[key] == "" {
		name := fmt.Sprint("weir_files", len(s.viewNames))
		s.viewNames[key] = name
		s.viewCreators[name] = sync.OnceValue(func() error {
			schema, err := s.getSchema(name, urls[0], schemaFormat)
			if err != nil {
				return err
			}
			return s.createView(name, newParquetRelation(urls, schema))
		})
	}
	return s.viewNames[key]
}

// getSchema returns the columns of the table that the file at url belongs to. Inferring
// them takes a Spark job, through the view viewName, so the result is cached.
func (s *session) getSchema(viewName, url string, schemaFormat int) (string, error) {
	cacheKey := fmt.Sprint(path.Dir(path.Dir(url)), " format ", schemaFormat)
	if schema, ok := s.engine.schemas.Load(cacheKey); ok {
		return schema.(string), nil
	}
	if err := s.createView(viewName, newParquetRelation([]string{url}, "")); err != nil {
		if strings.Contains(err.Error(), "stage failure") { // that message is truncated before the cause
			return "", newReadError("cannot read the columns of " + url)
		}
		return "", err
	}
	described, err := s.fetchRows(s.ctx, newSQLRelation("DESCRIBE "+viewName))
	if err != nil {
		return "", err
	}
	columns := make([]string, len(described.Rows))
	for i := range columns {
		columns[i] = "`" + described.GetText(i, "col_name") + "` " + described.GetText(i, "data_type")
	}
	schema := strings.Join(columns, ", ")
	s.engine.schemas.Store(cacheKey, schema)
	return schema, nil
}

func newParquetRelation(urls []string, schema string) message {
	patterns := make([]string, len(urls))
	for i, url := range urls {
		patterns[i] = escapeGlob(url)
	}
	return message{"read": message{"data_source": message{"format": "parquet", "paths": patterns, "schema": schema, "options": message{
		"recursiveFileLookup": "true", // disables partition columns from directory names such as day=1
	}}}}
}

func newReadError(cause string) error {
	return fmt.Errorf("on Spark: %s: every Spark node must be able to read the warehouse at that address; "+
		"if the file is corrupt or missing, restore it from a backup", strings.TrimSuffix(cause, "."))
}
