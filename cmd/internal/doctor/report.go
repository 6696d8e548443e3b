// Package doctor detects problems that would make weir run fail, and suggests fixes. It
// modifies nothing.
package doctor

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize/english"
)

// Report prints findings, one per line.
type Report struct {
	Output       io.Writer
	failureCount int
}

// PrintOK prints a check that passed.
func (r *Report) PrintOK(topic, format string, args ...any) {
	r.printFinding("ok", topic, fmt.Sprintf(format, args...))
}

// PrintWarning prints a finding that does not prevent weir from running.
func (r *Report) PrintWarning(topic, format string, args ...any) {
	r.printFinding("warn", topic, fmt.Sprintf(format, args...))
}

// CheckError reports whether err is nil, and otherwise prints it as a failure. err should
// include a suggested fix.
func (r *Report) CheckError(topic string, err error) bool {
	if err != nil {
		r.PrintFailure(topic, err)
	}
	return err == nil
}

// PrintFailure prints and counts a failed check.
func (r *Report) PrintFailure(topic string, err error) {
	r.failureCount++
	r.printFinding("FAIL", topic, err.Error())
}

// Err returns an error if any check failed.
func (r *Report) Err() error {
	if r.failureCount > 0 {
		return fmt.Errorf("found %s", english.Plural(r.failureCount, "problem", ""))
	}
	return nil
}

var credentialsPattern = regexp.MustCompile(`[^\s/"]+:[^\s/"]+@`)

// messageColumn is the width of the severity and the topic that precede a message.
const messageColumn = 17

// printFinding prints message on one line, and redacts credentials in addresses.
func (r *Report) printFinding(severity, topic, message string) {
	message = strings.Join(strings.FieldsFunc(message, unicode.IsControl), "; ")
	fmt.Fprintf(r.Output, "%-4s  %-9s  %s\n", severity, topic, credentialsPattern.ReplaceAllString(message, "...@"))
}
