package referrer

import (
	"cmp"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Campaign holds the values of utm_source, utm_medium, utm_campaign, utm_term
// and utm_content, and the channel that a query implies.
type Campaign struct {
	Source, Medium, Name, Term, Content string
	// Kind is AI, Email, Paid, or empty if the query implies none of them. An ad
	// click ID has precedence over utm_medium, and utm_medium over utm_source.
	Kind string
}

// maxValueBytes is the maximum length of a campaign value.
const maxValueBytes = 128

// ParseCampaign extracts the UTM parameters and click IDs from query, which may start with "?".
// The values are decoded, printable, at most maxValueBytes long, and share no memory with
// query. For a repeated parameter, the first non-empty value is used.
func ParseCampaign(query string) Campaign {
	hasTags := containsUTMPrefix(query)
	if !hasTags && !strings.Contains(query, clickIDSuffix+"=") {
		return Campaign{}
	}
	query = strings.TrimPrefix(query, "?")
	c := Campaign{Kind: classifyClickIDs(query)}
	if !hasTags {
		return c
	}
	query, _, _ = strings.Cut(query, "#")
	for pair := range strings.SplitSeq(query, "&") {
		// A link that was HTML-escaped twice contains "&amp;".
		key, value, _ := strings.Cut(strings.TrimPrefix(pair, "amp;"), "=")
		if field := c.selectField(key); field != nil && *field == "" {
			*field = decodeValue(value)
		}
	}
	if c.Kind != Paid {
		c.Kind = cmp.Or(classifyTags(c.Source, c.Medium), c.Kind)
	}
	return c
}

// containsUTMPrefix reports whether query contains "utm_" in any case.
func containsUTMPrefix(query string) bool {
	for {
		end := strings.IndexByte(query, '_')
		if end < 0 {
			return false
		}
		const lowerCaseBit = 0x20
		if end >= len("utm") && query[end-1]|lowerCaseBit == 'm' && strings.EqualFold(query[end-len("utm"):end], "utm") {
			return true
		}
		query = query[end+1:]
	}
}

func (c *Campaign) selectField(key string) *string {
	switch {
	case strings.EqualFold(key, "utm_source"):
		return &c.Source
	case strings.EqualFold(key, "utm_medium"):
		return &c.Medium
	case strings.EqualFold(key, "utm_campaign"):
		return &c.Name
	case strings.EqualFold(key, "utm_term"):
		return &c.Term
	case strings.EqualFold(key, "utm_content"):
		return &c.Content
	}
	return nil
}

// decodeValue percent-decodes and sanitizes value. If value does not decode to UTF-8,
// like "50%_off" or GBK text, its escapes are preserved so that distinct values stay distinct.
func decodeValue(value string) string {
	if decoded, err := url.QueryUnescape(value); err == nil && utf8.ValidString(decoded) {
		value = decoded
	} else {
		value = strings.ReplaceAll(value, "+", " ")
	}
	sanitized := make([]byte, 0, maxValueBytes)
	for _, r := range value {
		if unicode.IsSpace(r) {
			r = ' '
		}
		if len(sanitized)+utf8.RuneLen(r) > maxValueBytes {
			break
		}
		if unicode.IsPrint(r) {
			sanitized = utf8.AppendRune(sanitized, r)
		}
	}
	return strings.TrimSpace(string(sanitized))
}
