package interceptor

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"strconv"
	"strings"

	"weir/ingest"
)

// lenientOptions accept the output of nginx's escape=json, and what Java's parsers accept.
var lenientOptions = []jsontext.Options{jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true)}

// trimMillisPrefix removes a prefix such as "1572725106789|", which some log servers write before JSON.
func trimMillisPrefix(body []byte) []byte {
	digits := 0
	for digits < len(body) && isDigit(body[digits]) {
		digits++
	}
	if digits > 0 && digits < len(body) && body[digits] == '|' {
		return body[digits+1:]
	}
	return body
}

// NewJSONFilter returns an interceptor that drops every event whose body is not a valid JSON
// object or array. The JSON may follow Unix milliseconds and a vertical bar.
func NewJSONFilter() ingest.Interceptor {
	return interceptorFunc(func(b *ingest.Batch) {
		b.EditEvents(func(e *ingest.Event) bool {
			value := jsontext.Value(trimMillisPrefix(e.Body))
			return (value.Kind() == '{' || value.Kind() == '[') && value.IsValid(lenientOptions...)
		})
	})
}

// JSONFilterSettings are the properties of the json_filter interceptor, which has none.
type JSONFilterSettings struct{}

// Open implements ingest.Settings.
func (*JSONFilterSettings) Open(ingest.Env) (ingest.Interceptor, error) { return NewJSONFilter(), nil }

// JSONHeaderConfig configures NewJSONHeader.
type JSONHeaderConfig struct {
	FieldPath    string `key:"field" required:"" help:"the field, as a dot-separated path of names or array indexes: common.ts"`
	Header       string `key:"headerName" help:"the header to set (default: the value of field)"`
	DefaultValue string `key:"default" help:"the value if the field is absent or null; if unset, the header is not changed"`
}

// NewJSONHeader returns an interceptor that copies a field of each JSON body to a header.
func NewJSONHeader(config JSONHeaderConfig) (ingest.Interceptor, error) {
	if config.FieldPath == "" {
		return nil, errors.New("the field path is not set")
	}
	header := cmp.Or(config.Header, config.FieldPath)
	return interceptorFunc(func(b *ingest.Batch) {
		var headers headerSetter
		var finder fieldFinder
		b.EditEvents(func(e *ingest.Event) bool {
			if value, found := finder.find(trimMillisPrefix(e.Body), config.FieldPath); found {
				headers.setBytes(e, header, value)
			} else if config.DefaultValue != "" {
				headers.set(e, header, config.DefaultValue)
			}
			return true
		})
	}), nil
}

// JSONHeaderSettings are the properties of the json_header interceptor.
type JSONHeaderSettings JSONHeaderConfig

// Open implements ingest.Settings.
func (s *JSONHeaderSettings) Open(ingest.Env) (ingest.Interceptor, error) {
	return NewJSONHeader(JSONHeaderConfig(*s))
}

// fieldFinder parses a body only up to the requested field.
type fieldFinder struct {
	body    bytes.Buffer
	decoder jsontext.Decoder
	scratch []byte
}

// find returns the value at path: a string unquoted, and any other value verbatim.
func (f *fieldFinder) find(body []byte, path string) (value []byte, found bool) {
	f.body = *bytes.NewBuffer(body)
	f.decoder.Reset(&f.body, lenientOptions...)
	for path != "" {
		path, found = f.enterMember(path)
		if !found {
			return nil, false
		}
	}
	raw, err := f.decoder.ReadValue()
	if err != nil || raw.Kind() == 'n' {
		return nil, false
	}
	return f.unquoteValue(raw), true
}

// enterMember advances the decoder to the member whose name is a prefix of path, and
// returns the remainder of path. The name may itself contain dots.
func (f *fieldFinder) enterMember(path string) (subpath string, entered bool) {
	opening, err := f.decoder.ReadToken()
	kind := opening.Kind()
	if err != nil || kind != '{' && kind != '[' {
		return "", false
	}
	for index := int64(0); ; index++ {
		var name []byte
		if kind == '[' {
			f.scratch = strconv.AppendInt(f.scratch[:0], index, 10)
			name = f.scratch
		} else if raw, err := f.decoder.ReadValue(); err == nil {
			name = f.unquoteValue(raw)
		} else {
			return "", false
		}
		if n := len(name); n <= len(path) && path[:n] == string(name) && (n == len(path) || path[n] == '.') {
			return strings.TrimPrefix(path[n:], "."), true
		}
		if _, err := f.decoder.ReadValue(); err != nil {
			return "", false
		}
	}
}

func (f *fieldFinder) unquoteValue(raw jsontext.Value) []byte {
	switch {
	case raw.Kind() != '"':
		return raw
	case bytes.IndexByte(raw, '\\') < 0:
		return raw[1 : len(raw)-1]
	}
	f.scratch, _ = jsontext.AppendUnquote(f.scratch[:0], raw) // the error only reports that invalid UTF-8 was replaced
	return f.scratch
}
