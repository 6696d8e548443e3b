package file

import (
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"weir/ingest"
	"weir/ingest/javacompat/javaregex"
)

// TaildirSettings are the settings of Flume's TAILDIR source, which follows files as they grow.
type TaildirSettings struct {
	GroupNames       []string          `key:"filegroups" required:"" help:"the names of the groups of files to follow"`
	GroupPatterns    ingest.Properties `key:"filegroups." help:"for each group, a directory followed by a regular expression for file names"`
	PositionFile     string            `key:"positionFile" help:"Flume's file of read offsets, by default ~/.flume/taildir_position.json; weir's ledger is beside it, and deleting the file resets both"`
	WritePosInterval time.Duration     `key:"writePosInterval" default:"3000" min:"1" help:"how often that file is updated; weir's ledger is always current"`
	SkipToEnd        bool              `key:"skipToEnd" default:"false" help:"skip the existing content of a group's files when the group is first followed"`
	GroupHeaders     ingest.Properties `key:"headers." help:"GROUP.NAME sets the header NAME on a group's lines"`
	ByteOffsetHeader bool              `key:"byteOffsetHeader" default:"false" help:"put the line's start offset in the header byteoffset"`
	IgnorePattern    javaregex.Whole   `key:"ignorePattern" help:"the full paths of files to skip, with their rotations"`
	TaildirConfig

	_ ingest.Ignored `key:"batchSize" help:"a batch is the file's unread data, up to 4 MiB"`
	_ ingest.Ignored `key:"cachePatternMatching backoffSleepIncrement maxBackoffSleep" help:"files are polled five times a second, and directories are scanned when they change and every few seconds"`

	namePatterns map[string]javaregex.Whole // by group name
}

// Check implements ingest.Checker.
func (s *TaildirSettings) Check() error {
	s.namePatterns = map[string]javaregex.Whole{}
	var errs []error
	for _, group := range s.GroupNames {
		_, expression := filepath.Split(s.getGroupPattern(group))
		if expression == "" {
			errs = append(errs, ingest.NewSettingError("filegroups."+group, "%q is not a directory followed by a pattern for file names", s.getGroupPattern(group)))
			continue
		}
		pattern, err := javaregex.CompileWhole(expression)
		if err != nil {
			errs = append(errs, ingest.NewSettingError("filegroups."+group, "%w", err))
		}
		s.namePatterns[group] = pattern
	}
	return errors.Join(errs...)
}

func (s *TaildirSettings) getGroupPattern(group string) string {
	return strings.TrimSpace(s.GroupPatterns[group])
}

// Warnings implements ingest.Warner.
func (s *TaildirSettings) Warnings() (warnings []error) {
	for _, group := range slices.Sorted(maps.Keys(s.GroupPatterns)) {
		key := "filegroups." + group
		directory, expression := filepath.Split(s.getGroupPattern(group))
		switch {
		case !slices.Contains(s.GroupNames, group):
			warnings = append(warnings, ingest.NewSettingError(key, "filegroups does not list %s, so its files are not read", group))
		case strings.ContainsAny(directory, "*?"):
			warnings = append(warnings, ingest.NewSettingError(key, "the directory is a literal path: only the file name is a pattern"))
		case isLikelyGlob(expression):
			warnings = append(warnings, ingest.NewSettingError(key, "this is a regular expression, in which * repeats the character before it: any text is .*"))
		}
	}
	for _, header := range slices.Sorted(maps.Keys(s.GroupHeaders)) {
		if !slices.ContainsFunc(s.GroupNames, func(group string) bool { return strings.HasPrefix(header, group+".") }) {
			warnings = append(warnings, ingest.NewSettingError("headers."+header, "it is not headers.GROUP.NAME for a group in filegroups, so it sets nothing"))
		}
	}
	return warnings
}

func isLikelyGlob(pattern string) bool {
	starIndex := strings.IndexByte(pattern, '*')
	return starIndex > 0 && !strings.ContainsAny(pattern[:starIndex], `\[(`) && pattern[starIndex-1] != '.'
}

// toConfig converts the Flume keys. As in Flume, the directory of each group must exist.
func (s *TaildirSettings) toConfig() (TaildirConfig, error) {
	config := s.TaildirConfig
	config.Exclude = newRegexMatcher(s.IgnorePattern)
	for _, group := range s.GroupNames {
		directory, err := resolveExistingDirectory(filepath.Dir(s.getGroupPattern(group)))
		if err != nil {
			return config, ingest.NewSettingError("filegroups."+group, "%w", err)
		}
		headers := s.GroupHeaders.SelectPrefix(group + ".")
		for key, value := range headers {
			headers[key] = strings.TrimSpace(value)
		}
		config.Groups = append(config.Groups, Group{Directory: directory, Include: newRegexMatcher(s.namePatterns[group]), Headers: headers})
	}
	return config, nil
}
