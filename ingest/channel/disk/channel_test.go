package disk

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"weir/ingest"
	"weir/ingest/contracttest"
	"weir/internal/position"
	"weir/internal/testutil/must"
	"weir/internal/testutil/powercut"
)

const firstSegment = "00000000000000000000" + segmentSuffix

func newProperties(dir string) ingest.Properties {
	return ingest.Properties{"dataDirs": dir, "minimumRequiredSpace": "0"}
}

func openWithProperties(p ingest.Properties) (*Channel, error) {
	c, err := ingest.Open(new(Settings), p, ingest.Env{})
	channel, _ := c.(*Channel)
	return channel, err
}

func openChannel(t *testing.T, dir string) *Channel {
	t.Helper()
	c, err := openWithProperties(newProperties(dir))
	must.Succeed(t, err)
	t.Cleanup(func() { c.Close() })
	return c
}

func reopenChannel(t *testing.T, c *Channel) *Channel {
	t.Helper()
	must.Succeed(t, c.Close())
	return openChannel(t, c.Dir())
}

// newBatch returns a batch whose FirstLine is n.
func newBatch(n int64) *ingest.Batch {
	return &ingest.Batch{FirstLine: n, Data: fmt.Appendf(nil, "line %d\n", n)}
}

func putBatches(t *testing.T, c *Channel, numbers ...int64) {
	t.Helper()
	for _, n := range numbers {
		must.Succeed(t, c.Put(t.Context(), newBatch(n)))
	}
}

// takeAll takes all queued batches without blocking, and returns their numbers.
func takeAll(c *Channel) (numbers []int64, err error) {
	canceledCtx, cancel := context.WithCancel(context.Background())
	cancel()
	for {
		b, err := c.Take(canceledCtx)
		switch {
		case errors.Is(err, context.Canceled), errors.Is(err, ingest.ErrAckRequired):
			return numbers, nil
		case err != nil:
			return numbers, err
		case !bytes.HasPrefix(b.Data, newBatch(b.FirstLine).Data):
			return numbers, fmt.Errorf("batch %d contains %.30q", b.FirstLine, b.Data)
		}
		numbers = append(numbers, b.FirstLine)
		b.Release()
	}
}

func assertBatches(t *testing.T, c *Channel, expected ...int64) {
	t.Helper()
	if got, err := takeAll(c); err != nil || !slices.Equal(got, expected) {
		t.Fatalf("got %v, %v; expected %v", got, err, expected)
	}
}

func assertOpenFails(t *testing.T, dir, expectedText string) {
	t.Helper()
	if _, err := openWithProperties(newProperties(dir)); err == nil || !strings.Contains(err.Error(), expectedText) {
		t.Fatalf("got %v, expected %q", err, expectedText)
	}
}

// newChannelImage returns the files of a channel with batches 1 to 3, and the size of each frame.
func newChannelImage(t *testing.T) (files powercut.Image, frameSize int) {
	t.Helper()
	c := openChannel(t, t.TempDir())
	putBatches(t, c, 1, 2, 3)
	files = powercut.Image{}
	for _, name := range []string{stateFile, firstSegment} {
		var err error
		files[name], err = os.ReadFile(filepath.Join(c.Dir(), name))
		must.Succeed(t, err)
	}
	return files, len(files[firstSegment]) / 3
}

func TestBatchRoundTrip(t *testing.T) {
	expected := &ingest.Batch{
		Stream: "o/s", Range: position.Range{Start: 5, End: 1 << 40}, File: "a\nb.log", FirstLine: 7,
		Headers: map[string]string{"large": strings.Repeat("\n", 50_000)}, Data: bytes.Repeat([]byte("\xff\x00\r\n"), ingest.MaxBatchBytes/4),
	}
	c := openChannel(t, t.TempDir())
	must.Succeed(t, c.Put(t.Context(), expected))
	got, err := reopenChannel(t, c).Take(t.Context())
	must.Succeed(t, err)
	if diff := cmp.Diff(expected, got, cmpopts.IgnoreUnexported(ingest.Batch{}), cmp.Comparer(bytes.Equal)); diff != "" {
		t.Fatalf("%.500s", diff)
	}
}

func TestAckRemovesOnlyTakenBatches(t *testing.T) {
	c := openChannel(t, t.TempDir())
	putBatches(t, c, 1, 2)
	assertBatches(t, c, 1, 2)
	putBatches(t, c, 3)
	must.Succeed(t, c.Ack())
	assertBatches(t, c, 3)
	c.Rollback()
	assertBatches(t, c, 3)
	c = reopenChannel(t, c)
	putBatches(t, c, 4)
	assertBatches(t, c, 3, 4)
}

func TestPutWaitsForCapacity(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, size := newChannelImage(t)
		c := openChannel(t, t.TempDir())
		c.config.CapacityBytes = int64(2 * size)
		go func() {
			for n := range int64(3) {
				if err := c.Put(t.Context(), newBatch(n)); err != nil {
					t.Error(err)
				}
			}
		}()
		synctest.Wait()
		assertBatches(t, c, 0, 1)
		synctest.Wait()
		assertBatches(t, c) // Take frees no capacity
		must.Succeed(t, c.Ack())
		synctest.Wait()
		assertBatches(t, c, 2)
	})
}

