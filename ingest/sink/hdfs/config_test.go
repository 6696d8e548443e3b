package hdfs

import (
	"strings"
	"testing"
	"time"

	"weir/ingest"
	"weir/ingest/codec/escape"
	"weir/ingest/codec/fileformat"
	"weir/internal/testutil/must"
)

func newTestConfig(directory string) Config {
	config := ingest.NewDefaultConfig[Config]()
	config.Template = must.Get(ParsePathTemplate(directory, "access", escape.Options{Zone: time.UTC}))
	return config
}

func TestNewWritesFilesAsConfigured(t *testing.T) {
	f := newFixture(t)
	config := newTestConfig(f.outputURL + "/%Y-%m-%d/%H")
	config.Format.Codec = must.Get(fileformat.ParseCodec("zstd"))
	s := must.Get(New(config, f.env))
	b := newTextBatch("s", 0, "a\nb\n")
	b.Headers["timestamp"] = "7200000"
	must.Succeed(t, f.runTransaction(s, b))
	must.Succeed(t, s.(*sink).Close())
	f.assertEqual(f.describeFiles(), []string{"1970-01-01/02/access.N.zst: a b"})
	f.assertNoTemporaryFiles()
}

func TestNewRejectsInvalidConfig(t *testing.T) {
	for expectedError, modify := range map[string]func(*Config){
		"path template":     func(c *Config) { c.Template = PathTemplate{} },
		"open files":        func(c *Config) { c.MaxOpenFiles = 0 },
		"stage size":        func(c *Config) { c.StageBytes = 1 },
		"codec":             func(c *Config) { c.Format.Codec = "rar" },
		"cannot contain":    func(c *Config) { c.FileSuffix = "/x" },
		"at most 35 bytes":  func(c *Config) { c.InUseSuffix = strings.Repeat("x", 36) },
		"give both":         func(c *Config) { c.Access.Principal = "weir" },
		"neither core-site": func(c *Config) { c.Access.ConfDir = t.TempDir() },
	} {
		f := newFixture(t)
		config := newTestConfig(f.outputDir)
		modify(&config)
		_, err := New(config, f.env)
		must.FailWith(t, err, expectedError)
		if strings.Contains(err.Error(), "hdfs.") {
			t.Errorf("the error names a Flume key: %v", err)
		}
	}
}
