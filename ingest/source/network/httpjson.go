package network

import (
	"bytes"
	jsonv1 "encoding/json"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"weir/ingest"
	"weir/ingest/codec/avroevent"
)

// maxEventsPerRequest prevents a request of empty events from using many times its size in
// memory.
const maxEventsPerRequest = 250_000

var (
	errEventLimit = fmt.Errorf("a request can have %d events, each of 4 MiB with %d headers: send smaller requests", maxEventsPerRequest, avroevent.MaxHeaders)
	errNotJSON    = errors.New(`the request is not a JSON list such as [{"headers":{"key":"value"},"body":"text"}]`)
)

func checkEvent(e ingest.Event) error {
	if len(e.Body) > ingest.MaxBatchBytes || len(e.Headers) > avroevent.MaxHeaders {
		return errEventLimit
	}
	return nil
}

// jsonScalar is a JSON string. As in Flume, a number or a boolean is accepted as its literal
// text.
type jsonScalar []byte

func (s *jsonScalar) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	value, err := decoder.ReadValue()
	switch value.Kind() {
	case '{', '[':
		return errNotJSON
	case '"':
		*s, _ = jsontext.AppendUnquote(make([]byte, 0, len(value)), value) // the error only reports that invalid UTF-8 was replaced
	case 'n':
	default:
		*s = bytes.Clone(value)
	}
	return err
}

func decodeJSON(r *http.Request, body []byte) (events []ingest.Event, err error) {
	body, err = convertToUTF8(r, body)
	if err != nil {
		return nil, err
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true),
		json.MatchCaseInsensitiveNames(true), jsonv1.MatchCaseSensitiveDelimiter(true))
	token, _ := decoder.ReadToken()
	if token.Kind() != '[' {
		return nil, errNotJSON
	}
	for decoder.PeekKind() != ']' {
		var item struct {
			Headers map[string]jsonScalar
			Body    jsonScalar
		}
		if err := json.UnmarshalDecode(decoder, &item); err != nil {
			return nil, fmt.Errorf("%w: see event %d", errNotJSON, len(events)+1)
		}
		e := ingest.Event{Body: item.Body, Headers: make([]ingest.Header, 0, len(item.Headers))}
		for key, value := range item.Headers {
			e.Headers = append(e.Headers, ingest.Header{Key: key, Value: string(value)})
		}
		events = append(events, e)
		if len(events) > maxEventsPerRequest || checkEvent(e) != nil {
			return nil, errEventLimit
		}
	}
	if _, err := decoder.ReadToken(); err != nil {
		return nil, errNotJSON
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, errNotJSON
	}
	return events, nil
}

func convertToUTF8(r *http.Request, body []byte) ([]byte, error) {
	_, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type")) // the default is UTF-8
	switch strings.ToLower(parameters["charset"]) {
	case "", "utf-8", "utf8":
		return bytes.TrimPrefix(body, []byte("\ufeff")), nil
	case "utf-16":
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder().Bytes(body)
	case "utf-32":
		return utf32.UTF32(utf32.BigEndian, utf32.UseBOM).NewDecoder().Bytes(body)
	}
	return nil, errors.New("JSON must be in UTF-8, UTF-16 or UTF-32")
}
