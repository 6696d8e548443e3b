package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"syscall"

	"weir/cmd/internal/cli"
)

type doctorCommand struct {
	Options runCommand `embed:""`
}

func (c *doctorCommand) Run(ctx context.Context, file cli.ConfigFile) error {
	run := &c.Options
	d, err := cli.NewDoctor("weir-agent", file, run.Data)
	if err != nil {
		return err
	}
	_, err = run.checkOptions()
	d.CheckError("setup", err)
	d.CheckDataDirectory(d.Dir)
	d.CheckCollection(ctx, run.Collect, run.Hadoop)
	if run.Monitor != "" {
		checkMonitorPort(ctx, d, run.Monitor)
	}
	return d.FinishChecks(ctx)
}

func checkMonitorPort(ctx context.Context, d *cli.Doctor, address string) {
	listener, err := net.Listen("tcp", address)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		d.CheckPortOwner(ctx, "monitor", address, "--monitor", d.Dir)
	case err != nil:
		d.PrintFailure("monitor", fmt.Errorf("%w: choose another address with --monitor", err))
	default:
		listener.Close()
		d.PrintOK("monitor", "%s is free", address)
	}
}
