package main

import (
	"context"
	"fmt"
	"path/filepath"

	"weir/cmd/internal/cli"
	"weir/etl/enrich/geoip"
	"weir/internal/durable"
)

type geoipCommand struct {
	Update geoipUpdateCommand `cmd:"" help:"Fetch DB-IP's current Lite file into the data directory."`
}

type geoipUpdateCommand struct {
	Edition  string         `name:"edition" enum:"country,city,asn" default:"country" help:"Which file: country, city or asn."`
	GeoipURL string         `name:"geoip-url" aliases:"url" placeholder:"URL" help:"A mirror of DB-IP's directory of free files."`
	Data     cli.DataOption `embed:""`
}

func (c *geoipUpdateCommand) Run(ctx context.Context) error {
	data, err := c.Data.ResolveAsOwner()
	if err != nil {
		return err
	}
	path := data.GetGeoPath(c.Edition)
	if err := durable.MkdirAll(filepath.Dir(path)); err != nil {
		return err
	}
	if err := geoip.Update(ctx, geoip.UpdateOptions{BaseURL: c.GeoipURL, Edition: c.Edition, Dest: path}); err != nil {
		return err
	}
	fmt.Printf("Saved %s. It locates new hits from weir's next start, and stored ones after weir rebuild.\n", path)
	return nil
}
