package cli

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"weir/cmd/internal/datadir"
	"weir/rotate"
)

// SpoolOption selects the spool directory.
type SpoolOption struct {
	Path string `name:"spool" type:"path" placeholder:"DIR" help:"The directory for rotated logs (default: spool in the data directory)."`
}

// Resolve returns the spool directory, which defaults to the one in data.
func (o SpoolOption) Resolve(data datadir.Dir) string { return cmp.Or(o.Path, data.SpoolDirectory()) }

// RotationOptions configure log rotation.
type RotationOptions struct {
	Spool   SpoolOption `embed:""`
	PIDFile string      `name:"pid-file" type:"path" placeholder:"FILE" help:"nginx's pid file (default: from nginx.conf, or the nginx that has the log open)."`
}

// RotateCommand rotates once.
type RotateCommand struct {
	Files []string `arg:"" optional:"" name:"log" help:"The logs to rotate. With none, those in nginx.conf."`

	DefaultLogs LogPathsOption  `embed:""`
	Timeout     time.Duration   `name:"wait" default:"30s" help:"How long to wait for nginx to close a renamed log."`
	Rotation    RotationOptions `embed:""`
	Data        DataOption      `embed:""`
	Nginx       NginxOption     `embed:""`
}

// Run executes the command.
func (c *RotateCommand) Run(ctx context.Context) error {
	dir, err := c.Data.ResolveAsOwner()
	if err != nil && c.Rotation.Spool.Path == "" {
		return err
	}
	logs, err := c.Nginx.selectLogs(ctx, c.DefaultLogs.resolvePaths(c.Files))
	if err != nil {
		return err
	}
	rotator, err := rotate.New(logs.BuildRotateConfig(c.Rotation.Spool.Resolve(dir), c.Rotation.PIDFile, NewLogger()))
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	result, err := rotator.Rotate(ctx)
	for _, path := range result.Published {
		fmt.Println(path)
	}
	switch {
	case err != nil:
		return err
	case len(result.OpenForWriting) > 0:
		return fmt.Errorf("still being written to, and left for the next rotation: %s: see nginx's error log for why it did not reopen", strings.Join(result.OpenForWriting, ", "))
	case len(result.Unverified) > 0:
		return fmt.Errorf("cannot determine whether nginx still writes to %s: rotate as root, or as the files' owner", strings.Join(result.Unverified, ", "))
	case len(result.Published) == 0:
		fmt.Fprintln(os.Stderr, "weir: the logs are empty, so nothing was rotated")
	}
	return nil
}
