package hdfs

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"weir/ingest"
	"weir/ingest/codec/fileformat"
	"weir/internal/storage"
)

const (
	// maxAffixBytes is the length left in a file name for its suffix and in-use affixes
	// after the longest prefix, the file number and the sidecar's affixes.
	maxAffixBytes = 35
	minStageBytes = 65536
)

// Config configures the sink. Start from ingest.NewDefaultConfig[Config](), which
// writes uncompressed text, and set Template. The tags also serve Settings.
type Config struct {
	// Template gives the directory and the file name prefix for each event.
	Template PathTemplate

	FileSuffix  string `key:"hdfs.fileSuffix" help:"the suffix of each file name, by default the codec's extension"`
	InUsePrefix string `key:"hdfs.inUsePrefix" help:"prepended to a file name during its upload"`
	InUseSuffix string `key:"hdfs.inUseSuffix" default:".tmp" help:"appended to a file name during its upload"`

	RollInterval time.Duration `key:"hdfs.rollInterval" clamp:"" default:"30" unit:"s" help:"seconds from a file's first event until it is closed; 0 is never"`
	RollBytes    int64         `key:"hdfs.rollSize" clamp:"" default:"1024" help:"bytes of event bodies, before compression, at which a file is closed; 0 is never"`
	RollCount    int64         `key:"hdfs.rollCount" clamp:"" default:"10" help:"the number of events at which a file is closed; 0 is never"`
	IdleTimeout  time.Duration `key:"hdfs.idleTimeout" clamp:"" default:"0" unit:"s" help:"seconds from a file's last event until it is closed; 0 is never"`
	MaxOpenFiles int           `key:"hdfs.maxOpenFiles" default:"5000" min:"1" help:"the number of open files above which the least recently used is closed"`

	Format fileformat.Format

	WriteSidecars bool  `key:"hdfs.sideFiles" default:"true" help:"store each file's line identities in a hidden sidecar file, so that weir import counts no line twice"`
	StageBytes    int64 `key:"hdfs.stageBytes" default:"4294967296" min:"65536" help:"local disk space for files that are open or awaiting upload; a file is closed once half this amount has been staged since it was opened"`

	UseSystemClock bool `key:"hdfs.useLocalTimeStamp" default:"false" help:"expand escapes with the system clock instead of the timestamp header"`
	// NewTimeParser, if set, returns a function that parses the time for Template from
	// the body of an event of b. If it returns nil, or the function returns false, the
	// timestamp header is used.
	NewTimeParser func(b *ingest.Batch) func(body []byte) (millis int64, ok bool)

	// Access configures the connection to HDFS.
	Access storage.Options
}

// Validate returns an error if New would reject c. It accesses neither the disk nor the network.
func (c *Config) Validate() error {
	switch {
	case c.Template.compiled == nil:
		return errors.New("the path template is not set")
	case c.MaxOpenFiles < 1:
		return fmt.Errorf("the limit on open files is %d, and must be at least 1", c.MaxOpenFiles)
	case c.StageBytes < minStageBytes:
		return fmt.Errorf("the stage size is %d bytes, and must be at least %d", c.StageBytes, minStageBytes)
	}
	return errors.Join(
		c.Format.Validate(),
		validateAffix(c.FileSuffix, illegalSuffixCharacters),
		validateAffix(c.InUsePrefix, illegalPrefixCharacters),
		validateAffix(c.InUseSuffix, illegalSuffixCharacters),
		c.validateAffixLength(),
		c.Access.Credentials().Validate(),
	)
}

const (
	illegalPrefixCharacters = ":\x00" // a slash is allowed, and selects a subdirectory
	illegalSuffixCharacters = "/:\x00"
)

func validateAffix(affix, illegalCharacters string) error {
	if i := strings.IndexAny(affix, illegalCharacters); i >= 0 {
		return fmt.Errorf("a file name cannot contain %q", affix[i])
	}
	return nil
}

func (c *Config) validateAffixLength() error {
	t := c.newTarget("")
	if len(t.Suffix+t.InUsePrefix+t.InUseSuffix) > maxAffixBytes {
		return fmt.Errorf("the file suffix and the in-use prefix and suffix may total at most %d bytes", maxAffixBytes)
	}
	return nil
}

// newTarget returns the persisted form of c for files below rootURL.
func (c *Config) newTarget(rootURL string) target {
	t := target{
		Root:         rootURL,
		Suffix:       cmp.Or(c.FileSuffix, c.Format.Codec.Extension()),
		InUsePrefix:  c.InUsePrefix,
		InUseSuffix:  c.InUseSuffix,
		Format:       c.Format,
		WriteSidecar: c.WriteSidecars,
	}
	if t.InUsePrefix+t.InUseSuffix == "" {
		t.InUsePrefix = "." // otherwise readers would see a partial file
	}
	return t
}

// resolveRootURL returns the URL, with a trailing slash, of the directory that
// precedes the first escape of Template.
func (c *Config) resolveRootURL() (string, error) {
	fsys, rootPath, err := storage.Resolve(c.Template.compiled.Dir(), c.Access)
	if err != nil {
		return "", err
	}
	defer fsys.Close()
	return strings.TrimSuffix(fsys.URL(filepath.Clean(rootPath)), "/") + "/", nil
}
