package hdfs

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"weir/ingest"
	"weir/ingest/codec/escape"
	"weir/ingest/codec/fileformat"
	"weir/internal/storage"
)

// The values of hdfs.fileType.
const (
	sequenceFile     = "SequenceFile"
	dataStream       = "DataStream"
	compressedStream = "CompressedStream"
)

// Settings are the Flume settings of the sink type hdfs.
type Settings struct {
	Path       string `key:"hdfs.path" required:"" help:"the output directory, with escapes: an hdfs:// or file:// URL, or a path on fs.defaultFS"`
	FilePrefix string `key:"hdfs.filePrefix" default:"FlumeData" help:"the prefix of each file name, with escapes"`

	FileType    string           `key:"hdfs.fileType" default:"SequenceFile" oneof:"SequenceFile DataStream CompressedStream" help:"the file format"`
	WriteFormat string           `key:"hdfs.writeFormat" default:"Writable" oneof:"Writable Text" help:"the class of a SequenceFile's values"`
	Codec       fileformat.Codec `key:"hdfs.codeC" help:"the compression: gzip, deflate, bzip2, snappy, lz4, zstandard, lzo or lzop"`

	EmptyInUseSuffix bool `key:"hdfs.emptyInUseSuffix" default:"false" help:"use no inUseSuffix"`
	Config

	TimeZone   string `key:"hdfs.timeZone" help:"the time zone for escapes, by default the system's"`
	Round      bool   `key:"hdfs.round" default:"false" help:"round the time down for escapes"`
	RoundValue int    `key:"hdfs.roundValue" default:"1" help:"the multiple of roundUnit to round to"`
	RoundUnit  string `key:"hdfs.roundUnit" default:"second" help:"second, minute or hour"`

	CallTimeout time.Duration `key:"hdfs.callTimeout" default:"30000" help:"milliseconds to wait for each response from HDFS"`
	Principal   string        `key:"hdfs.kerberosPrincipal" help:"the Kerberos principal; without it the ticket cache is used"`
	Keytab      string        `key:"hdfs.kerberosKeytab" help:"the principal's keytab"`
	ProxyUser   string        `key:"hdfs.proxyUser" help:"the user to impersonate"`

	_ ingest.Ignored `key:"hdfs.batchSize" help:"a commit takes all events that the channel has available"`
	_ ingest.Ignored `key:"hdfs.minBlockReplicas" help:"a file is uploaded whole, and again if a datanode fails"`
	_ ingest.Ignored `key:"hdfs.closeTries hdfs.retryInterval" help:"an upload is retried until it succeeds"`
	_ ingest.Ignored `key:"hdfs.threadsPoolSize hdfs.rollTimerPoolSize" help:"weir has no thread pools"`
	_ ingest.Ignored `key:"hdfs.useRawLocalFileSystem" help:"weir writes no .crc files"`
}

// Check implements ingest.Checker.
func (s *Settings) Check() error {
	config, err := s.toConfig()
	return errors.Join(
		err,
		s.checkFileType(),
		attributeToKey("hdfs.fileSuffix", validateAffix(config.FileSuffix, illegalSuffixCharacters)),
		attributeToKey("hdfs.inUsePrefix", validateAffix(config.InUsePrefix, illegalPrefixCharacters)),
		attributeToKey("hdfs.inUseSuffix", validateAffix(config.InUseSuffix, illegalSuffixCharacters)),
		attributeToKey("hdfs.fileSuffix", config.validateAffixLength()),
		s.checkCredentials(),
	)
}

// attributeToKey returns err as an error about key, or nil if err is nil.
func attributeToKey(key string, err error) error {
	if err == nil {
		return nil
	}
	return ingest.NewSettingError(key, "%w", err)
}

