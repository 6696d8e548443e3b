package spark

import (
	"encoding/hex"
	"regexp"
	"testing"
)

func FuzzBindArguments(f *testing.F) {
	for _, seed := range []string{"", `'); -- \' "`, "${java.home} $v $w", "É\x00\xff"} {
		f.Add(seed)
	}
	pattern := regexp.MustCompile(`^a = CAST\(X'([0-9a-f]*)' AS STRING\) AND v = '\$v' AND \$vv$`)
	f.Fuzz(func(t *testing.T, value string) {
		got := bindArguments("a = $v AND v = '$v' AND $vv", map[string]string{"v": value, "w": "never"})
		match := pattern.FindStringSubmatch(got)
		if match == nil {
			t.Fatalf("binding %q: got %s, expected a match of %s", value, got, pattern)
		}
		if text, err := hex.DecodeString(match[1]); err != nil || string(text) != value {
			t.Errorf("got the hex digits %s, expected the encoding of %q", match[1], value)
		}
	})
}
