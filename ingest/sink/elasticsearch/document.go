package elasticsearch

import (
	"time"
	"unicode"
	"unicode/utf8"

	"weir/ingest"
	"weir/ingest/sink/replay"
)

// Layout is the structure of a document.
type Layout int

const (
	// LogstashLayout puts the body in @message and the headers in @fields.
	LogstashLayout Layout = iota
	// DynamicLayout puts the body in body, and each header in a top-level field.
	DynamicLayout
)

// promotedHeaders are the headers that the Logstash layout repeats at the top.
var promotedHeaders = [...]struct{ header, field string }{
	{"source", `,"@source":`}, {"type", `,"@type":`}, {"host", `,"@source_host":`}, {"src_path", `,"@source_path":`},
}

// encoder writes events as the lines of a bulk request.
type encoder struct {
	layout     Layout
	indexNamer indexNamer
	headers    []ingest.Header
}

// appendDocument appends the action line and the document line for e. The action is create,
// which data streams require, and which is cheap if the document already exists.
func (c *encoder) appendDocument(dst []byte, b *ingest.Batch, idPrefix replay.IDPrefix, e *ingest.Event, millis int64) []byte {
	index := c.indexNamer.buildName(millis, func(key string) string {
		value, _ := b.GetHeader(e, key)
		return value
	})
	dst = append(append(dst, `{"create":{"_index":"`...), index...)
	dst = append(idPrefix.AppendID(append(dst, `","_id":"`...), e.Offset), "\"}}\n"...)
	c.headers = b.AppendHeaders(c.headers[:0], e)
	if c.layout == DynamicLayout {
		dst = appendJSONString(append(dst, `{"body":`...), e.Body)
		for _, h := range c.headers {
			dst = appendField(append(dst, ','), h, h.Key == "body")
		}
		return append(dst, "}\n"...)
	}
	dst = appendJSONString(append(dst, `{"@message":`...), e.Body)
	dst = time.UnixMilli(millis).UTC().AppendFormat(append(dst, `,"@timestamp":"`...), "2006-01-02T15:04:05.000Z")
	dst = append(dst, '"')
	for _, p := range promotedHeaders {
		if value, _ := b.GetHeader(e, p.header); value != "" {
			dst = appendJSONString(append(dst, p.field...), value)
		}
	}
	dst = append(dst, `,"@fields":{`...)
	for i, h := range c.headers {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendField(dst, h, false)
	}
	return append(dst, "}}\n"...)
}

const hexDigits = "0123456789ABCDEF"

func appendHex(dst []byte, prefix string, c byte) []byte {
	return append(append(dst, prefix...), hexDigits[c>>4], hexDigits[c&15])
}

// appendField appends h as one flat field. The server treats a dot as an object path, reserves
// a leading underscore and rejects a blank name. Such characters become %XX, and so does %,
// which keeps distinct names distinct. isReserved also encodes the first character.
func appendField(dst []byte, h ingest.Header, isReserved bool) []byte {
	dst = append(dst, '"')
	if h.Key == "" {
		dst = append(dst, '%')
	}
	for i := 0; i < len(h.Key); {
		r, size := utf8.DecodeRuneInString(h.Key[i:])
		needsEscape := r == '.' || r == '%' || r == '"' || r == '\\' || r == utf8.RuneError || !unicode.IsPrint(r) ||
			i == 0 && (isReserved || r == '_' || r == ' ')
		for end := i + size; i < end; i++ {
			if needsEscape {
				dst = appendHex(dst, "%", h.Key[i])
			} else {
				dst = append(dst, h.Key[i])
			}
		}
	}
	return appendJSONString(append(dst, `":`...), h.Value)
}

// appendJSONString appends text as a JSON string. An invalid UTF-8 byte becomes the text \xHH,
// as in nginx's logs, whereas a JSON library would replace it.
func appendJSONString[T string | []byte](dst []byte, text T) []byte {
	dst = append(dst, '"')
	copiedLength := 0
	for i := 0; i < len(text); i++ {
		c := text[i]
		if ' ' <= c && c < utf8.RuneSelf && c != '"' && c != '\\' {
			continue
		}
		if c >= utf8.RuneSelf {
			if _, size := utf8.DecodeRuneInString(string(text[i:min(i+utf8.UTFMax, len(text))])); size > 1 {
				i += size - 1
				continue
			}
		}
		dst, copiedLength = append(dst, text[copiedLength:i]...), i+1
		switch {
		case c < ' ':
			dst = appendHex(dst, `\u00`, c)
		case c < utf8.RuneSelf:
			dst = append(dst, '\\', c)
		default:
			dst = appendHex(dst, `\\x`, c)
		}
	}
	return append(append(dst, text[copiedLength:]...), '"')
}
