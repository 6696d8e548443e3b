package interceptor

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"weir/ingest"
	"weir/ingest/javacompat/javaregex"
)

// RegexExtractorConfig configures NewRegexExtractor.
type RegexExtractorConfig struct {
	Pattern javaregex.Pattern
	// Groups[i] applies to capturing group i+1. Entries beyond Pattern's groups are ignored.
	Groups []GroupConfig
}

// GroupConfig maps one capturing group to a header.
type GroupConfig struct {
	Header string
	// TimePattern, if not nil, converts the group's text to Unix milliseconds.
	TimePattern TimePattern
}

// NewRegexExtractor returns an interceptor that copies the groups of the first match in
// each body to headers.
func NewRegexExtractor(config RegexExtractorConfig, env ingest.Env) (ingest.Interceptor, error) {
	if !config.Pattern.IsSet() {
		return nil, errNoPattern
	}
	if i := slices.IndexFunc(config.Groups, func(g GroupConfig) bool { return g.Header == "" }); i >= 0 {
		return nil, fmt.Errorf("group %d: %w", i+1, errNoHeader)
	}
	reporter := newErrorReporter(env, "regex_extractor could not set a header of an event")
	groups := config.Groups[:min(len(config.Groups), config.Pattern.NumSubexp())]
	return interceptorFunc(func(b *ingest.Batch) {
		var headers headerSetter
		b.EditEvents(func(e *ingest.Event) bool {
			match, err := config.Pattern.FindSubmatchIndex(e.Body)
			reporter.reportError(err)
			for i, g := range groups {
				if match != nil && match[2*i+2] >= 0 {
					err := g.setHeader(&headers, e, e.Body[match[2*i+2]:match[2*i+3]])
					reporter.reportError(err)
				}
			}
			return true
		})
	}), nil
}

func (g GroupConfig) setHeader(headers *headerSetter, e *ingest.Event, value []byte) error {
	if g.TimePattern != nil {
		millis, err := g.TimePattern.parse(value, time.Local)
		if err != nil {
			return err
		}
		value = strconv.AppendInt(make([]byte, 0, 20), millis, 10)
	}
	headers.setBytes(e, g.Header, value)
	return nil
}

const (
	passThroughClass = "org.apache.flume.interceptor.RegexExtractorInterceptorPassThroughSerializer"
	millisClass      = "org.apache.flume.interceptor.RegexExtractorInterceptorMillisSerializer"
)

// RegexExtractorSettings are the properties of Flume's regex_extractor interceptor.
type RegexExtractorSettings struct {
	Pattern     javaregex.Pattern `key:"regex" required:"" help:"the pattern to search each body for"`
	Names       []string          `key:"serializers" required:"" help:"a name for each group, in order"`
	Serializers ingest.Properties `key:"serializers." help:"for each name: NAME.name, the header; NAME.type, which is DEFAULT or Flume's RegexExtractorInterceptorMillisSerializer; and for the latter NAME.pattern, the Joda pattern of a time to convert to Unix milliseconds"`

	groups []GroupConfig // set by Check
}

// Check implements ingest.Checker.
func (s *RegexExtractorSettings) Check() error {
	s.groups = nil
	for _, name := range s.Names {
		group, err := s.parseSerializer(name)
		if err != nil {
			return err
		}
		s.groups = append(s.groups, group)
	}
	return nil
}

func (s *RegexExtractorSettings) parseSerializer(name string) (group GroupConfig, err error) {
	prefix := "serializers." + name + "."
	getValue := func(key string) string { return strings.TrimSpace(s.Serializers[name+"."+key]) }
	group.Header = getValue("name")
	switch class := getValue("type"); {
	case group.Header == "":
		return group, ingest.NewSettingError(prefix+"name", "it is not set (the header for this group)")
	case class == millisClass:
		group.TimePattern, err = ParseTimePattern(getValue("pattern"))
		if err != nil {
			return group, &ingest.SettingError{Key: prefix + "pattern", Err: err}
		}
	case class != "" && class != passThroughClass && !strings.EqualFold(class, "DEFAULT"):
		return group, ingest.NewSettingError(prefix+"type", "%q is neither DEFAULT nor %s, and weir runs no Java classes", class, millisClass)
	}
	return group, nil
}

// Warnings implements ingest.Warner.
func (s *RegexExtractorSettings) Warnings() (warnings []error) {
	if groupCount := s.Pattern.NumSubexp(); groupCount < len(s.Names) {
		warnings = append(warnings, ingest.NewSettingError("serializers", "the pattern has no group for %s", strings.Join(s.Names[groupCount:], ", ")))
	}
	isUsed := map[string]bool{}
	for i, g := range s.groups {
		isUsed[s.Names[i]+".name"] = true
		isUsed[s.Names[i]+".type"] = true
		isUsed[s.Names[i]+".pattern"] = g.TimePattern != nil
	}
	for _, key := range slices.Sorted(maps.Keys(s.Serializers)) {
		if !isUsed[key] {
			warnings = append(warnings, ingest.NewSettingError("serializers."+key, "the key is unused: a listed serializer has a name, a type and, if the type is %s, a pattern", millisClass))
		}
	}
	return warnings
}

// Open implements ingest.Settings.
func (s *RegexExtractorSettings) Open(env ingest.Env) (ingest.Interceptor, error) {
	return NewRegexExtractor(RegexExtractorConfig{Pattern: s.Pattern, Groups: s.groups}, env)
}
