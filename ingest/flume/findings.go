package flume

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// SourceLocation is a line of a file, or the whole file if Line is 0.
type SourceLocation struct {
	Path string
	Line int
}

func (l SourceLocation) String() string {
	if l.Line == 0 {
		return l.Path
	}
	return fmt.Sprint(l.Path, ":", l.Line)
}

// Finding is a warning, or an error that prevents the agent from starting.
type Finding struct {
	Location  SourceLocation
	IsWarning bool
	Message   string

	missingKey string // the required key that is absent, if that is the error
}

func (f Finding) String() string {
	severity := "error"
	if f.IsWarning {
		severity = "warning"
	}
	return fmt.Sprintf("%s: %s: %s", f.Location, severity, f.Message)
}

// Findings are the errors and warnings of a configuration.
type Findings []Finding

func (fs *Findings) addError(location SourceLocation, format string, args ...any) {
	*fs = append(*fs, Finding{Location: location, Message: fmt.Sprintf(format, args...)})
}

func (fs *Findings) addWarning(location SourceLocation, format string, args ...any) {
	*fs = append(*fs, Finding{Location: location, IsWarning: true, Message: fmt.Sprintf(format, args...)})
}

// CountErrors returns the number of findings that are not warnings.
func (fs Findings) CountErrors() (n int) {
	for _, f := range fs {
		if !f.IsWarning {
			n++
		}
	}
	return n
}

// joinErrors returns the findings that are not warnings as one error, or nil.
func (fs Findings) joinErrors() (err error) {
	for _, f := range fs {
		if !f.IsWarning {
			err = errors.Join(err, fmt.Errorf("%s: %s", f.Location, f.Message))
		}
	}
	return err
}

func (fs Findings) sortByLocation() Findings {
	return slices.Compact(slices.SortedStableFunc(slices.Values(fs), func(a, b Finding) int {
		return cmp.Or(strings.Compare(a.Location.Path, b.Location.Path), cmp.Compare(a.Location.Line, b.Location.Line))
	}))
}
