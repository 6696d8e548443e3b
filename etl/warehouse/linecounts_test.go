package warehouse

import "testing"

func TestSourceLocationStringOmitsUnknownFields(t *testing.T) {
	for location, expected := range map[SourceLocation]string{{"a.log", 7}: "a.log:7", {"a.log", 0}: "a.log", {}: "(no file)"} {
		if got := location.String(); got != expected {
			t.Errorf("%#v is %q, expected %q", location, got, expected)
		}
	}
}
