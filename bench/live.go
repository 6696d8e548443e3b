package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/prometheus/procfs"

	"weir/internal/traffic"
)

type liveBench struct {
	Backlog int           `default:"3000000" help:"Lines in the log at the start."`
	Watch   time.Duration `default:"30s" help:"How long to measure with steady traffic, and then with none."`
}

func (l *liveBench) Run(b *harness) error {
	config := b.newTrafficConfig(l.Backlog, 7)
	config.Start = time.Now().UTC().Add(-config.Span)
	if _, err := b.writeLog(config, traffic.Hit.AppendCombined); err != nil {
		return err
	}
	_, err := b.runWithServer(func(url string, pid int) error {
		if err := waitForLineCount(url, l.Backlog); err != nil {
			return err
		}
		fmt.Println("| `weir run` | |\n|---|---:|")
		latencies, err := l.measureLatencies(b, url)
		if err != nil {
			return err
		}
		fmt.Printf("| From a line's writing to the API, median | %.2f s |\n| The same, worst of %d | %.2f s |\n",
			latencies[len(latencies)/2].Seconds(), len(latencies), latencies[len(latencies)-1].Seconds())
		return l.measureIdleUsage(pid)
	}, "run", "access.log")
	return err
}

// measureLatencies appends each line as soon as the previous one is visible in the API,
// which is the worst case, and returns the latencies in ascending order.
func (l *liveBench) measureLatencies(b *harness, url string) (latencies []time.Duration, err error) {
	log, err := os.OpenFile(filepath.Join(b.dir, "access.log"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	for end := time.Now().Add(l.Watch); time.Now().Before(end); {
		hit := traffic.Hit{Time: time.Now().UTC(), Client: "192.0.2.1", Method: "GET", Target: "/", Protocol: "HTTP/1.1", Status: 200}
		if _, err := log.Write(hit.AppendCombined(nil)); err != nil {
			return nil, err
		}
		if err := waitForLineCount(url, l.Backlog+len(latencies)+1); err != nil {
			return nil, err
		}
		latencies = append(latencies, time.Since(hit.Time))
	}
	slices.Sort(latencies)
	return latencies, nil
}

func (l *liveBench) measureIdleUsage(pid int) error {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return err
	}
	time.Sleep(l.Watch) // lets the rollups and daily reports of the backlog finish
	before, err := process.Stat()
	if err != nil {
		return err
	}
	time.Sleep(l.Watch)
	after, err := process.Stat()
	fmt.Printf("| Idle | %.2f%% of a core, %d MB |\n", 100*(after.CPUTime()-before.CPUTime())/l.Watch.Seconds(), after.ResidentMemory()/1e6)
	return err
}

func waitForLineCount(url string, lineCount int) error {
	for deadline := time.Now().Add(10 * time.Minute); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		var report struct{ Lines struct{ Read int } }
		body, err := fetchURL(url + "api/v1/report?tables=statuses&from=today")
		if err == nil {
			err = json.Unmarshal(body, &report)
		}
		if err != nil || report.Lines.Read >= lineCount {
			return err
		}
	}
	return fmt.Errorf("timed out waiting for the API to report %d lines", lineCount)
}
