// Weir-agent rotates and ships logs. It is weir without the warehouse and the
// dashboard, builds without cgo, and replaces flume-ng.
package main

import (
	"context"
	"errors"

	"weir/cmd/internal/cli"
	"weir/cmd/internal/collector"
	"weir/cmd/internal/flumecli"
)

type commands struct {
	cli.Globals

	Run    runCommand        `cmd:"" help:"Follow logs, and ship them to Kafka or HDFS."`
	Rotate cli.RotateCommand `cmd:"" help:"Rotate logs into the spool, once."`
	Doctor doctorCommand     `cmd:"" help:"Check the setup of weir-agent run, and suggest a fix for each problem."`

	flumecli.Commands
	cli.ManualCommands
}

func newProgram() cli.Program {
	return cli.Program{
		Name:        "weir-agent",
		Description: "Rotates and ships nginx access logs, and runs Apache Flume's configuration files.",
		Commands:    new(commands),
		Bindings:    []any{flumecli.ExtraTypes(nil)},
	}
}

func main() { newProgram().Main() }

type runCommand struct {
	Collect     cli.CollectOptions `embed:""`
	Data        cli.DataOption     `embed:""`
	Hadoop      cli.HadoopOptions  `embed:"" group:"Hadoop"`
	RetainSpool string             `name:"retain-spool" placeholder:"DAYS" help:"Delete spool files older than this, once all their lines are shipped (default: keep all)."`
	Monitor     string             `name:"monitor" placeholder:"ADDR" help:"Serve /healthz and /metrics at this address, such as 127.0.0.1:7181."`
}

// checkOptions validates the options that only weir-agent has, and returns the value of --retain-spool.
func (c *runCommand) checkOptions() (spoolRetentionDays int, err error) {
	spoolRetentionDays, err = cli.ParseDays("--retain-spool", c.RetainSpool)
	if err == nil && c.Collect.Ship.Kafka == "" && c.Collect.Ship.HDFS == "" {
		err = errors.New("no destination is configured: specify --kafka BROKERS or --hdfs URL")
	}
	return spoolRetentionDays, err
}

func (c *runCommand) Run(ctx context.Context) error {
	spoolRetentionDays, err := c.checkOptions()
	if err != nil {
		return err
	}
	data, err := c.Data.ResolveAsOwner()
	if err != nil {
		return err
	}
	config, err := c.Collect.BuildConfig(ctx, data, c.Hadoop, cli.NewLogger())
	if err != nil {
		return err
	}
	return collector.RunStandalone(ctx, config, spoolRetentionDays, c.Monitor)
}
