package flume

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"weir/ingest"
	"weir/ingest/channel/disk"
	"weir/ingest/channel/memory"
	"weir/ingest/sink/hdfs"
)

// openOrphanedComponents searches the agent's state directory for undelivered events of
// components that the configuration no longer defines.
func (a *agent) openOrphanedComponents() error {
	entries, err := os.ReadDir(a.env.StateDir)
	for _, entry := range entries {
		kind, escaped, _ := strings.Cut(entry.Name(), "-")
		name, _ := url.PathUnescape(escaped) // openComponent escaped it, so it is valid
		switch dir := filepath.Join(a.env.StateDir, entry.Name()); Kind(kind) {
		case Channel:
			migrateErr := a.migrateOrphanedChannel(name, dir)
			err = errors.Join(err, migrateErr)
		case Sink:
			if !a.plan.hasHDFSSink(name) && hdfs.HasStagedEvents(dir) {
				a.env.Logger.Error("undelivered events are staged in an hdfs sink that is no longer configured; to deliver them, give an hdfs sink that name again", "sink", name, "directory", dir)
			}
		default:
		}
	}
	return err
}

func (plan *Plan) hasHDFSSink(sinkName string) bool {
	return slices.ContainsFunc(plan.sinks, func(s sinkPlan) bool {
		_, isHDFS := s.settings.(*hdfs.Settings)
		return isHDFS && s.name == sinkName
	})
}

// migrateOrphanedChannel adds an input that moves the events in dir to the channel that
// now has name, which may be of another type. If there is none, it logs an error.
func (a *agent) migrateOrphanedChannel(name, dir string) error {
	var openers []func() (ingest.Channel, error)
	successor := a.pipeline.Channels[name]
	if _, isMemory := successor.(*memory.Channel); !isMemory {
		openers = append(openers, func() (ingest.Channel, error) {
			return memory.New(ingest.NewDefaultConfig[memory.Config](), ingest.Env{StateDir: dir, Logger: a.env.Logger})
		})
	}
	if disk.HasChannel(dir) && !a.hasChannelIn(dir) {
		openers = append(openers, func() (ingest.Channel, error) { return disk.New(disk.Config{Directory: dir}) })
	}
	for _, openChannel := range openers {
		c, err := openChannel()
		if err != nil {
			return fmt.Errorf("cannot open the previous channel %s: %w", name, err)
		}
		a.opened = append(a.opened, c)
		switch events, _ := c.(ingest.EventCounter).CountEvents(); {
		case events == 0:
		case successor == nil:
			a.env.Logger.Error("undelivered events are in a channel that is no longer configured; to deliver them, list a channel of that name again, with a sink", "channel", name, "events", events, "directory", dir)
		default:
			a.env.Logger.Info("the channel has changed; migrating the events of the previous channel", "channel", name, "events", events)
			a.pipeline.Inputs = append(a.pipeline.Inputs, ingest.Input{Name: "former " + name, Source: channelSource{c}, Channels: []ingest.Channel{successor}})
		}
	}
	return nil
}

func (a *agent) hasChannelIn(dir string) bool {
	dirInfo, _ := os.Stat(dir) // nil for a missing directory, for which SameFile returns false
	for _, c := range a.pipeline.Channels {
		if diskChannel, ok := c.(*disk.Channel); ok {
			if channelDirInfo, _ := os.Stat(diskChannel.Dir()); os.SameFile(channelDirInfo, dirInfo) {
				return true
			}
		}
	}
	return false
}

// reportOrphanedDataDirs logs the events in dataDirs that previous used and a does not.
// They are not migrated, because another agent may be about to use that directory.
func (a *agent) reportOrphanedDataDirs(previous *agent) {
	for name, c := range previous.pipeline.Channels {
		if diskChannel, ok := c.(*disk.Channel); ok && filepath.Dir(diskChannel.Dir()) != a.env.StateDir && !a.hasChannelIn(diskChannel.Dir()) {
			if events, _ := diskChannel.CountEvents(); events > 0 {
				a.env.Logger.Error("undelivered events are in a directory that is no longer configured; to deliver them, make it the dataDirs of a file channel again", "channel", name, "events", events, "directory", diskChannel.Dir())
			}
		}
	}
}

// channelSource is a source that drains an orphaned channel.
type channelSource struct{ ingest.Channel }

func (s channelSource) Run(ctx context.Context, emit ingest.Emit) error {
	for ctx.Err() == nil {
		b, err := s.Take(ctx)
		if err != nil {
			return err
		}
		b.Replayable = true
		if err := emit(ctx, b); err != nil {
			return err
		}
		if err := s.Ack(); err != nil {
			return err
		}
	}
	return ctx.Err()
}
