package main

import (
	"context"
	"errors"
	"os"
	"time"

	"weir/internal/timing"
	"weir/internal/traffic"
)

const (
	demoSeed      = 1
	demoDays      = 62 // two months, so that the last month has a preceding one for comparison
	demoDailyHits = 12_000
)

var demoSites = []string{"www.example.com", "shop.example.com", "docs.example.com"}

// writeDemoHistory writes demoDays of synthetic traffic that ends at now, with days in the zone of now.
func writeDemoHistory(path string, now time.Time) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	start := time.Date(now.Year(), now.Month(), now.Day()-demoDays, 0, 0, 0, 0, now.Location())
	err = traffic.Write(file, newDemoTrafficConfig(start, now.Sub(start)), traffic.Hit.AppendDetailed)
	return errors.Join(err, file.Close())
}

// appendLiveDemoTraffic appends synthetic traffic in real time, from now until ctx ends.
func appendLiveDemoTraffic(ctx context.Context, path string, now time.Time) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	for hit := range traffic.New(newDemoTrafficConfig(now, demoDays*24*time.Hour)).All() {
		if timing.Sleep(ctx, time.Until(hit.Time)) != nil {
			return nil
		}
		if _, err := file.Write(hit.AppendDetailed(nil)); err != nil {
			return err
		}
	}
	return nil
}

func newDemoTrafficConfig(start time.Time, span time.Duration) traffic.Config {
	return traffic.Config{Seed: demoSeed, Start: start, Span: span, Hits: int(demoDailyHits * span.Hours() / 24), Sites: demoSites}
}
