package ledger

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"weir/internal/position"
	"weir/internal/testutil/must"
)

func formatLines(first, last int) string {
	var text strings.Builder
	for n := first; n <= last; n++ {
		fmt.Fprintf(&text, "request %06d\n", n)
	}
	return text.String()
}

// identifyStream passes content to a new matcher in batches of linesPerBatch, and returns its stream.
func identifyStream(t testing.TB, l *Ledger, content string, linesPerBatch int) (id position.Stream) {
	t.Helper()
	lines := slices.Collect(strings.Lines(content))
	matcher := l.NewMatcher()
	for start := 0; start < len(lines); start += linesPerBatch {
		var err error
		id, err = matcher.Advance([]byte(strings.TrimSuffix(lines[start], "\n")), []byte(strings.Join(lines[start:min(start+linesPerBatch, len(lines))], "")))
		if errors.Is(err, ErrDiverged) {
			start = -linesPerBatch
		} else {
			must.Succeed(t, err)
		}
	}
	return id
}

func TestMatcherAssignsCopiesToOneStream(t *testing.T) {
	content := formatLines(1, 3000)
	for _, linesPerBatch := range []int{1, 7, 5000} {
		l := NewInMemory()
		expected := identifyStream(t, l, content[:len(content)/2], 100)
		for _, length := range []int{len(formatLines(1, 1)), 100, len(content)/2 + 3, len(content), 20_000, len(content) - 1} {
			if got := identifyStream(t, l, content[:length], linesPerBatch); got != expected {
				t.Errorf("%d bytes in batches of %d lines: got stream %s, expected %s", length, linesPerBatch, got, expected)
			}
		}
	}
}

func TestMatcherDistinguishesFilesWithCommonPrefix(t *testing.T) {
	for _, commonLines := range []int{1, 2, 63, 64, 99, 100, 101, densePrefixLines - 1, 3000} {
		// After densePrefixLines, a shorter file must differ in more than its last 1/64.
		minUniqueLines := 1
		if commonLines >= densePrefixLines {
			minUniqueLines = 2 + commonLines/prefixGrowthDivisor
		}
		for _, uniqueLines := range [][2]int{{1, 1}, {minUniqueLines, 500}, {500, minUniqueLines}, {500, 499}, {500, 500}, {500, 501}} {
			for _, linesPerBatch := range []int{1, 50, 5000} {
				files := []string{formatLines(1, commonLines) + formatLines(10_001, 10_000+uniqueLines[0]), formatLines(1, commonLines) + formatLines(20_001, 20_000+uniqueLines[1])}
				l := NewInMemory()
				a, b := identifyStream(t, l, files[0], linesPerBatch), identifyStream(t, l, files[1], linesPerBatch)
				if a == b || identifyStream(t, l, files[0], 30) != a || identifyStream(t, l, files[1], 30) != b {
					t.Errorf("%d common and %v unique lines in batches of %d: got streams %s and %s, expected distinct and stable streams", commonLines, uniqueLines, linesPerBatch, a, b)
				}
			}
		}
	}
}

func TestMatcherDistinguishesEqualLengthFilesByLastLine(t *testing.T) {
	l := NewInMemory()
	if a, b := identifyStream(t, l, formatLines(1, 5000)+"a\n", 999), identifyStream(t, l, formatLines(1, 5000)+"b\n", 999); a == b {
		t.Fatalf("got stream %s for both files, expected two streams", a)
	}
}

func TestPrefixHashCountGrowsLogarithmically(t *testing.T) {
	var hasher prefixHasher
	lines := []byte(formatLines(1, 100_000))
	for range 50 {
		hasher.hashData(lines)
	}
	if hashCount := len(hasher.prefixHashes) / prefixHashBytes; hashCount > 1000 {
		t.Fatalf("got %d prefix hashes for five million lines, expected at most 1000", hashCount)
	}
}

// A change to these values would make stored ledgers fail to match their files.
func TestStoredHashesAreStable(t *testing.T) {
	l := NewInMemory()
	l.origin = "o"
	s := l.streams[identifyStream(t, l, formatLines(1, 1000), 300)]
	if got, expected := fmt.Sprintf("%s %x %d %x", s.ID, s.ContentHash, len(s.PrefixHashes), s.PrefixHashes[len(s.PrefixHashes)-prefixHashBytes:]), "o/0367137ab80396ee.0 59ef1cc066e870e8 1352 e870e866"; got != expected {
		t.Fatalf("got %s, expected %s", got, expected)
	}
}
