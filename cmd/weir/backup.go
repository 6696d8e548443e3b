package main

import (
	"context"
	"fmt"

	"weir/cmd/internal/cli"
	"weir/cmd/internal/datadir"
	"weir/cmd/internal/store"
)

type backupCommand struct {
	Target    string                 `arg:"" name:"dest" type:"path" help:"A new directory for the copy."`
	Data      cli.DataOption         `embed:""`
	Warehouse store.WarehouseOptions `embed:"" group:"Cluster"`
}

func (c *backupCommand) Run(ctx context.Context) error {
	data, err := c.Data.ResolveAsOwner()
	if err != nil {
		return err
	}
	if err := store.CreateBackup(ctx, data, datadir.Dir(c.Target), c.Warehouse); err != nil {
		return err
	}
	fmt.Printf("Copied %s. To restore, move %s to that path or use it as --data.\n", data, c.Target)
	return nil
}
