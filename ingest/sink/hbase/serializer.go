package hbase

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"golang.org/x/text/transform"

	"weir/ingest"
	"weir/ingest/javacompat/charset"
	"weir/ingest/javacompat/javaregex"
	"weir/ingest/sink/replay"
)

// A serializer appends an event to r as one row, or returns the reason to reject it
// permanently.
type serializer interface {
	serializeEvent(r *rowBuffer, b *ingest.Batch, idPrefix replay.IDPrefix, e *ingest.Event) error
}

// KeyTimestamp selects the time that the Simple serializer puts in a row key.
type KeyTimestamp int

// The units of that time. It is the time of the first write attempt.
const (
	NoTimestamp KeyTimestamp = iota
	MillisecondTimestamp
	NanosecondTimestamp
)

// SimpleConfig configures the Simple serializer, which stores the body in one column and
// counts the events.
type SimpleConfig struct {
	RowPrefix     string `key:"rowPrefix" default:"default" help:"Simple: the prefix of each row key, which ends in the event's ID"`
	KeyTimestamp  KeyTimestamp
	Column        string `key:"payloadColumn" default:"pCol" help:"Simple: the column of the body"`
	CounterRow    string `key:"incrementRow" default:"incRow" help:"Simple: the row of the event counter"`
	CounterColumn string `key:"incrementColumn" default:"iCol" help:"Simple: the column of the event counter"`
}

type simpleSerializer struct {
	SimpleConfig
	clock *replay.Clock
	key   []byte
}

func (s *simpleSerializer) serializeEvent(r *rowBuffer, b *ingest.Batch, idPrefix replay.IDPrefix, e *ingest.Event) error {
	s.key = append(s.key[:0], s.RowPrefix...)
	switch s.KeyTimestamp {
	case MillisecondTimestamp:
		s.key = append(strconv.AppendInt(s.key, s.clock.GetFirstSeenMillis(b, e.Offset), 10), '-')
	case NanosecondTimestamp:
		s.key = append(strconv.AppendInt(s.key, s.clock.GetFirstSeenMillis(b, e.Offset)*1e6, 10), '-')
	}
	s.key = idPrefix.AppendID(s.key, e.Offset)
	appendCell(r, true, s.key, s.Column, e.Body)
	return nil
}

// RegexConfig configures the Regex serializer, which stores each capture group in a column.
type RegexConfig struct {
	// Pattern must match the whole body. If it is nil, the body is the only group.
	Pattern *javaregex.Whole
	// Columns has a name for each capture group.
	Columns      []string
	KeyGroup     int             `key:"rowKeyIndex" default:"-1" min:"-1" help:"Regex: the zero-based group that is the row key instead of the event's ID; its column is named ROW_KEY"`
	StoreHeaders bool            `key:"depositHeaders" default:"false" help:"Regex: whether each header is stored as a column too"`
	Charset      charset.Charset `key:"charset" default:"UTF-8" help:"Regex: the encoding of the body and of the stored values"`
}

func (c *RegexConfig) validate() error {
	groupCount := 1
	if c.Pattern != nil {
		groupCount = c.Pattern.NumSubexp()
	}
	switch {
	case len(c.Columns) != groupCount:
		return fmt.Errorf("the column list has %d names, and the regex has %d groups, so no event could be stored", len(c.Columns), groupCount)
	case len(slices.Compact(slices.Sorted(slices.Values(c.Columns)))) < len(c.Columns):
		return errors.New("a column name occurs twice, so one group would overwrite another")
	case c.KeyGroup >= groupCount:
		return fmt.Errorf("the row key is group %d, counting from 0, but the regex has %d groups", c.KeyGroup, groupCount)
	case c.KeyGroup >= 0 && len(c.Columns) == 1 && !c.StoreHeaders:
		return errors.New("a row needs a column apart from its key")
	}
	return nil
}

type regexSerializer struct {
	RegexConfig
	encodedColumns []string

	key     []byte
	headers []ingest.Header
}

func newRegexSerializer(config RegexConfig) *regexSerializer {
	s := &regexSerializer{RegexConfig: config}
	for _, column := range config.Columns {
		s.encodedColumns = append(s.encodedColumns, string(s.encode([]byte(column))))
	}
	return s
}

// encode converts UTF-8 text to the configured charset.
func (s *regexSerializer) encode(text []byte) []byte {
	if !s.Charset.IsUTF8() {
		text, _, _ = transform.Bytes(s.Charset.Encoder(), text) // unmappable characters are replaced, never an error
	}
	return text
}

// matchGroups returns body as UTF-8, and the bounds of each capture group in it. boundsBuffer
// avoids an allocation if Pattern is nil.
func (s *regexSerializer) matchGroups(body []byte, boundsBuffer *[2]int) (text []byte, bounds []int, err error) {
	text = body
	if !s.Charset.IsUTF8() {
		text, _, err = transform.Bytes(s.Charset.Decoder(), body)
		if err != nil {
			return nil, nil, err
		}
	}
	if s.Pattern == nil {
		boundsBuffer[1] = len(text)
		return text, boundsBuffer[:], nil
	}
	bounds, err = s.Pattern.FindSubmatchIndex(text)
	if err != nil {
		return nil, nil, err
	} else if bounds == nil {
		return nil, nil, errors.New("it does not match serializer.regex")
	}
	return text, bounds[2:], nil
}

func (s *regexSerializer) serializeEvent(r *rowBuffer, b *ingest.Batch, idPrefix replay.IDPrefix, e *ingest.Event) error {
	var boundsBuffer [2]int
	text, bounds, err := s.matchGroups(e.Body, &boundsBuffer)
	if err != nil {
		return err
	}
	getGroup := func(i int) []byte { return s.encode(text[max(bounds[2*i], 0):max(bounds[2*i+1], 0)]) }
	if s.KeyGroup < 0 {
		s.key = idPrefix.AppendID(s.key[:0], e.Offset)
	} else {
		s.key = append(s.key[:0], getGroup(s.KeyGroup)...)
	}
	if len(s.key) == 0 || len(s.key) > maxKeyBytes {
		return fmt.Errorf("its row key has %d bytes, and must have from 1 to %d", len(s.key), maxKeyBytes)
	}
	rowIndex := len(r.rows)
	if s.StoreHeaders {
		s.headers = b.AppendHeaders(s.headers[:0], e)
	}
	for _, h := range s.headers {
		if !s.Charset.IsUTF8() {
			h.Key, h.Value = string(s.encode([]byte(h.Key))), string(s.encode([]byte(h.Value)))
		}
		if slices.Contains(s.encodedColumns, h.Key) {
			h.Key = "header." + h.Key // must not overwrite a capture group's column
		}
		appendCell(r, len(r.rows) == rowIndex, s.key, h.Key, h.Value)
	}
	for i, column := range s.encodedColumns {
		if i != s.KeyGroup && bounds[2*i] >= 0 {
			appendCell(r, len(r.rows) == rowIndex, s.key, column, getGroup(i))
		}
	}
	if len(r.rows) == rowIndex {
		return errors.New("no group of serializer.regex gives it a column")
	}
	return nil
}
