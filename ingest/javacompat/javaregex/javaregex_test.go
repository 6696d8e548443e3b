package javaregex

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// formatMatchResult matches pattern against text, and formats the result as testdata/Java.java does.
func formatMatchResult(t *testing.T, pattern string, text []byte, backtrack bool) string {
	t.Helper()
	search, err := Compile(pattern)
	if err != nil {
		return "error"
	}
	whole, err := CompileWhole(pattern)
	if backtrack {
		search.linear, whole.linear = nil, nil
	}
	matches, err1 := whole.Match(text)
	found, err2 := search.Match(text)
	first, err3 := search.FindSubmatchIndex(text)
	allBounds, err4 := search.FindAllSubmatchIndex(text)
	if err := errors.Join(err, err1, err2, err3, err4); err != nil {
		t.Fatalf("%s: %v", pattern, err)
	}
	if found != (len(allBounds) > 0) || found && !slices.Equal(first, allBounds[0]) {
		t.Errorf("%s in %q: found %v, first at %v, all at %v", pattern, text, found, first, allBounds)
	}
	fields := []string{fmt.Sprint(matches)}
	for _, bounds := range allBounds {
		fields = append(fields, fmt.Sprint(bounds))
	}
	return strings.Join(fields, " ")
}

// wordBoundaryResults overrides Java's result, by pattern and text, where \b deliberately
// keeps the meaning that it had before Java 19. These results are Java 17's.
var wordBoundaryResults = map[[2]string]string{
	{`\bERROR\b`, "错误ERROR"}:        "false",
	{`\b`, "\u00e9_ \u00e1 \u0301"}: "false [0 0] [3 3] [4 4] [6 6]",
	{`\Ba\B`, "éaé"}:                "false [2 3]",
}

// To record the results of new cases: java testdata/Java.java testdata/java.tsv.
func TestPatternMatchesRecordedJavaResults(t *testing.T) {
	cases, err := os.ReadFile("testdata/java.tsv")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(cases)) {
		c := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		var text []rune
		for remaining := c[1]; remaining != ""; {
			var r rune
			r, _, remaining, err = strconv.UnquoteChar(remaining, '"')
			if err != nil {
				t.Fatalf("%s: %v", c[1], err)
			}
			text = append(text, r)
		}
		expected := cmp.Or(wordBoundaryResults[[2]string{c[0], c[1]}], c[2])
		for _, backtrack := range []bool{false, true} {
			if got := formatMatchResult(t, c[0], []byte(string(text)), backtrack); got != expected {
				t.Errorf("%s in %s (backtracking %v): got %s, expected %s", c[0], c[1], backtrack, got, expected)
			}
		}
	}
}

func TestPatternTreatsInvalidUTF8AsReplacementCharacter(t *testing.T) {
	for _, backtrack := range []bool{false, true} {
		if got := formatMatchResult(t, `a(.+)(b)`, []byte("\xffa\xfe中\x80b"), backtrack); got != "false [1 8 2 7 7 8]" {
			t.Errorf("backtracking %v: %s", backtrack, got)
		}
	}
}

func TestPatternTimesOutOnlyWithBacktracking(t *testing.T) {
	text := strings.Repeat("a", 60) + "!b"
	for pattern, expected := range map[string]error{`^(a|aa)+b$`: nil, `^(a|aa)+\1b$`: ErrTimeout} {
		p, _ := Compile(pattern)
		if found, err := p.MatchString(text); found || !errors.Is(err, expected) {
			t.Errorf("%s: %v, %v", pattern, found, err)
		}
	}
}

func TestWholeUnmarshalsAndMatchesConcurrently(t *testing.T) {
	var w Whole
	if found, err := w.MatchString(""); found || err != nil || w.IsSet() {
		t.Fatal("an unset pattern matches")
	}
	if err := w.UnmarshalText([]byte(`(a)(?<n>\d++)`)); err != nil || w.NumSubexp() != 2 || w.SubexpIndex("n") != 2 || w.SubexpIndex("m") != -1 {
		t.Fatal(err, w.info)
	}
	var goroutines sync.WaitGroup
	for i := range 8 {
		goroutines.Go(func() {
			for range 200 {
				if found, err := w.MatchString("a12" + strings.Repeat("x", i%2)); err != nil || found != (i%2 == 0) {
					t.Error(i, found, err)
				}
			}
		})
	}
	goroutines.Wait()
}

// FuzzEnginesAgree checks that Go's regexp is selected only where both engines give the same result.
func FuzzEnginesAgree(f *testing.F) {
	f.Add(`(?i)^(a|[b-d&&[^c]])+?\b.$`, []byte("aB \r"))
	f.Fuzz(func(t *testing.T, pattern string, text []byte) {
		if p, err := Compile(pattern); err != nil || p.linear == nil || len(pattern) > 24 || len(text) > 10 {
			return
		}
		if linear, backtracking := formatMatchResult(t, pattern, text, false), formatMatchResult(t, pattern, text, true); linear != backtracking {
			t.Errorf("%s in %q: %s, but with backtracking %s", pattern, text, linear, backtracking)
		}
	})
}
