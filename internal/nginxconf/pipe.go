package nginxconf

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// pipePrefix starts the target of a log that Tengine writes to a command.
const pipePrefix = "pipe:"

// valueOptionsByCommand lists, for each command whose first operand is its output file, the
// options that take a separate value.
var valueOptionsByCommand = map[string][]string{
	"rollback":   nil, // built into Tengine
	"tee":        nil,
	"cronolog":   {"-H", "-S", "-l", "-P", "-p", "-s", "-z", "-x", "--hardlink", "--symlink", "--link", "--prev-symlink", "--period", "--delay", "--start-time", "--time-zone"},
	"rotatelogs": {"-L", "-p", "-n"},
}

var strftimeConversionPattern = regexp.MustCompile(`%[a-zA-Z]`)

// resolvePipeTarget returns the file that a log's target is written to, with a variable in place
// of each date field. It returns "" for a pipe to an unknown command.
func resolvePipeTarget(target string) string {
	command, isPipe := strings.CutPrefix(target, pipePrefix)
	if !isPipe {
		return target
	}
	words := strings.Fields(command)
	if len(words) == 0 {
		return ""
	}
	valueOptions, isKnown := valueOptionsByCommand[filepath.Base(words[0])]
	for i := 1; isKnown && i < len(words); i++ {
		if !strings.HasPrefix(words[i], "-") && !slices.Contains(valueOptions, words[i-1]) {
			return strftimeConversionPattern.ReplaceAllLiteralString(strings.Trim(words[i], `"'`), "${date}")
		}
	}
	return ""
}
