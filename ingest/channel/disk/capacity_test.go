package disk

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"weir/ingest"
	"weir/internal/testutil/must"
)

func tryPut(c ingest.Channel) bool {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	return c.Put(ctx, newBatch(1)) == nil
}

func TestEventCapacityMatchesFlume(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for expected, settings := range map[int64]ingest.Settings[ingest.Channel]{3: new(Settings), 5: new(SpillableSettings)} {
			p := newProperties(t.TempDir())
			p["byteCapacity"], p["capacity"], p["memoryCapacity"], p["overflowCapacity"] = "1", "3", "1", "4"
			c, err := ingest.Open(settings, p, ingest.Env{})
			must.Succeed(t, err)
			for range 9 {
				tryPut(c)
			}
			events, capacityEvents := c.(*Channel).CountEvents()
			if bytes, capacityBytes, _ := c.(*Channel).Backlog(); events != expected || capacityEvents != expected || bytes != capacityBytes {
				t.Errorf("%d of %d events and %d of %d bytes, expected %d events", events, capacityEvents, bytes, capacityBytes, expected)
			}
			must.Succeed(t, ingest.Close(c))
		}
	})
}

func TestPutTimesOutBehindBlockedPut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newProperties(t.TempDir())
		p["byteCapacity"] = "1"
		c, err := openWithProperties(p)
		must.Succeed(t, err)
		defer c.Close()
		putBatches(t, c, 1)
		blockedResult := make(chan error)
		go func() { blockedResult <- c.Put(t.Context(), newBatch(2)) }()
		synctest.Wait()
		if tryPut(c) {
			t.Error("Put succeeded on a full channel")
		}
		c.DisableCapacityLimit()
		must.Succeed(t, <-blockedResult)
	})
}
