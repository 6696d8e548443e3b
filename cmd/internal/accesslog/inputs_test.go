package accesslog

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"weir/internal/testutil/must"
)

func TestResolveLiveLogsSelectsAccessLogsOfDirectory(t *testing.T) {
	directory := t.TempDir()
	for _, name := range []string{"access.log", "access.log.1", "shop.access.log.2.gz", "error.log", "notes.txt", ".hidden.log"} {
		must.Succeed(t, os.WriteFile(filepath.Join(directory, name), nil, 0o644))
	}
	actual := must.Get(ResolveLiveLogs([]string{directory}))
	expected := []string{filepath.Join(directory, "access.log"), filepath.Join(directory, "shop.access.log")}
	if !slices.Equal(actual, expected) {
		t.Errorf("got %v, expected %v", actual, expected)
	}
}

func TestResolveLiveLogsRejectsInvalidArguments(t *testing.T) {
	directory := t.TempDir()
	for arg, expected := range map[string]string{
		Stdin:                      "is not a file that can be followed",
		directory:                  "has no files in it",
		directory + "/missing.log": "does not exist",
	} {
		_, err := ResolveLiveLogs([]string{arg})
		must.FailWith(t, err, expected)
	}
}

func TestInputIsRequiredIfNamedOrLikeAccessLog(t *testing.T) {
	for input, expected := range map[Input]bool{
		{Path: "notes.txt"}:                                true,
		{Path: "notes.txt", IsDiscovered: true}:            false,
		{Path: "error.log"}:                                false,
		{Path: "access.log.1", IsDiscovered: true}:         true,
		{Path: "shop.example.com.log", IsDiscovered: true}: true,
	} {
		if actual := input.IsRequired(); actual != expected {
			t.Errorf("%+v: got %t, expected %t", input, actual, expected)
		}
	}
}
