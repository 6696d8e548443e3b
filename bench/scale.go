package main

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"

	"weir/internal/traffic"
)

type scaleBench struct {
	Lines   []int `default:"10000000,100000000" help:"Line counts of the ordinary logs, which span a week per ten million lines."`
	Scanner []int `default:"1000000,10000000" help:"Line counts of the logs in which every path and user agent is unique."`
}

func (s *scaleBench) Run(b *harness) error {
	fmt.Println("| Log | Lines | `report` | `import` | `jobs` | `rebuild` |\n|---|---:|---:|---:|---:|---:|")
	for i, lines := range append(s.Lines, s.Scanner...) {
		config, kind := b.newTrafficConfig(lines, max(7*lines/10_000_000, 7)), "Ordinary"
		config.Scanner = i >= len(s.Lines)
		if config.Scanner {
			kind = "A scanner's"
		}
		if _, err := b.writeLog(config, traffic.Hit.AppendCombined); err != nil {
			return err
		}
		if err := os.RemoveAll(filepath.Join(b.dir, "data")); err != nil {
			return err
		}
		fmt.Printf("| %s | %s |", kind, humanize.Comma(int64(lines)))
		for _, args := range [][]string{{"report", "access.log", "-o", "r.html"}, {"import", "access.log"}, {"jobs", "--report-schedule", "off"}, {"rebuild"}} {
			usage, err := b.measureCommand(append([]string{b.Weir}, args...)...)
			if err != nil {
				return err
			}
			fmt.Printf(" %.1f s, %d MB |", usage.wall.Seconds(), usage.peakMB)
		}
		fmt.Println()
	}
	return nil
}
