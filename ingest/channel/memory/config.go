package memory

import (
	"fmt"

	"weir/ingest"
)

// Config configures a Channel. ingest.NewDefaultConfig returns its defaults.
type Config struct {
	CapacityEvents int `key:"capacity" default:"100000" min:"1" help:"the maximum number of queued events; an empty channel accepts a batch of any size"`
	CapacityBytes  int `key:"byteCapacity" default:"16777216" help:"the maximum size of the queue in bytes, or 0 for no limit"`
}

func (c Config) validate() error {
	if c.CapacityEvents < 1 {
		return fmt.Errorf("CapacityEvents is %d, expected at least 1", c.CapacityEvents)
	}
	if c.CapacityBytes < 0 {
		return fmt.Errorf("CapacityBytes is %d, expected at least 0", c.CapacityBytes)
	}
	return nil
}

// Settings are the properties of Flume's memory channel.
type Settings struct {
	Config

	_ ingest.Ignored `key:"transactionCapacity keep-alive byteCapacityBufferPercentage" help:"a batch may have any size, and a source blocks while the channel is full"`
}

// Open implements ingest.Settings.
func (s *Settings) Open(env ingest.Env) (ingest.Channel, error) {
	channel, err := New(s.Config, env)
	if err != nil {
		return nil, err
	}
	return channel, nil
}
