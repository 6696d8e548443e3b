package disk

import (
	"errors"
	"fmt"
)

// Config configures a Channel. ingest.NewDefaultConfig returns its defaults.
type Config struct {
	// Directory contains the channel's files. The path is used verbatim.
	Directory string

	CapacityBytes  int64 `key:"byteCapacity" default:"268435456" help:"the maximum size of the queue in bytes, unless capacity allows more"`
	CapacityEvents int64 `key:"capacity" help:"the number of events that the queue accepts regardless of their size"`
	MinFreeBytes   int64 `key:"minimumRequiredSpace" default:"524288000" help:"the disk space in bytes that the channel leaves free"`
}

func (c Config) validate() error {
	if c.Directory == "" {
		return errors.New("the channel directory is not set")
	}
	if min(c.CapacityBytes, c.CapacityEvents, c.MinFreeBytes) < 0 {
		return fmt.Errorf("channel limits must not be negative: CapacityBytes is %d, CapacityEvents is %d, MinFreeBytes is %d",
			c.CapacityBytes, c.CapacityEvents, c.MinFreeBytes)
	}
	return nil
}
