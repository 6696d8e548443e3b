package analytics

import (
	"bytes"
	"encoding/json"
	"slices"

	"weir/internal/proxy"
)

// Report answers a Query. In JSON each table is a key beside the other fields.
type Report struct {
	Timezone string `json:"timezone"`
	Today    string `json:"today"` // the current date in the warehouse's zone
	// Stored spans the days that hold hits, and is empty when none does.
	Stored Span  `json:"stored"`
	Range  Span  `json:"range"`
	Grain  Grain `json:"grain"`
	// Site and Filters repeat the query's.
	Site    string   `json:"site"`
	Filters []Filter `json:"filters"`
	// Sites lists every stored site, most hits first, regardless of the query.
	Sites       []string `json:"site_names"`
	IncludeBots bool     `json:"include_bots"`
	// Version changes whenever the stored hits do.
	Version int64 `json:"version"`
	// Lines counts every line that was read, regardless of the query.
	Lines  Lines   `json:"lines"`
	Totals *Totals `json:"totals,omitempty"`
	// Previous holds the totals of PreviousRange, if that has any hits.
	Previous      *Totals `json:"previous,omitempty"`
	PreviousRange Span    `json:"previous_range"`
	// NoPV reports which rules removed the hits, when there are some but no PV.
	NoPV []Cause `json:"no_pv,omitempty"`
	// ProxyWarning is set if the query has totals and no filter, and most clients are proxies.
	ProxyWarning *proxy.Warning `json:"proxy_warning,omitempty"`
	Tables       []*Table       `json:"-"`
}

// Span is a period with both ends included: two dates (2025-03-10), or two
// minutes (2025-03-10T14:05) when it does not consist of whole days.
type Span struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// Lines counts lines by outcome: Read = Counted + Excluded + Rejected.
type Lines struct {
	Read       int64   `json:"read"`
	Counted    int64   `json:"counted"`
	Excluded   int64   `json:"excluded"`
	Rejected   int64   `json:"rejected"`
	Exclusions []Cause `json:"exclusions"`
	Rejections []Cause `json:"rejections"`
}

// Cause counts the lines that one reason applies to.
type Cause struct {
	Reason string `json:"reason"`
	Lines  int64  `json:"lines"`
	// FirstLocations has the first few lines, as FILE:LINE.
	FirstLocations []string `json:"first,omitempty"`
}

// Table is the result of one metric. In JSON it is a list of objects.
type Table struct {
	Name    string
	Columns []string
	Rows    [][]any // a cell is a string, an int64, a float64 or nil
}

// FindTable returns the table with the given name, or nil if the query did not request it.
func (r *Report) FindTable(name string) *Table {
	if i := slices.IndexFunc(r.Tables, func(t *Table) bool { return t.Name == name }); i >= 0 {
		return r.Tables[i]
	}
	return nil
}

// GetText returns a cell that holds a string, or "".
func (t *Table) GetText(row int, column string) string {
	s, _ := t.Rows[row][slices.Index(t.Columns, column)].(string)
	return s
}

// GetInt returns a cell that holds a whole number, or 0.
func (t *Table) GetInt(row int, column string) int64 {
	n, _ := t.Rows[row][slices.Index(t.Columns, column)].(int64)
	return n
}

// MarshalJSON implements json.Marshaler.
func (t *Table) MarshalJSON() ([]byte, error) {
	objects := make([]json.RawMessage, len(t.Rows))
	for i, row := range t.Rows {
		var err error
		if objects[i], err = extendObject([]byte("{}"), t.Columns, row); err != nil {
			return nil, err
		}
	}
	return json.Marshal(objects)
}

// MarshalJSON implements json.Marshaler.
func (r *Report) MarshalJSON() ([]byte, error) {
	type fieldsOnly Report
	object, err := json.Marshal((*fieldsOnly)(r))
	if err != nil {
		return nil, err
	}
	names, tables := make([]string, len(r.Tables)), make([]any, len(r.Tables))
	for i, t := range r.Tables {
		names[i], tables[i] = t.Name, t
	}
	return extendObject(object, names, tables)
}

// extendObject appends members to a JSON object in the order of keys, which a map would not
// preserve.
func extendObject(object []byte, keys []string, values []any) ([]byte, error) {
	object = bytes.TrimSuffix(object, []byte("}"))
	for i, key := range keys {
		value, err := json.Marshal(values[i])
		if err != nil {
			return nil, err
		}
		if len(object) > 1 {
			object = append(object, ',')
		}
		name, _ := json.Marshal(key) // a string always marshals
		object = append(append(append(object, name...), ':'), value...)
	}
	return append(object, '}'), nil
}
