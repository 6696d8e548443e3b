package replay_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"weir/ingest/contracttest"
	"weir/ingest/sink/replay"
	"weir/internal/testutil/must"
)

func TestIDFormatIsStable(t *testing.T) {
	// printf abc | sha256sum
	if got, expected := string(replay.NewIDPrefix("abc").AppendID(nil, 4096)), "ba7816bf8f01cfea4141-0000000000001000"; got != expected {
		t.Errorf("got %s, expected %s", got, expected)
	}
}

func TestClockReturnsFirstSeenTimeAfterCrash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		env := contracttest.NewEnv(t)
		openClock := func() *replay.Clock {
			c, err := replay.OpenClock(env)
			must.Succeed(t, err)
			return c
		}
		c, firstMillis := openClock(), time.Now().UnixMilli()
		c.GetFirstSeenMillis(contracttest.NewEventBatch(0, 10), 0)
		c.Commit()
		time.Sleep(time.Second)
		c.GetFirstSeenMillis(contracttest.NewEventBatch(10, 20), 10)
		must.Succeed(t, c.Save())
		time.Sleep(time.Hour)
		c = openClock()
		redelivered := contracttest.NewEventBatch(5, 25)
		for offset, expected := range map[int64]int64{5: 0, 9: 0, 10: 1000, 19: 1000, 20: 3601_000} {
			if got := c.GetFirstSeenMillis(redelivered, offset) - firstMillis; got != expected {
				t.Errorf("event %d has the time %d, expected %d", offset, got, expected)
			}
		}
		_ = os.WriteFile(filepath.Join(env.StateDir, "clock.json"), []byte("null"), 0o600)
		if _, err := replay.OpenClock(env); err == nil {
			t.Error("a corrupt file was accepted")
		}
	})
}

func TestHistorySizeIsBounded(t *testing.T) {
	history := replay.History{}
	history.RecordBatch(contracttest.NewTextBatch(0, 5), 1)
	for n := range 1000 {
		if _, isRetained := history["origin/text"]; n < 500 && !isRetained {
			t.Fatalf("an idle stream was evicted after %d commits", n)
		}
		overlapping := history.RecordBatch(contracttest.NewEventBatch(n, n+1), int64(n))
		if overlapping != nil {
			t.Fatalf("event %d was seen before: %v", n, overlapping)
		}
		history.Commit()
	}
	if text, _ := json.Marshal(history); len(text) > 500 || len(history.RecordBatch(contracttest.NewEventBatch(995, 1000), 0)) != 5 {
		t.Errorf("got the history %s", text)
	}
}
