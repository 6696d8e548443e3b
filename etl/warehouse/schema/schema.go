// Package schema declares the columns of the hits table. The Parquet writer, the SQL
// views, the filter dimensions, rebuilds and migrations all derive from that declaration.
package schema

import (
	"fmt"
	"slices"
)

// Type is the data type of a column.
type Type int

// The column types.
const (
	Text Type = iota
	Int32
	Int64
	Date // days since 1970-01-01
)

// Entity is a part of a hit that has attributes of its own. Hits with the same entity
// agree on each column that is an attribute of it.
type Entity int

// The entities.
const (
	NoEntity Entity = iota
	Client
	Agent
	Target
	Referrer
)

// FilterMode selects how a filter's value is compared with a column.
type FilterMode int

// The filter modes.
const (
	NotFilterable FilterMode = iota
	MatchExact
	MatchLowercase // The value is converted to lowercase first.
	MatchUppercase // The value is converted to uppercase first.
	MatchStatus    // The value is a status code such as 404, or a class such as 5xx.
)

// Classification is the part that the classification of a whole day has in a column. The
// loader writes a hit before that, from its own line.
type Classification int

// The classifications.
const (
	NotClassified Classification = iota
	Corrected                    // The loader derives a value, which the classification may change.
	Assigned                     // The loader writes the default.
)

// Column declares one column.
type Column struct {
	Name       string
	Type       Type
	IsNullable bool
	// AddedInFormat is the first warehouse format that stores the column. 0 means format 1.
	AddedInFormat int
	// Default is the value in files of earlier formats: a string for Text, and an int64
	// otherwise. nil means NULL if the column is nullable, and the zero value if not.
	Default any

	// IsDerived is false for a logged value, which a rebuild reads and never changes.
	IsDerived bool
	// RedefinedInFormat is the latest format that changed how the column is derived, or 0.
	// Files of earlier formats keep their values until a migration derives them again.
	RedefinedInFormat int
	// IsRebuildInput marks a derived column that a rebuild also reads, because it depends
	// on information that is not stored.
	IsRebuildInput bool
	// Classification says whether the value depends on the other hits of the site and day.
	Classification Classification

	AttributeOf Entity
	Filter      FilterMode
	// IsLowCardinality marks an attribute of the client or the agent with few distinct
	// values. Rollups include such columns, so that a filter on them reads no hits.
	IsLowCardinality bool
	// Ranking is the name of the report table that ranks the column's values, if it has one.
	Ranking string
}

// DefaultValue returns Default, with the zero value for nil unless the column is nullable.
func (c Column) DefaultValue() any {
	switch {
	case c.Default != nil || c.IsNullable:
		return c.Default
	case c.Type == Text:
		return ""
	}
	return int64(0)
}

// IsInFormat reports whether files of the given warehouse format store the column.
func (c Column) IsInFormat(format int) bool { return c.AddedInFormat <= format }

// NeedsMigration reports whether the column is derived, and files of the given format
// lack it or have its earlier definition. A missing logged column needs no migration,
// since its default is final.
func (c Column) NeedsMigration(format int) bool {
	return c.IsDerived && format < max(c.AddedInFormat, c.RedefinedInFormat)
}

// Table is the hits table in one warehouse format. It must not be modified.
type Table struct {
	// Format is the version of the columns and of the commit log. A process refuses a
	// warehouse that has a commit of a later format.
	Format int
	// Columns are in the order of the Parquet files and of the hits view.
	Columns []Column
}

// Lookup returns the column with the given name.
func (t *Table) Lookup(name string) (Column, error) {
	index := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
	if index < 0 {
		return Column{}, fmt.Errorf("the hits table has no column %q", name)
	}
	return t.Columns[index], nil
}

// Filter returns the columns for which predicate is true.
func (t *Table) Filter(predicate func(Column) bool) []Column {
	return slices.DeleteFunc(slices.Clone(t.Columns), func(c Column) bool { return !predicate(c) })
}

// NeedsMigration reports whether any column needs a migration in files of the given format.
func (t *Table) NeedsMigration(format int) bool {
	return slices.ContainsFunc(t.Columns, func(c Column) bool { return c.NeedsMigration(format) })
}

// HasClassifiedColumn reports whether the classification of a day affects any of the named columns.
func (t *Table) HasClassifiedColumn(names []string) bool {
	return slices.ContainsFunc(t.Columns, func(c Column) bool { return c.Classification != NotClassified && slices.Contains(names, c.Name) })
}

// ListNames returns the names of columns.
func ListNames(columns []Column) []string {
	names := make([]string, len(columns))
	for i, column := range columns {
		names[i] = column.Name
	}
	return names
}
