package disk

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"weir/ingest"
)

// Settings are the properties of Flume's file channel, which also replaces its jdbc
// and spillablememory channels.
type Settings struct {
	DataDirs      string `key:"dataDirs" help:"the directory for the channel's files, or the first of a comma-separated list (default: a subdirectory of the data directory)"`
	CheckpointDir string `key:"checkpointDir" help:"only checked for files that Flume wrote"`
	Config

	Encryption ingest.Properties `key:"encryption." help:"rejected: put dataDirs on an encrypted disk"`

	_ ingest.Ignored `key:"transactionCapacity keep-alive maxFileSize" help:"a batch may have any size, and a source blocks while the channel is full"`
	_ ingest.Ignored `key:"checkpointInterval useDualCheckpoints backupCheckpointDir compressBackupCheckpoint checkpointOnClose use-fast-replay use-log-replay-v1 fsyncPerTransaction fsyncInterval" help:"every batch is synced, and there are no checkpoints"`
}

// Check implements ingest.Checker.
func (s *Settings) Check() error {
	for key := range s.Encryption {
		return ingest.NewSettingError("encryption."+key, "weir does not encrypt a channel: put dataDirs on an encrypted disk, and remove these keys")
	}
	return nil
}

// Open implements ingest.Settings.
func (s *Settings) Open(env ingest.Env) (ingest.Channel, error) {
	for _, dir := range s.listFlumeDirectories() {
		if err := checkNoFlumeFiles(strings.TrimSpace(dir)); err != nil {
			return nil, err
		}
	}
	channel, err := New(s.toConfig(env))
	if err != nil {
		return nil, err
	}
	return channel, nil
}

func (s *Settings) toConfig(env ingest.Env) Config {
	config := s.Config
	config.Directory = env.StateDir
	if s.DataDirs != "" {
		firstDir, _, _ := strings.Cut(s.DataDirs, ",")
		config.Directory = strings.TrimSpace(firstDir)
	}
	return config
}

// listFlumeDirectories returns the directories that Flume would use with these settings.
func (s *Settings) listFlumeDirectories() []string {
	dataDirs := strings.Split(s.DataDirs, ",")
	if home, err := os.UserHomeDir(); err == nil && s.DataDirs == "" {
		dataDirs = []string{filepath.Join(home, ".flume/file-channel/data")} // Flume's default
	}
	return append(dataDirs, s.CheckpointDir)
}

var flumeFilePattern = regexp.MustCompile(`^(log-\d+(\.meta)?|checkpoint(\.meta)?|inflight(puts|takes))$`)

// checkNoFlumeFiles fails if dir contains the files of a Flume file channel, whose
// events would otherwise never be delivered.
func checkNoFlumeFiles(dir string) error {
	entries, _ := os.ReadDir(dir) // New reports an unreadable directory
	isFlumeFile := func(entry os.DirEntry) bool {
		return flumeFilePattern.MatchString(entry.Name()) && entry.Type().IsRegular()
	}
	if !slices.ContainsFunc(entries, isFlumeFile) {
		return nil
	}
	return fmt.Errorf("%s contains the files of a Flume file channel, which weir cannot read and has not modified: "+
		"to drain it, run Flume with this configuration without its sources until ChannelSize is 0, and then move its dataDirs and checkpointDir elsewhere", dir)
}

// JDBCSettings are the properties of Flume's jdbc channel.
type JDBCSettings struct {
	Settings

	_ ingest.Ignored `key:"db.type driver.class driver.url db.username db.password maximum.capacity maximum.connections create.schema create.index create.foreignkey transaction.isolation sysprop." help:"weir stores the events in its own files"`
}

// SpillableSettings are the properties of Flume's spillablememory channel.
type SpillableSettings struct {
	Settings
	MemoryCapacity   int64 `key:"memoryCapacity" default:"10000" max:"2147483647" help:"added to overflowCapacity; the sum replaces capacity"`
	OverflowCapacity int64 `key:"overflowCapacity" default:"100000000" max:"2147483647" help:"see memoryCapacity"`

	_ ingest.Ignored `key:"overflowTimeout overflowDeactivationThreshold avgEventSize byteCapacityBufferPercentage" help:"every event is written to disk"`
}

// Open implements ingest.Settings.
func (s *SpillableSettings) Open(env ingest.Env) (ingest.Channel, error) {
	s.CapacityEvents = s.MemoryCapacity + s.OverflowCapacity
	return s.Settings.Open(env)
}
