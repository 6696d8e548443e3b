// Package logname parses and formats the names of logs and their rotations. It
// never accesses the files.
package logname

import (
	"path/filepath"
	"regexp"
	"strings"
)

// Regular expressions for the components of a rotated name. Date fields are
// range-checked, so that a port or a serial number does not match as a date.
const (
	separator    = `[-_.]`
	year         = `(?:19|20)\d\d`
	month        = `(?:0[1-9]|1[0-2])`
	day          = `(?:0[1-9]|[12]\d|3[01])`
	timeOfDay    = `(?:[01]\d|2[0-3])(?:[-_.:]?[0-5]\d){0,2}(?:\.\d{3})?Z?`
	epoch        = `[12]\d{9}`
	yearMonthDay = year + separator + `?` + month + `(?:` + separator + `?` + day + `)?`
	dayMonthYear = day + separator + day + separator + year
	// cPanel names a monthly archive after monthYear, and a download after unpaddedDate.
	monthYear    = `(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)-` + year + `(?:_NGINX)?`
	unpaddedDate = `1?\d_[1-3]?\d_` + year
	date         = `(?:(?:` + yearMonthDay + `|` + dayMonthYear + `)(?:` + separator + epoch + `|[-_.T]?` + timeOfDay + `)?|` +
		epoch + `|` + monthYear + `|` + unpaddedDate + `)(?:\.\d{1,3})?`
	logExtension = `\.(?:log|jsonl?|txt)`
)

var (
	finalSuffixPattern = regexp.MustCompile(`(?s)^(.+)\.(?:gz|bz2|xz|zst|zip|tar|tgz|tbz2|txz|COMPLETED)$`)
	// Plesk moves a log's lines to .processed, and cPanel renames a log to .bkup.
	panelSuffixPattern = regexp.MustCompile(`(?s)^(.+)\.(?:processed|bkup2?)$`)
	// The BT panel repeats the extension after the date.
	repeatedExtensionPattern = regexp.MustCompile(`(?s)^(.+\.log)` + separator + date + `\.log$`)
	datedPattern             = regexp.MustCompile(`(?s)^(?:(.+?)` + separator + `|(.*log))` + date + `(` + logExtension + `)?$`)
	// A number after another number is part of an address or a version.
	trailingNumberPattern = regexp.MustCompile(`(?s)^(.*[^\d.]\d*)\.[1-3]?\d{1,3}$`)
	innerNumberPattern    = regexp.MustCompile(`(?s)^(.*[^\d.])\.\d{1,3}(` + logExtension + `)$`)
	innerWebPortPattern   = regexp.MustCompile(`\.(?:80|443)` + logExtension + `$`)
	ipAddressPattern      = regexp.MustCompile(`\d\.\d+\.\d+\.\d+$`)
)

// rotationPatterns are tried in order. The groups of the first that matches form the stripped name.
var rotationPatterns = []*regexp.Regexp{
	finalSuffixPattern, panelSuffixPattern, repeatedExtensionPattern, datedPattern, trailingNumberPattern, innerNumberPattern,
}

// maxNameBytes is the longest file name that file systems allow.
const maxNameBytes = 255

// stripRotationSuffix removes what one step of rotation, compression or spooling added
// to name, and reports whether name had such an addition.
func stripRotationSuffix(name string) (string, bool) {
	if len(name) > maxNameBytes || innerWebPortPattern.MatchString(name) || ipAddressPattern.MatchString(name) {
		return name, false
	}
	if parsed, ok := parseRotatedName(name); ok {
		return parsed.logName, true
	}
	for _, pattern := range rotationPatterns {
		if match := pattern.FindStringSubmatch(name); match != nil {
			return strings.Join(match[1:], ""), true
		}
	}
	return name, false
}

// GetLivePath returns the path of the log that a file was rotated from, or path
// itself. Only the base name changes, so a spool file stays in the spool.
func GetLivePath(path string) string {
	dir, name := filepath.Split(path)
	for stripped := true; stripped; {
		name, stripped = stripRotationSuffix(name)
	}
	return dir + name
}

// IsCompressedOrCompleted reports whether name has a compression, archive or .COMPLETED suffix.
func IsCompressedOrCompleted(name string) bool { return finalSuffixPattern.MatchString(name) }

// IsRotation reports whether name is a rotated or compressed generation of
// liveName. Both are base names. It returns false if they are equal.
func IsRotation(name, liveName string) bool {
	for {
		var stripped bool
		name, stripped = stripRotationSuffix(name)
		if !stripped || name == liveName {
			return stripped
		}
	}
}
