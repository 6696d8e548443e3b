package interceptor

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/text/transform"

	"weir/ingest"
	"weir/ingest/deadletter"
	"weir/ingest/javacompat/charset"
	"weir/ingest/javacompat/javaregex"
)

// RegexFilterConfig configures NewRegexFilter.
type RegexFilterConfig struct {
	Pattern        javaregex.Pattern `key:"regex" default:".*" help:"the pattern to search each body for"`
	ExcludeMatches bool              `key:"excludeEvents" default:"false" help:"drop the events that match, instead of those that do not"`
}

// NewRegexFilter returns an interceptor that drops the events whose body does not match
// config.Pattern or, with config.ExcludeMatches, those whose body does.
func NewRegexFilter(config RegexFilterConfig, env ingest.Env) (ingest.Interceptor, error) {
	if !config.Pattern.IsSet() {
		return nil, errNoPattern
	}
	reporter := newErrorReporter(env, "regex_filter kept an event because matching its body failed")
	return interceptorFunc(func(b *ingest.Batch) {
		b.EditEvents(func(e *ingest.Event) bool {
			found, err := config.Pattern.Match(e.Body)
			reporter.reportError(err)
			return err != nil || found != config.ExcludeMatches
		})
	}), nil
}

// RegexFilterSettings are the properties of Flume's regex_filter interceptor.
type RegexFilterSettings RegexFilterConfig

// Open implements ingest.Settings.
func (s *RegexFilterSettings) Open(env ingest.Env) (ingest.Interceptor, error) {
	return NewRegexFilter(RegexFilterConfig(*s), env)
}

// PatternHeaderConfig configures NewPatternHeader.
type PatternHeaderConfig struct {
	Header       string            `key:"headerName" required:"" help:"the header to set"`
	Pattern      javaregex.Pattern `key:"regex" required:"" help:"the pattern to search each body for"`
	Value        string            `key:"value" default:"$0" help:"the value if the body matches, in which $1 or ${name} is a group"`
	DefaultValue string            `key:"default" help:"the value if the body does not match; if unset, the header is not changed"`
}

// NewPatternHeader returns an interceptor that sets a header to a value that depends on
// the match of config.Pattern in the body.
func NewPatternHeader(config PatternHeaderConfig, env ingest.Env) (ingest.Interceptor, error) {
	if config.Header == "" {
		return nil, errNoHeader
	}
	if !config.Pattern.IsSet() {
		return nil, errNoPattern
	}
	template, err := parseReplacement(config.Value, &config.Pattern)
	if err != nil {
		return nil, fmt.Errorf("header value %q: %w", config.Value, err)
	}
	reporter := newErrorReporter(env, "pattern_header treated an event as not matching because matching its body failed")
	return interceptorFunc(func(b *ingest.Batch) {
		var headers headerSetter
		var value []byte
		b.EditEvents(func(e *ingest.Event) bool {
			match, found, err := template.findMatch(&config.Pattern, e.Body)
			reporter.reportError(err)
			if found {
				value = template.appendExpansion(value[:0], e.Body, match)
				headers.setBytes(e, config.Header, value)
			} else if config.DefaultValue != "" {
				headers.set(e, config.Header, config.DefaultValue)
			}
			return true
		})
	}), nil
}

// PatternHeaderSettings are the properties of the pattern_header interceptor.
type PatternHeaderSettings PatternHeaderConfig

// Check implements ingest.Checker.
func (s *PatternHeaderSettings) Check() error { return checkReplacement("value", s.Value, &s.Pattern) }

// Open implements ingest.Settings.
func (s *PatternHeaderSettings) Open(env ingest.Env) (ingest.Interceptor, error) {
	return NewPatternHeader(PatternHeaderConfig(*s), env)
}

// SearchReplaceConfig configures NewSearchReplace.
type SearchReplaceConfig struct {
	Pattern     javaregex.Pattern `key:"searchPattern" required:"" help:"the pattern to replace"`
	Replacement string            `key:"replaceString" help:"the replacement, in which $1 or ${name} is a group and a backslash escapes the next character"`
	Charset     charset.Charset   `key:"charset" default:"UTF-8" help:"the encoding of the bodies"`
}

// NewSearchReplace returns an interceptor that replaces every match of config.Pattern in
// each body. An event for which that fails goes to the dead-letter file in env.StateDir.
func NewSearchReplace(config SearchReplaceConfig, env ingest.Env) (ingest.Interceptor, error) {
	if !config.Pattern.IsSet() {
		return nil, errNoPattern
	}
	template, err := parseReplacement(config.Replacement, &config.Pattern)
	if err != nil {
		return nil, fmt.Errorf("replacement %q: %w", config.Replacement, err)
	}
	return &replacer{
		config: config, template: template, deadLetters: deadletter.New(env),
		reporter: newErrorReporter(env, "search_replace dropped an event that it could neither search nor write to the reject file"),
	}, nil
}

// SearchReplaceSettings are the properties of Flume's search_replace interceptor.
type SearchReplaceSettings SearchReplaceConfig

// Check implements ingest.Checker.
func (s *SearchReplaceSettings) Check() error {
	return checkReplacement("replaceString", s.Replacement, &s.Pattern)
}

// Open implements ingest.Settings.
func (s *SearchReplaceSettings) Open(env ingest.Env) (ingest.Interceptor, error) {
	return NewSearchReplace(SearchReplaceConfig(*s), env)
}

type replacer struct {
	config   SearchReplaceConfig
	template replacement
	reporter *errorReporter

	mu          sync.Mutex
	deadLetters *deadletter.File
}

func (r *replacer) Intercept(b *ingest.Batch) {
	var slab []byte // preallocated memory for the new bodies
	slabBytes := min(b.Size(), 64<<10)
	b.EditEvents(func(e *ingest.Event) bool {
		if cap(slab) < 2*len(e.Body) {
			slab = make([]byte, 0, max(2*len(e.Body), slabBytes))
		}
		body, changed, err := r.appendReplaced(slab, e.Body)
		if changed {
			e.Body, slab = slices.Clip(body), body[len(body):]
		} else if err != nil {
			r.rejectEvent(b, e, err)
		}
		return err == nil
	})
}

// rejectEvent writes e to the dead-letter file. It must not reach the sinks, because it may
// contain data that the replacement was meant to redact.
func (r *replacer) rejectEvent(b *ingest.Batch, e *ingest.Event, cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	addErr := r.deadLetters.Add(b, e, "search_replace: "+cause.Error())
	syncErr := r.deadLetters.Sync() // also after addErr, for the entries that are already buffered
	r.reporter.reportError(errors.Join(addErr, syncErr))
}

// appendReplaced appends body, with every match replaced, to dst. It returns nil and false
// if nothing matches.
func (r *replacer) appendReplaced(dst, body []byte) (_ []byte, changed bool, err error) {
	bodyCharset := r.config.Charset
	if !bodyCharset.IsUTF8() {
		body, _, err = transform.Bytes(bodyCharset.Decoder(), body)
		if err != nil {
			return nil, false, err
		}
	}
	matches, err := r.config.Pattern.FindAllSubmatchIndex(body)
	if err != nil || len(matches) == 0 {
		return nil, false, err
	}
	previousEnd := 0
	for _, match := range matches {
		dst = append(dst, body[previousEnd:match[0]]...)
		dst = r.template.appendExpansion(dst, body, match)
		previousEnd = match[1]
	}
	dst = append(dst, body[previousEnd:]...)
	if !bodyCharset.IsUTF8() {
		dst, _, err = transform.Bytes(bodyCharset.Encoder(), dst)
	}
	return dst, err == nil, err
}