func TestEmptyChannelAcceptsOversizedBatch(t *testing.T) {
	c := openChannel(t, t.TempDir())
	c.config.CapacityBytes = 1
	putBatches(t, c, 1)
	canceledCtx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := c.Put(canceledCtx, newBatch(2)); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	assertBatches(t, c, 1)
}

func TestPutPreservesMinFreeBytes(t *testing.T) {
	c := openChannel(t, t.TempDir())
	c.config.MinFreeBytes = 1 << 60
	if err := c.Put(t.Context(), newBatch(1)); err == nil || !strings.Contains(err.Error(), "has only") {
		t.Fatal(err)
	}
	assertBatches(t, c)
}

func TestFullDiskRemovesDeliveredSegments(t *testing.T) {
	for _, ackFirst := range []bool{true, false} {
		c := openChannel(t, t.TempDir())
		putBatches(t, c, 1)
		assertBatches(t, c, 1)
		if ackFirst {
			must.Succeed(t, c.Ack())
		}
		c.config.MinFreeBytes = 1 << 60
		if err := c.Put(t.Context(), newBatch(2)); err == nil {
			t.Fatal("Put succeeded on a full disk")
		}
		if !ackFirst {
			must.Succeed(t, c.Ack())
		}
		if _, err := os.Stat(filepath.Join(c.Dir(), firstSegment)); err == nil {
			t.Error("the delivered segment was not removed")
		}
		c = reopenChannel(t, c)
		putBatches(t, c, 2)
		assertBatches(t, c, 2)
	}
}

func TestFullChannelRequiresAck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := openChannel(t, t.TempDir())
		c.config.CapacityBytes = 1
		putBatches(t, c, 1)
		assertBatches(t, c, 1)
		second := make(chan error)
		go func() { second <- c.Put(t.Context(), newBatch(2)) }()
		if _, err := c.Take(t.Context()); !errors.Is(err, ingest.ErrAckRequired) {
			t.Fatalf("got %v", err)
		}
		must.Succeed(t, c.Ack())
		must.Succeed(t, <-second)
		assertBatches(t, c, 2)
	})
}

func TestOpenRejectsLockedDirectory(t *testing.T) {
	assertOpenFails(t, openChannel(t, t.TempDir()).Dir(), "in use by another channel")
}

func TestConcurrentPutsPreserveOrder(t *testing.T) {
	const producerCount, batchesPerProducer = 4, 25
	c := openChannel(t, t.TempDir())
	c.config.CapacityBytes = 1000
	var producers sync.WaitGroup
	defer producers.Wait()
	for p := range int64(producerCount) {
		producers.Go(func() {
			for n := range int64(batchesPerProducer) {
				if err := c.Put(t.Context(), newBatch(p*batchesPerProducer+n)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	var next [producerCount]int64
	for range producerCount * batchesPerProducer {
		b, err := c.Take(t.Context())
		must.Succeed(t, err)
		must.Succeed(t, c.Ack())
		p := b.FirstLine / batchesPerProducer
		if b.FirstLine%batchesPerProducer != next[p] {
			t.Errorf("got batch %d out of order", b.FirstLine)
		}
		next[p]++
		b.Release()
	}
}

func TestContract(t *testing.T) {
	contracttest.RunChannelTests(t, func(t *testing.T) func() ingest.Channel {
		dir := t.TempDir()
		return func() ingest.Channel { return openChannel(t, dir) }
	})
}

func TestAckWithinFrame(t *testing.T) {
	c := openChannel(t, t.TempDir())
	must.Succeed(t, c.Put(t.Context(), newBatch(1), newBatch(2), newBatch(3)))
	putBatches(t, c, 4)
	_, err := c.Take(t.Context())
	must.Succeed(t, err)
	must.Succeed(t, c.Ack())
	assertBatches(t, c, 2, 3, 4)
	c.Rollback()
	assertBatches(t, c, 2, 3, 4)
	assertBatches(t, reopenChannel(t, c), 2, 3, 4)
}

func TestOpenRejectsFlumeFilesWithoutModifyingThem(t *testing.T) {
	for key, name := range map[string]string{"dataDirs": "log-12", "checkpointDir": "checkpoint.meta"} {
		flumeDir := t.TempDir()
		must.Succeed(t, os.WriteFile(filepath.Join(flumeDir, name), []byte("events"), 0o600))
		p := newProperties(t.TempDir())
		p[key] = flumeDir
		_, err := openWithProperties(p)
		if entries, _ := os.ReadDir(flumeDir); err == nil || !strings.Contains(err.Error(), "to drain it") || len(entries) != 1 {
			t.Errorf("%s: %v, and the directory has %d files", key, err, len(entries))
		}
	}
}
