package server_test

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"weir/cmd/internal/jobs"
	"weir/cmd/internal/store"
	"weir/internal/durable"
	"weir/internal/testutil/must"
	"weir/internal/testutil/powercut"
)

// A power cut and an I/O error are injected at every disk operation. The other kinds of crash
// are injected at every fifth, or with CRASH_TEST=thorough at every one.
var isThorough = os.Getenv("CRASH_TEST") == "thorough"

// stage is a step in the lifecycle of a data directory. Pairs of files have the same first
// line, so their stream IDs depend on the read order. A ledger that has lost a stream is
// therefore detected when the files are reread in the opposite order.
type stage struct {
	name string
	// prepare changes the logs. Only the files that it returns are synced to disk.
	prepare func(h webHost) (syncedPaths []string)
	run     func(h webHost) error
}

var stages = []stage{
	{"first start", func(h webHost) []string {
		h.appendToFile(h.logPath()+".2", formatRequests(futureDay, 0, 1, 2))
		h.appendToFile(h.logPath()+".1", formatRequests(futureDay, 0, 3, 4, 5))
		h.appendToFile(h.logPath(), formatRequests(futureDay, 6, 7))
		h.setReadOrder(h.logPath()+".2", h.logPath()+".1")
		return []string{h.logPath() + ".2", h.logPath() + ".1", h.logPath()}
	}, collectAll},
	{"lines that nginx has not flushed", func(h webHost) []string {
		h.appendToFile(h.logPath(), formatRequests(futureDay, 8, 9))
		return nil
	}, collectAll},
	{"rotation", func(h webHost) []string {
		h.appendToFile(h.logPath(), formatRequests(futureDay, 10, 11))
		must.Succeed(h.t, os.Rename(h.logPath(), h.joinPath("spool/access.log.1")))
		h.appendToFile(h.logPath(), formatRequests(futureDay, 12, 13))
		return []string{h.joinPath("spool/access.log.1")}
	}, collectAll},
	{"import", func(h webHost) []string {
		h.appendToFile(h.joinPath("a.log"), formatRequests(pastDay, 20, 21))
		h.appendToFile(h.joinPath("b.log"), formatRequests(pastDay, 20, 22, 23))
		h.appendToFile(h.joinPath("c.log"), formatRequests(pastDay, 24))
		return []string{h.joinPath("a.log"), h.joinPath("b.log"), h.joinPath("c.log")}
	}, func(h webHost) error {
		if err := h.importFiles(h.joinPath("a.log"), h.joinPath("b.log")); err != nil {
			return err
		}
		return h.importFiles(h.joinPath("c.log"), h.joinPath("a.log"))
	}},
	{"compaction", func(webHost) []string { return nil }, runJobs},
}

func collectAll(h webHost) error { return h.collectUntilStored(h.readLoggedRequests()) }

func runJobs(h webHost) error {
	config := h.newConfig()
	hitStore, err := store.Open(config.Store)
	if err != nil {
		return err
	}
	defer hitStore.Close()
	runner, err := jobs.NewRunner(hitStore, config.Jobs, config.Collector.Logger)
	must.Succeed(h.t, err)
	return runner.RunOnce(h.t.Context(), "")
}

// setReadOrder sets modification times so that a source reads paths in the given order.
func (h webHost) setReadOrder(paths ...string) {
	for i, path := range paths {
		must.Succeed(h.t, os.Chtimes(path, time.Time{}, time.Now().Add(time.Duration(i-len(paths))*time.Minute)))
	}
}

var requestNumberPattern = regexp.MustCompile(`GET /(\d+) .*\n`)

