package main

import (
	"context"
	"io"
	"os"

	"weir/analytics"
	"weir/analytics/export"
	"weir/cmd/internal/store"
)

type sqlCommand struct {
	Statement string `arg:"" optional:"" help:"SQL over the view hits (try 'DESCRIBE hits'). With none, it is read from standard input."`

	Output outputOptions `embed:""`
	Store  store.Options `embed:""`
}

func (c *sqlCommand) Run(ctx context.Context) error {
	format, err := c.Output.resolveFormat("text", "json", "csv")
	if err != nil {
		return err
	}
	hitStore, err := openStoreForQuery(c.Store)
	if err != nil {
		return err
	}
	defer hitStore.Close()
	if c.Statement == "" || c.Statement == "-" {
		statement, err := io.ReadAll(os.Stdin)
		if err != nil {
			return err
		}
		c.Statement = string(statement)
	}
	table, err := hitStore.Queries.ExecuteSQL(ctx, c.Statement)
	if err != nil {
		return err
	}
	return c.Output.write(func(w io.Writer) error {
		switch format {
		case "json":
			return writeJSON(w, table)
		case "csv":
			return export.WriteCSV(w, &analytics.Report{Tables: []*analytics.Table{table}})
		}
		return export.WriteTable(w, table)
	})
}
