package ingest

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"weir/ingest/javacompat/javaregex"
)

type testSettings struct {
	Dir     string          `key:"dir" required:"" help:"where to look"`
	Policy  string          `key:"policy" default:"never" oneof:"never immediate"`
	Groups  []string        `key:"groups"`
	Headers Properties      `key:"headers."`
	On      bool            `key:"on" default:"true"`
	Size    int64           `key:"size" default:"100"`
	Delay   time.Duration   `key:"delay" default:"500"`
	Names   javaregex.Whole `key:"names"`
}

func decodeTestSettings(t *testing.T, p Properties) (s testSettings) {
	t.Helper()
	if err := p.Decode(&s); err != nil {
		t.Fatal(err)
	}
	return s
}

func TestDecodeAppliesDefaults(t *testing.T) {
	s := decodeTestSettings(t, Properties{"dir": "/logs", "size": " "})
	if s.Policy != "never" || !s.On || s.Size != 100 || s.Delay != 500*time.Millisecond || s.Names.IsSet() || s.Groups != nil {
		t.Fatalf("%+v", s)
	}
}

func TestDecodeParsesValues(t *testing.T) {
	s := decodeTestSettings(t, Properties{
		"dir": " /logs ", "policy": "IMMEDIATE", "groups": "a \t b", "headers.a.x": "1", "headersy": "2",
		"on": "yes", "size": "0", "delay": "9223372036854775807", "names": "a|b.*",
	})
	if s.Dir != "/logs" || s.Policy != "immediate" || !slices.Equal(s.Groups, []string{"a", "b"}) ||
		!maps.Equal(s.Headers, Properties{"a.x": "1"}) || s.On || s.Size != 0 || s.Delay < 1_000_000*time.Hour {
		t.Fatalf("%+v", s)
	}
	for name, expected := range map[string]bool{"a": true, "bc": true, "ax": false, "xb": false, "a\n": false} {
		if got, _ := s.Names.MatchString(name); got != expected {
			t.Errorf("%q matches: %v", name, !expected)
		}
	}
}

func TestDecodeErrorNamesKeyAndValue(t *testing.T) {
	for _, c := range [][3]string{
		{"dir", "", "dir: it is not set (where to look)"},
		{"policy", "soon", `policy: "soon" is none of never, immediate`},
		{"size", "-1", `size: "-1" is not an integer of at least 0`},
		{"size", "99999999999999999999", "not an integer"},
		{"delay", "5s", `delay: "5s" is not an integer`},
		{"names", "a)|(b", "names: `a)|(b` is not a regular expression"},
	} {
		p := Properties{"dir": "/logs"}
		p[c[0]] = c[1]
		if err := p.Decode(new(testSettings)); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s = %s: got %v, expected %q", c[0], c[1], err, c[2])
		}
	}
}