// readLoggedRequests returns the numbers of the requests in all logs.
func (h webHost) readLoggedRequests() (numbers []int) {
	for _, name := range []string{"logs/access.log", "logs/access.log.1", "logs/access.log.2", "spool/access.log.1", "a.log", "b.log", "c.log"} {
		content, _ := os.ReadFile(h.joinPath(name)) // later stages add files
		for _, match := range requestNumberPattern.FindAllSubmatch(content, -1) {
			n, _ := strconv.Atoi(string(match[1]))
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// runFromImage restores baseImage and runs the stage, a second time if it fails with EIO.
// It checks the stored requests, and returns the simulated disk.
func (s stage) runFromImage(t *testing.T, fixture *powercut.Simulator, baseImage powercut.Image, hook powercut.Hook) *powercut.Disk {
	h := webHost{t, baseImage.Restore(t)}
	disk := fixture.Watch(t, h.root, hook)
	disk.MarkDurable(append(s.prepare(h), h.root, h.joinPath("logs"), h.joinPath("spool"))...)
	err := s.run(h)
	if errors.Is(err, syscall.EIO) {
		err = s.run(h)
	}
	must.Succeed(h.t, err)
	h.expectStored(h.readLoggedRequests())
	return disk
}

// verifyRecovery restarts from image, the disk state after a crash. With new lines in the log
// and the files read in the opposite order, every logged line must be stored exactly once.
func (s stage) verifyRecovery(t *testing.T, image powercut.Image) {
	h := webHost{t, image.Restore(t)}
	h.appendToFile(h.logPath(), formatRequests(futureDay, 100, 101, 102))
	h.setReadOrder(h.logPath()+".1", h.logPath()+".2")
	if s.name == "import" {
		must.Succeed(h.t, h.importFiles(h.joinPath("c.log"), h.joinPath("b.log"), h.joinPath("a.log")))
	}
	h.expectAfterCollecting(h.readLoggedRequests())
}

// forEachStage runs test for each stage, on the disk image that the preceding stages produced.
func forEachStage(t *testing.T, test func(t *testing.T, fixture *powercut.Simulator, s stage, baseImage powercut.Image) *powercut.Disk) {
	fixture, image := powercut.New(t), powercut.Image{"logs/": nil, "spool/": nil}
	for _, s := range stages {
		var next powercut.Image
		t.Run(s.name, func(t *testing.T) { next = test(t, fixture, s, image).CaptureImage(powercut.PowerCut) })
		if next == nil { // -run skipped this stage
			next = s.runFromImage(t, fixture, image, func(durable.Op, string, func(powercut.Crash) powercut.Image) error { return nil }).CaptureImage(powercut.PowerCut)
		}
		image = next
	}
}

func describeOp(index int, op durable.Op, path string) string {
	return fmt.Sprint(index, " ", op, " ", strings.ReplaceAll(path, "/", " "))
}

func TestCrashAtEachDiskOperation(t *testing.T) {
	forEachStage(t, func(t *testing.T, fixture *powercut.Simulator, s stage, baseImage powercut.Image) *powercut.Disk {
		var operationCount int
		var names []string
		var images []powercut.Image
		disk := s.runFromImage(t, fixture, baseImage, func(op durable.Op, path string, crash func(powercut.Crash) powercut.Image) error {
			kinds := []powercut.Crash{powercut.PowerCut, powercut.TornPowerCut, powercut.Kill}
			operationCount++
			if !isThorough && operationCount%5 != 0 {
				kinds = kinds[:1]
			}
			for _, kind := range kinds {
				if image := crash(kind); !slices.ContainsFunc(images, image.Equal) {
					names, images = append(names, fmt.Sprint(kind, " before ", describeOp(operationCount, op, path))), append(images, image)
				}
			}
			return nil
		})
		if len(images) < 5 {
			t.Fatalf("only %d states were seen: is the state still written through durable?", len(images))
		}
		runSubtests(t, len(images), func(i int) string { return names[i] }, func(t *testing.T, i int) { s.verifyRecovery(t, images[i]) })
		return disk
	})
}

// After any single I/O error the stage still completes, and its result survives a power cut
// without rereading the logs.
func TestFailureOfEachDiskOperation(t *testing.T) {
	forEachStage(t, func(t *testing.T, fixture *powercut.Simulator, s stage, baseImage powercut.Image) *powercut.Disk {
		var operationCount int
		disk := s.runFromImage(t, fixture, baseImage, func(durable.Op, string, func(powercut.Crash) powercut.Image) error {
			operationCount++
			return nil
		})
		var failureCount atomic.Int64
		runSubtests(t, operationCount, strconv.Itoa, func(t *testing.T, failingIndex int) {
			operationIndex, isLedgerFailure := -1, false
			image := s.runFromImage(t, fixture, baseImage, func(op durable.Op, path string, _ func(powercut.Crash) powercut.Image) error {
				operationIndex++
				// Only the data directory fails: weir ignores a failed sync of a log.
				if operationIndex != failingIndex || !strings.HasPrefix(path, "data") && path != "" {
					return nil
				}
				t.Log("failing", describeOp(operationIndex, op, path))
				failureCount.Add(1)
				isLedgerFailure = strings.HasPrefix(path, "data/ledger") && op != durable.OpWrite
				return syscall.EIO
			}).CaptureImage(powercut.PowerCut)
			h := webHost{t, image.Restore(t)}
			h.expectStored(h.readLoggedRequests())
			if isLedgerFailure || isThorough {
				s.verifyRecovery(t, image)
			}
		})
		if failureCount.Load() < int64(operationCount)/2 && !t.Failed() {
			t.Errorf("only %d of %d operations had an injected error", failureCount.Load(), operationCount)
		}
		return disk
	})
}
