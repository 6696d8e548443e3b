package file

import (
	"path/filepath"
	"strings"

	"weir/ingest"
	"weir/ingest/javacompat/charset"
	"weir/ingest/javacompat/javaregex"
)

// SpooldirSettings are the settings of Flume's spooldir source, which reads the finished
// files that appear in a directory.
type SpooldirSettings struct {
	SpooldirConfig
	IncludePattern    javaregex.Whole `key:"includePattern" default:"(?s).*" help:"the file names to read"`
	IgnorePattern     javaregex.Whole `key:"ignorePattern" help:"the names of files and subdirectories to skip"`
	ConsumeOrder      string          `key:"consumeOrder" default:"oldest" oneof:"oldest youngest random" help:"which of the pending files is read first"`
	TrackingPolicy    string          `key:"trackingPolicy" default:"rename" oneof:"rename tracker_dir" help:"rename a file once it is read, or keep its name and write a marker in trackerDir"`
	TrackerDir        string          `key:"trackerDir" default:".flumespool" help:"the directory for the source's state, relative to spoolDir"`
	DeletePolicy      string          `key:"deletePolicy" default:"never" oneof:"never immediate" help:"whether to delete a file once it is read"`
	InputCharset      charset.Charset `key:"inputCharset" default:"UTF-8" help:"the files' character set; with UTF-8 the bytes are not converted"`
	DecodeErrorPolicy string          `key:"decodeErrorPolicy" default:"FAIL" oneof:"FAIL REPLACE IGNORE" help:"how to handle bytes that are invalid in an inputCharset other than UTF-8; FAIL blocks only their file"`
	Deserializer      string          `key:"deserializer" default:"LINE" help:"how a file is split into events; weir supports only LINE"`
	MaxLineChars      int             `key:"deserializer.maxLineLength" old:"bufferMaxLineLength" min:"1" help:"split a line into events of at most this many characters; by default only a line over 4 MiB is split"`
	OutputCharset     charset.Charset `key:"deserializer.outputCharset" default:"UTF-8" help:"the events' character set"`

	_ ingest.Ignored `key:"batchSize bufferMaxLines" help:"a batch is the file's unread data, up to 4 MiB"`
	_ ingest.Ignored `key:"maxBackoff" help:"the source resumes as soon as the channel has free capacity"`
	_ ingest.Ignored `key:"deserializer.schemaType deserializer.maxBlobLength" help:"they do not apply to the LINE deserializer"`
}

// Check implements ingest.Checker.
func (s *SpooldirSettings) Check() error {
	if !strings.EqualFold(s.Deserializer, "LINE") && s.Deserializer != "org.apache.flume.serialization.LineDeserializer$Builder" {
		return ingest.NewSettingError("deserializer", "weir reads files only as lines, and does not support %s: convert the files to text, and use LINE", s.Deserializer)
	}
	if err := validateSuffix(s.CompletedSuffix); err != nil {
		return ingest.NewSettingError("fileSuffix", "%w", err)
	}
	return nil
}

// toConfig converts the Flume keys, and makes the paths absolute. As in Flume, spoolDir must exist.
func (s *SpooldirSettings) toConfig() (config SpooldirConfig, err error) {
	config = s.SpooldirConfig
	config.Directory, err = resolveExistingDirectory(s.Directory)
	if err != nil {
		return config, ingest.NewSettingError("spoolDir", "%w", err)
	}
	config.trackerDirectory = filepath.Clean(s.TrackerDir)
	if !filepath.IsAbs(s.TrackerDir) {
		config.trackerDirectory = filepath.Join(config.Directory, s.TrackerDir)
	}
	config.Include, config.Exclude = newRegexMatcher(s.IncludePattern), newRegexMatcher(s.IgnorePattern)
	config.Order = map[string]ReadOrder{"oldest": OldestFirst, "youngest": NewestFirst, "random": RandomOrder}[s.ConsumeOrder]
	switch {
	case s.DeletePolicy == "immediate":
		config.OnCompletion = DeleteFile
	case s.TrackingPolicy == "tracker_dir":
		config.OnCompletion = KeepFile
	}
	return config, nil
}
