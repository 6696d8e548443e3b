package elasticsearch

import (
	"bytes"
	"cmp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"weir/ingest/codec/escape"
)

const maxIndexNameBytes = 255

// indexNamer builds the index name of each event.
type indexNamer struct {
	name, date *escape.Template
	// allowsHidden is true if the configured name itself starts with a dot.
	allowsHidden bool

	expansion, cachedExpansion, cachedName []byte
}

func newIndexNamer(config Config) (*indexNamer, error) {
	name, err := escape.Compile(config.IndexName, escape.Options{})
	if err != nil {
		return nil, err
	}
	date, err := escape.Compile(config.DateSuffix, escape.Options{Zone: cmp.Or(config.DateZone, time.UTC)})
	if err != nil {
		return nil, err
	}
	return &indexNamer{name: name, date: date, allowsHidden: strings.HasPrefix(config.IndexName, ".")}, nil
}

// buildName returns an index name that needs no JSON escaping. It is valid until the next
// call.
func (n *indexNamer) buildName(millis int64, getHeader func(string) string) []byte {
	n.expansion = n.name.Append(n.expansion[:0], millis, getHeader)
	dateOffset := len(n.expansion)
	n.expansion = n.date.Append(n.expansion, millis, getHeader)
	if n.cachedName == nil || !bytes.Equal(n.expansion, n.cachedExpansion) {
		date := n.expansion[dateOffset:]
		n.cachedName = append(n.appendSanitized(n.cachedName[:0], n.expansion[:dateOffset], maxIndexNameBytes-len(date)), date...)
		n.cachedExpansion = append(n.cachedExpansion[:0], n.expansion...)
	}
	return n.cachedName
}

// appendSanitized converts text to the name of a single index, of at most maxBytes. The result
// is never a wildcard, a list, date math, a remote cluster's index or a system index.
func (n *indexNamer) appendSanitized(dst, text []byte, maxBytes int) []byte {
	for _, r := range string(text) {
		r = unicode.ToLower(r)
		if r == utf8.RuneError || !unicode.IsPrint(r) || unicode.IsUpper(r) || strings.ContainsRune(`\/*?"<>| ,#:`, r) {
			r = '_'
		}
		if len(dst) == 0 && (strings.ContainsRune("-_+", r) || r == '.' && !n.allowsHidden) {
			dst = append(dst, 'x')
		}
		if len(dst)+utf8.RuneLen(r) > maxBytes {
			break
		}
		dst = utf8.AppendRune(dst, r)
	}
	if len(bytes.Trim(dst, ".")) == 0 {
		dst = append(dst[:0], 'x')
	}
	return dst
}
