// Weir turns nginx access logs into exact numbers and charts.
package main

import (
	"os"
	"runtime/debug"

	"weir/cmd/internal/cli"
	"weir/cmd/internal/flumecli"
	"weir/cmd/internal/warehousesink"
)

type commands struct {
	cli.Globals

	Report  reportCommand     `cmd:"" help:"Report on log files, or with no file on the stored hits."`
	Run     runCommand        `cmd:"" help:"Follow logs, store their hits and serve the dashboard."`
	Demo    demoCommand       `cmd:"" help:"Show the dashboard on synthetic traffic."`
	Import  importCommand     `cmd:"" help:"Store the hits of log files. Safe to repeat."`
	Serve   serveCommand      `cmd:"" help:"Serve the dashboard on the stored hits."`
	SQL     sqlCommand        `cmd:"" name:"sql" help:"Query the stored hits."`
	Rotate  cli.RotateCommand `cmd:"" help:"Rotate logs into the spool, once."`
	Jobs    jobsCommand       `cmd:"" help:"Run the batch jobs now."`
	Rebuild rebuildCommand    `cmd:"" help:"Apply changed rules, geo data or time zone to the stored hits."`
	Retry   retryCommand      `cmd:"" help:"Parse the rejected lines again, with a corrected format."`
	Backup  backupCommand     `cmd:"" help:"Copy the data directory, even while weir run is writing."`
	Geoip   geoipCommand      `cmd:"" help:"Manage the geo data."`
	Doctor  doctorCommand     `cmd:"" help:"Check the setup of weir run, and suggest a fix for each problem."`

	flumecli.Commands
	cli.ManualCommands
}

func newProgram() cli.Program {
	return cli.Program{
		Name:        "weir",
		Description: "Exact PV/UV, status-code health and a visitor map from nginx access logs.",
		Commands:    new(commands),
		Bindings:    []any{flumecli.ExtraTypes(warehousesink.ListFlumeTypes)},
	}
}

func main() {
	// Most of the heap is pointer-free buffers, which are cheap to collect, so frequent
	// collections save memory at little cost.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(40)
	}
	newProgram().Main()
}
