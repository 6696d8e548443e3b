// Package flume runs the agents that Apache Flume's configuration files describe.
package flume

import (
	"fmt"
	"io"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"weir/ingest"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileBytes rejects a large file, such as a log, that is passed as a configuration by mistake.
const maxFileBytes = 4 << 20

// File contains the properties of one or more files. Later files override earlier ones.
type File struct {
	paths    []string
	entries  map[string]entry
	findings Findings // syntax errors and warnings
}

type entry struct {
	value    string
	location SourceLocation
}

// Read reads Java properties files. Syntax errors are recorded as findings, not returned.
func Read(paths ...string) (*File, error) {
	f := &File{paths: paths, entries: map[string]entry{}}
	for _, path := range paths {
		content, err := readText(path)
		if err != nil {
			return nil, err
		}
		f.parse(path, content)
	}
	return f, nil
}

// ReadProperties reads a properties file that is not an agent's, such as a Kafka client's.
func ReadProperties(path string) (ingest.Properties, error) {
	f, err := Read(path)
	if err != nil {
		return nil, err
	}
	p := ingest.Properties{}
	for key, e := range f.entries {
		p[key] = e.value
	}
	return p, f.findings.joinErrors()
}

func readText(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(transform.NewReader(file, unicode.BOMOverride(encoding.Nop.NewDecoder())), maxFileBytes+1))
	if len(content) > maxFileBytes {
		return "", fmt.Errorf("%s is larger than %d MiB, the limit for a configuration file", path, maxFileBytes>>20)
	}
	return string(content), err
}

var lineEndPattern = regexp.MustCompile("\r\n|\r|\n")

// parse passes one property at a time to the library, which does not record line numbers.
func (f *File) parse(path, content string) {
	lines := lineEndPattern.Split(content, -1)
	for i := 0; i < len(lines); i++ {
		// Text pasted from a web page may be indented with Unicode spaces that Java does not skip.
		line, location := strings.TrimLeftFunc(lines[i], isSpace), SourceLocation{path, i + 1}
		if line == "" || line[0] == '#' || line[0] == '!' {
			continue
		}
		var logicalLine strings.Builder
		for (len(line)-len(strings.TrimRight(line, `\`)))%2 == 1 {
			logicalLine.WriteString(line[:len(line)-1])
			line = ""
			if i+1 < len(lines) {
				i++
				line = strings.TrimLeftFunc(lines[i], isSpace)
			}
		}
		f.addProperty(logicalLine.String()+line, location)
	}
}

func isSpace(r rune) bool { return strings.TrimSpace(string(r)) == "" }

// droppedBackslashPattern matches a backslash that unescaping removes, and that was probably
// intended for a regular expression.
var droppedBackslashPattern = regexp.MustCompile(`(?:^|[^\\])(?:\\\\)*(\\[^\\tnrfu =:#!])`)

// trimmedEscapePattern matches an escaped whitespace or control character at either end of a
// value, where it is trimmed.
var trimmedEscapePattern = regexp.MustCompile(`^[^=:\s]+\s*[=:]\s*` + whitespaceEscape + `|[^\\](?:\\\\)*` + whitespaceEscape + `\s*$`)

const whitespaceEscape = `\\(?:[ tnrf]|u00[01][[:xdigit:]]|u0020)`

func (f *File) addProperty(line string, location SourceLocation) {
	parsed, err := (&properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}).LoadBytes([]byte(line))
	if err != nil && strings.Contains(line, `\u`) {
		f.findings.addError(location, `\u needs four hexadecimal digits; write \\ for a backslash`)
		return
	} else if err != nil || parsed.Len() == 0 {
		f.findings.addWarning(location, "this line is not a property, and is ignored")
		return
	}
	key := parsed.Keys()[0]
	value, _ := parsed.Get(key)
	// Other Unicode spaces are trimmed too, unless they were written as escapes.
	key, value = strings.TrimSpace(key), strings.TrimFunc(value, func(r rune) bool { return r <= ' ' || isSpace(r) && strings.ContainsRune(line, r) })
	switch previous, repeated := f.entries[key]; {
	case !strings.Contains(key, "."):
		f.findings.addWarning(location, "this line is not a property of an agent; a comment starts with #")
	case !utf8.ValidString(line):
		f.findings.addError(location, "%s is not in UTF-8: save the file as UTF-8", key)
	case repeated && previous.location.Path == location.Path && previous.value != value:
		f.findings.addWarning(previous.location, "%s is ignored here, since line %d sets it again", key, location.Line)
	}
	if match := droppedBackslashPattern.FindStringSubmatch(line); match != nil {
		f.findings.addWarning(location, `%s: the backslash of %s is removed in a properties file; to keep it, write \%[2]s`, key, match[1])
	}
	trimmed := trimmedEscapePattern.MatchString(line)
	if trimmed {
		f.findings.addWarning(location, "%s: as in Flume, a space or control character at either end of a value is dropped, even if it is escaped", key)
	}
	if strings.Contains(value, " #") {
		f.findings.addWarning(location, "%s: the # and what follows are part of the value; a comment needs a line of its own", key)
	}
	if value != "" {
		f.entries[key] = entry{value, location}
		return
	}
	delete(f.entries, key)
	if strings.Contains(key, ".") && !trimmed {
		f.findings.addWarning(location, "%s is empty, so it is ignored", key)
	}
}

// listKeys returns the keys that start with prefix, in order.
func (f *File) listKeys(prefix string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(f.entries)), func(key string) bool { return !strings.HasPrefix(key, prefix) })
}

// ListAgents returns the sorted names that have a sources, channels or sinks key.
func (f *File) ListAgents() (names []string) {
	for key := range f.entries {
		if name, list, _ := strings.Cut(key, "."); list == "sources" || list == "channels" || list == "sinks" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
