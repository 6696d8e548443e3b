package analytics

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"weir/etl/warehouse"
	"weir/etl/warehouse/schema"
)

// sqlTypes maps the column types to names that DuckDB and Spark share.
var sqlTypes = map[schema.Type]string{schema.Text: "STRING", schema.Int32: "INT", schema.Int64: "BIGINT", schema.Date: "DATE"}

// readFiles returns the table expression of files, which have the same table and format.
func (st *statement) readFiles(files []warehouse.File) string {
	st.files = append(st.files, files...)
	return st.connection.session.ReadFiles(st.locateFiles(files), files[0].SchemaFormat())
}

// readHitFiles returns the table expression of files of hits in any formats. It has the
// columns of the current schema, in order, with the default for one that a file lacks.
func (st *statement) readHitFiles(files []warehouse.File) string {
	filesByFormat := map[int][]warehouse.File{}
	for _, file := range files {
		filesByFormat[file.SchemaFormat()] = append(filesByFormat[file.SchemaFormat()], file)
	}
	if current := filesByFormat[st.model.table.Format]; len(current) == len(files) {
		return st.readFiles(files)
	}
	var queries []string
	for _, format := range slices.Sorted(maps.Keys(filesByFormat)) {
		projection := aggregation{keys: newFields(schema.ListNames(st.model.table.Columns)...)}
		for i, column := range st.model.table.Columns {
			if !column.IsInFormat(format) {
				projection.keys[i].expression = renderDefault(column)
			}
		}
		queries = append(queries, projection.renderSQL(st.readFiles(filesByFormat[format])))
	}
	return renderUnion(queries)
}

// renderDefault returns the SQL constant for the default of column. A default is a
// constant of the schema, and needs no escaping.
func renderDefault(column schema.Column) string {
	literal := "NULL"
	switch value := column.DefaultValue().(type) {
	case string:
		literal = "'" + value + "'"
	case int64:
		literal = fmt.Sprint(value)
		if column.Type == schema.Date {
			literal = renderDate(warehouse.Day(value))
		}
	}
	return "CAST(" + literal + " AS " + sqlTypes[column.Type] + ")"
}

func renderUnion(queries []string) string { return "(" + strings.Join(queries, " UNION ALL ") + ")" }

func (st *statement) readHitsInScope(input *warehouse.PreAggregation, s scope) string {
	return st.readHits(input, st.listDaysIn(s.period), s)
}

func (st *statement) readPageViews(s scope) string {
	return "(SELECT * FROM " + st.readHitsInScope(st.model.pageRequests, s) + " WHERE is_pv)"
}

// renderHitsView adds the columns that SQL computes to the table expression of some hits.
func (c *catalog) renderHitsView(hits string) string {
	return "(SELECT *, " + outcomeExpression + " AS outcome FROM (SELECT *, " + c.renderPVRule() + " AS is_pv FROM " + hits + "))"
}

// readHits returns the table expression of input for the hits in s, which are on days.
func (st *statement) readHits(input *warehouse.PreAggregation, days []warehouse.Day, s scope) string {
	inScope := " WHERE " + s.renderCondition() + " AND " + s.condition
	if files := st.preAggregationFiles[input.TableName()]; len(files) > 0 {
		if input == st.model.pageRequests {
			return "(SELECT *, " + st.renderPVRule() + " AS is_pv FROM " + st.readFiles(files) + inScope + ")"
		}
		return "(SELECT * FROM " + st.readFiles(files) + inScope + ")"
	}
	var hitDays []warehouse.Day
	var errorHitFiles []warehouse.File
	for _, day := range days {
		if file, ok := st.getCurrentRollup(st.model.errorHits, day); ok && s.isOnlyServerErrors {
			errorHitFiles = append(errorHitFiles, file)
		} else {
			hitDays = append(hitDays, day)
		}
	}
	var queries []string
	if len(hitDays) > 0 {
		queries = append(queries, "SELECT * FROM "+st.renderHitsView(st.readClassifiedHits(hitDays))+inScope)
	}
	if len(errorHitFiles) > 0 {
		queries = append(queries, "SELECT * FROM "+st.readFiles(errorHitFiles)+inScope)
	}
	return "(SELECT * FROM " + renderUnion(queries) + " WHERE " + renderPredicates(input.Where) + ")"
}
