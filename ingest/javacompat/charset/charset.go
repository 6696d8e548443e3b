// Package charset provides a setting type that selects a character set by its Java name.
package charset

import (
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Charset converts to and from UTF-8. The zero value is UTF-8, and passes bytes through
// unchanged, even if they are invalid.
type Charset struct{ encoding encoding.Encoding }

// UnmarshalText implements encoding.TextUnmarshaler.
func (c *Charset) UnmarshalText(name []byte) error {
	// The HTML index has more aliases, but maps ISO-8859-1 to windows-1252, so IANA's goes first.
	found, _ := ianaindex.IANA.Encoding(string(name))
	if found == nil {
		found, _ = htmlindex.Get(string(name))
	}
	if found == nil || found == encoding.Replacement {
		return fmt.Errorf("%q is not a supported character set, such as UTF-8, UTF-16, GBK or ISO-8859-1", name)
	}
	c.encoding = found
	if found == unicode.UTF8 {
		c.encoding = nil
	}
	return nil
}

// IsUTF8 reports whether c is UTF-8, which needs no conversion.
func (c Charset) IsUTF8() bool { return c.encoding == nil }

// Decoder converts to UTF-8, and replaces malformed input with U+FFFD.
func (c Charset) Decoder() transform.Transformer {
	if c.IsUTF8() {
		return transform.Nop
	}
	return c.encoding.NewDecoder()
}

// NewDecodingReader returns a reader that converts r to UTF-8.
func (c Charset) NewDecodingReader(r io.Reader) io.Reader {
	if c.IsUTF8() {
		return r
	}
	return transform.NewReader(r, c.Decoder())
}

// Encoder converts from UTF-8, and substitutes the characters that c cannot represent.
func (c Charset) Encoder() transform.Transformer {
	if c.IsUTF8() {
		return transform.Nop
	}
	return encoding.ReplaceUnsupported(c.encoding.NewEncoder())
}
