package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"
	"time"

	"weir/internal/health"
)

// runWithServer starts weir with args, calls callback with the dashboard's URL, and then stops it.
func (h *harness) runWithServer(callback func(url string, pid int) error, args ...string) (resourceUsage, error) {
	server := h.newCommand(append([]string{h.Weir}, append(args, "--listen", "127.0.0.1:0")...)...)
	stdout, err := server.StdoutPipe()
	if err != nil {
		return resourceUsage{}, err
	}
	if err := server.Start(); err != nil {
		return resourceUsage{}, err
	}
	announced, err := bufio.NewReader(stdout).ReadString('\n')
	if err == nil {
		err = callback(strings.TrimSpace(strings.TrimPrefix(announced, "Dashboard:")), server.Process.Pid)
	}
	signalErr := server.Process.Signal(syscall.SIGTERM)
	waitErr := server.Wait()
	if err := errors.Join(err, signalErr, waitErr); err != nil {
		return resourceUsage{}, err
	}
	return getResourceUsage(server.ProcessState, 0), nil
}

func fetchURL(url string) ([]byte, error) {
	response, err := http.Get(url)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s: %s: %s", url, response.Status, body)
	}
	return body, err
}

// measureBacklog times weir run from its start until it has stored hitCount hits.
func (h *harness) measureBacklog(hitCount int, args ...string) (resourceUsage, error) {
	start, wall := time.Now(), time.Duration(0)
	usage, err := h.runWithServer(func(url string, _ int) error {
		for status := (health.Status{}); status.Counted < int64(hitCount); wall = time.Since(start) {
			time.Sleep(50 * time.Millisecond)
			body, err := fetchURL(url + "api/v1/status")
			if err != nil {
				return err
			}
			if err := json.Unmarshal(body, &status); err != nil {
				return err
			}
			if unhealthy := status.ListUnhealthyComponents(); len(unhealthy) > 0 {
				return fmt.Errorf("unhealthy components: %v", unhealthy)
			}
		}
		return nil
	}, append([]string{"run"}, args...)...)
	usage.wall = wall
	return usage, err
}