func (s *Settings) checkFileType() error {
	switch {
	case s.FileType == dataStream && s.Codec != "":
		return ingest.NewSettingError("hdfs.codeC", "a DataStream is not compressed: set hdfs.fileType to CompressedStream, or remove this")
	case s.FileType == compressedStream && s.Codec == "":
		return ingest.NewSettingError("hdfs.fileType", "a CompressedStream needs hdfs.codeC, such as gzip")
	}
	return nil
}

func (s *Settings) checkCredentials() error {
	if (s.Principal == "") != (s.Keytab == "") {
		return ingest.NewSettingError("hdfs.kerberosPrincipal", "this key and hdfs.kerberosKeytab require each other: set both, or neither to use the ticket cache")
	}
	return nil
}

// Warnings implements ingest.Warner.
func (s *Settings) Warnings() (warnings []error) {
	if _, err := escape.LoadZone(s.TimeZone); err != nil {
		warnings = append(warnings, ingest.NewSettingError("hdfs.timeZone", "GMT is used, since %w", err))
	}
	if s.Round && s.parseRoundUnit() == 0 {
		warnings = append(warnings, ingest.NewSettingError("hdfs.roundUnit", "times are not rounded, since %q is not second, minute or hour", s.RoundUnit))
	}
	if s.RollInterval == 0 && s.IdleTimeout == 0 && s.RollCount != 1 {
		warnings = append(warnings, ingest.NewSettingError("hdfs.rollInterval", "a file appears in HDFS only when it is closed, and no timer closes one: set this or hdfs.idleTimeout"))
	}
	return warnings
}

// Open implements ingest.Settings.
func (s *Settings) Open(env ingest.Env) (ingest.Sink, error) {
	config, err := s.toConfig()
	if err != nil {
		return nil, err
	}
	// Flume's configuration directory may contain only Flume's own files.
	for _, name := range []string{"core-site.xml", "hdfs-site.xml"} {
		if _, err := os.Stat(filepath.Join(env.ConfDir, name)); err == nil {
			config.Access.ConfDir = env.ConfDir
		}
	}
	// New also resolves the directory, but its error would not name the key.
	if _, err := config.resolveRootURL(); err != nil {
		return nil, attributeToKey("hdfs.path", err)
	}
	return New(config, env)
}

// toConfig converts s. After an error, only the Template of the result is unset.
func (s *Settings) toConfig() (config Config, err error) {
	config = s.Config
	config.Format.Codec = s.Codec
	if s.FileType == sequenceFile {
		config.Format = fileformat.Format{SequenceValueClass: s.WriteFormat, Codec: s.Codec}
	}
	if s.EmptyInUseSuffix {
		config.InUseSuffix = ""
	}
	config.Access = storage.Options{Principal: s.Principal, Keytab: s.Keytab, ProxyUser: s.ProxyUser, Timeout: s.CallTimeout}
	config.Template, err = s.parseTemplate()
	return config, err
}

// parseTemplate compiles Path and FilePrefix. It adds one key at a time, so that an
// error names the key that caused it.
func (s *Settings) parseTemplate() (PathTemplate, error) {
	zone, _ := escape.LoadZone(s.TimeZone) // Warnings reports the error
	options := escape.Options{Zone: cmp.Or(zone, time.UTC), RoundUnit: s.parseRoundUnit(), RoundValue: s.RoundValue}
	if _, err := escape.Compile("", options); err != nil {
		return PathTemplate{}, attributeToKey("hdfs.roundValue", err)
	}
	if _, err := ParsePathTemplate(s.Path, "", options); err != nil {
		return PathTemplate{}, attributeToKey("hdfs.path", err)
	}
	template, err := ParsePathTemplate(s.Path, s.FilePrefix, options)
	return template, attributeToKey("hdfs.filePrefix", err)
}

// parseRoundUnit returns the duration of RoundUnit, or 0 if it is unknown or Round is false.
func (s *Settings) parseRoundUnit() time.Duration {
	if !s.Round {
		return 0
	}
	return map[string]time.Duration{"second": time.Second, "minute": time.Minute, "hour": time.Hour}[strings.ToLower(s.RoundUnit)]
}
