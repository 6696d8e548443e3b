package charset

import (
	"testing"

	"golang.org/x/text/transform"
)

func TestCharsetConvertsByName(t *testing.T) {
	for _, c := range [][3]string{
		{"utf8", "\xff", "\xff"}, {"UTF-8", "\xff", "\xff"}, {"GBK", "\xd6\xd0", "中"}, {"gb2312", "\xd6\xd0", "中"},
		{"ISO-8859-1", "\x80\xe9", "\u0080é"}, {"Cp1252", "\x80", "€"}, {"UTF-16", "\xfe\xff\x00a", "a"},
	} {
		var set Charset
		if err := set.UnmarshalText([]byte(c[0])); err != nil {
			t.Fatal(err)
		}
		decoded, _, _ := transform.String(set.Decoder(), c[1])
		if encoded, _, _ := transform.String(set.Encoder(), c[2]); decoded != c[2] || encoded != c[1] {
			t.Errorf("%s: decoded %q, encoded %q", c[0], decoded, encoded)
		}
	}
	if new(Charset).UnmarshalText([]byte("Klingon")) == nil {
		t.Error("got no error for an unknown name")
	}
}
