package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"weir/cmd/internal/collector"
	"weir/cmd/internal/datadir"
	"weir/rotate"
)

// CollectOptions are the options of run that select the sources and the destinations of lines.
type CollectOptions struct {
	Files []string `arg:"" optional:"" name:"log" help:"The logs to follow, or their directory. With none, those in nginx.conf."`

	DefaultLogs LogPathsOption  `embed:""`
	Schedule    string          `name:"rotate" placeholder:"CRON" help:"Rotate on this schedule: five or six cron fields, @daily or '@every 3m'. Without it no file is moved."`
	Rotation    RotationOptions `embed:""`
	Logs        LogOptions      `embed:"" group:"Reading logs"`
	Ship        ShipOptions     `embed:"" group:"Shipping"`
}

// BuildConfig returns the collector's configuration. With --from-kafka or --syslog, nginx.conf
// is read only if it is named. After an error, config has the fields that were set before it.
func (o CollectOptions) BuildConfig(ctx context.Context, data datadir.Dir, hadoop HadoopOptions, logger *slog.Logger) (config collector.Config, err error) {
	config = collector.Config{Data: data, SpoolDirectory: o.Rotation.Spool.Resolve(data), PIDFile: o.Rotation.PIDFile, Logger: logger}
	if o.Schedule != "" {
		config.RotationSchedule, err = rotate.ParseSchedule(o.Schedule)
		if err != nil {
			return config, fmt.Errorf("--rotate: %w", err)
		}
	}
	logArgs := o.DefaultLogs.resolvePaths(o.Files)
	hasNetworkInput := o.Ship.FromKafka != "" || o.Ship.Syslog != ""
	if !hasNetworkInput || len(logArgs) > 0 || o.Logs.Nginx.ConfPath != "" {
		config.Logs, err = o.Logs.Nginx.selectLogs(ctx, logArgs)
		if err != nil {
			return config, err
		}
	} else if config.RotationSchedule != nil {
		return config, errors.New("--rotate has no log to rotate: name the logs, or nginx.conf")
	}
	config.Catalog, err = o.Logs.NewCatalog(config.Logs.Nginx, config.Logs.Paths...)
	if err != nil {
		return config, err
	}
	err = o.Ship.applyTo(&config, hadoop)
	return config, err
}
