package hbase

import (
	"errors"
	"regexp"
	"strings"

	"weir/ingest"
	"weir/ingest/javacompat/javaregex"
)

// Settings holds the settings of Flume's hbase, hbase2 and asynchbase sinks.
type Settings struct {
	// Check sets the fields of Config that have no key.
	Config
	Suffix        string        `key:"serializer.suffix" default:"uuid" oneof:"uuid random timestamp nano" help:"Simple: timestamp and nano put the write time between the prefix and the event's ID"`
	Serializer    string        `key:"serializer" default:"SimpleHbaseEventSerializer" help:"or RegexHbaseEventSerializer, or their HBase2 or Async variants; each name may include its Java package"`
	RegexSettings RegexSettings `prefix:"serializer."`
	Principal     string        `key:"kerberosPrincipal" help:"an error: this sink does not support Kerberos"`
	Keytab        string        `key:"kerberosKeytab" help:"an error, for the same reason"`

	_ ingest.Ignored `key:"coalesceIncrements" help:"the counter is always updated once per transaction"`
	_ ingest.Ignored `key:"async. maxConsecutiveFails" help:"they tune a Java client"`
}

// RegexSettings holds the settings of Flume's Regex serializer.
type RegexSettings struct {
	Expression  string `key:"regex" default:"(.*)" help:"Regex: it must match the whole body, and its dot matches a newline"`
	IgnoreCase  bool   `key:"regexIgnoreCase" default:"false" help:"Regex: whether case is ignored"`
	ColumnNames string `key:"colNames" default:"payload" help:"Regex: a column for each group, separated by commas"`
	RegexConfig
}

const (
	wholeBodyExpression = "(.*)"
	rowKeyColumn        = "ROW_KEY"
	noKerberosMessage   = "weir cannot log in to HBase with Kerberos; send the events by Avro to a Flume agent that has this sink"
)

var serializerClassPattern = regexp.MustCompile(`(?i)(?:^|\.)(Simple|Regex)(?:Async)?Hbase2?EventSerializer$`)

// Check implements ingest.Checker.
func (s *Settings) Check() (err error) {
	switch {
	case s.Principal != "":
		return ingest.NewSettingError("kerberosPrincipal", noKerberosMessage)
	case s.Keytab != "":
		return ingest.NewSettingError("kerberosKeytab", noKerberosMessage)
	}
	for _, result := range []ingest.SettingError{
		{Key: "table", Err: s.validateTable()},
		{Key: "columnFamily", Err: s.validateFamily()},
		{Key: "znodeParent", Err: s.validateZnodeParent()},
		{Key: "zookeeperQuorum", Err: s.validateQuorum()},
	} {
		if result.Err != nil {
			return &result
		}
	}
	s.Simple.KeyTimestamp = map[string]KeyTimestamp{"timestamp": MillisecondTimestamp, "nano": NanosecondTimestamp}[s.Suffix]
	switch class := serializerClassPattern.FindStringSubmatch(s.Serializer); {
	case class == nil:
		err = ingest.NewSettingError("serializer", "weir cannot load %s; use SimpleHbaseEventSerializer or RegexHbaseEventSerializer", s.Serializer)
	case strings.EqualFold(class[1], "Regex"):
		s.Regex, err = s.RegexSettings.toConfig()
	}
	return err
}

func (s RegexSettings) toConfig() (*RegexConfig, error) {
	config := s.RegexConfig
	if s.Expression != wholeBodyExpression {
		flags := "(?s)"
		if s.IgnoreCase {
			flags = "(?si)"
		}
		pattern, err := javaregex.CompileWhole(flags + s.Expression)
		if err != nil {
			return nil, &ingest.SettingError{Key: "serializer.regex", Err: err}
		}
		config.Pattern = &pattern
	}
	// As in Flume, spaces are part of a column name.
	config.Columns = strings.Split(strings.TrimRight(s.ColumnNames, ","), ",")
	if s.KeyGroup >= len(config.Columns) || s.KeyGroup >= 0 && !strings.EqualFold(config.Columns[s.KeyGroup], rowKeyColumn) {
		return nil, ingest.NewSettingError("serializer.rowKeyIndex", "name number %d of colNames, counting from 0, must be %s", s.KeyGroup, rowKeyColumn)
	}
	if err := config.validate(); err != nil {
		return nil, &ingest.SettingError{Key: "serializer.colNames", Err: err}
	}
	return &config, nil
}

// Warnings implements ingest.Warner.
func (s *Settings) Warnings() (warnings []error) {
	if !s.WAL {
		warnings = append(warnings, ingest.NewSettingError("enableWal", "events will be lost if a region server crashes"))
	}
	if s.Regex == nil && (s.RegexSettings.Expression != wholeBodyExpression || s.RegexSettings.ColumnNames != "payload") {
		warnings = append(warnings, ingest.NewSettingError("serializer", "serializer.regex and serializer.colNames have no effect unless it is RegexHbaseEventSerializer"))
	}
	return warnings
}

// Open implements ingest.Settings.
func (s *Settings) Open(env ingest.Env) (ingest.Sink, error) {
	sink, err := New(s.Config, env)
	if errors.Is(err, errNoQuorum) {
		return nil, &ingest.SettingError{Key: "zookeeperQuorum", Err: err}
	}
	return sink, err
}
