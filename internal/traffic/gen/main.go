// Command gen writes a generated access log to standard output.
package main

import (
	"flag"
	"log"
	"os"
	"time"

	"weir/internal/traffic"
)

func main() {
	log.SetFlags(0)
	var cfg traffic.Config
	flag.Uint64Var(&cfg.Seed, "seed", 1, "random seed; the same seed gives the same log")
	flag.IntVar(&cfg.Hits, "hits", 10_000, "number of lines to write")
	flag.TextVar(&cfg.Start, "start", time.Date(2025, time.March, 3, 0, 0, 0, 0, time.UTC), "start time of the log, in RFC 3339")
	flag.DurationVar(&cfg.Span, "span", 7*24*time.Hour, "duration of the log")
	flag.BoolVar(&cfg.Scanner, "scanner", false, "make every path and user agent unique")
	flag.Func("site", "a host `name`; repeat for several", func(name string) error {
		cfg.Sites = append(cfg.Sites, name)
		return nil
	})
	detailed := flag.Bool("detailed", false, "add the host and the request time to the combined format")
	flag.Parse()

	format := traffic.Hit.AppendCombined
	if *detailed {
		format = traffic.Hit.AppendDetailed
	}
	if err := traffic.Write(os.Stdout, cfg, format); err != nil {
		log.Fatal(err)
	}
}
