package interceptor

import (
	"weir/ingest"
	"weir/ingest/javacompat/javaregex"
)

// LogETLSettings substitute for the Java class LogETLInterceptor, a custom interceptor
// that is common in Flume tutorials.
type LogETLSettings struct{ JSONFilterSettings }

// Warnings implements ingest.Warner.
func (*LogETLSettings) Warnings() []error {
	return []error{ingest.NewSettingError("type", `weir runs no Java classes, and substitutes json_filter: it keeps valid JSON, which may follow "millis|"`)}
}

// LogTypeSettings substitute for the Java class LogTypeInterceptor, from the same tutorials.
type LogTypeSettings struct{}

// Warnings implements ingest.Warner.
func (*LogTypeSettings) Warnings() []error {
	return []error{ingest.NewSettingError("type", `weir runs no Java classes, and substitutes pattern_header: `+
		`the header topic is topic_start if the body contains "start", and otherwise topic_event`)}
}

// Open implements ingest.Settings.
func (*LogTypeSettings) Open(env ingest.Env) (ingest.Interceptor, error) {
	pattern, err := javaregex.Compile("start")
	if err != nil {
		return nil, err
	}
	return NewPatternHeader(PatternHeaderConfig{Header: "topic", Pattern: pattern, Value: "topic_start", DefaultValue: "topic_event"}, env)
}
