package kafka

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"golang.org/x/sync/errgroup"

	"weir/ingest"
	"weir/internal/position"
	"weir/internal/testutil/must"
)

// runRandomMember takes batches for a random number of steps, and randomly rewinds or acknowledges them.
func runRandomMember(ctx context.Context, c ingest.Channel, random *rand.Rand, storeBatches func([]*ingest.Batch)) {
	var taken []*ingest.Batch
	for step := 20 + random.IntN(60); step > 0 && ctx.Err() == nil; step-- {
		takeCtx, cancel := context.WithTimeout(ctx, 10*time.Millisecond)
		if b, err := c.Take(takeCtx); err == nil {
			taken = append(taken, b)
		}
		cancel()
		switch random.IntN(8) {
		case 0:
			c.Rollback()
			taken = nil
		case 1, 2:
			storeBatches(taken)
			_ = c.Ack() // Ack never fails.
			taken = nil
		}
	}
}

func TestChannelLosesNothingDuringMembershipChurn(t *testing.T) {
	t.Parallel()
	const partitions, steps, linesPerStep = 4, 100, 20
	f := newFakeFixture(t, partitions, kfake.NumBrokers(2))
	ctx, cancel := context.WithTimeout(t.Context(), must.Timeout)
	defer cancel()
	var mu sync.Mutex
	got := newStore()
	storeBatches := func(batches []*ingest.Batch) {
		mu.Lock()
		defer mu.Unlock()
		got.addBatches(batches...)
		if len(got.bodies) >= steps*linesPerStep {
			cancel()
		}
	}
	var members errgroup.Group
	for seed := range uint64(3) {
		members.Go(func() error {
			for random := rand.New(rand.NewPCG(seed, 1)); ctx.Err() == nil; {
				c, err := ingest.Open(&ChannelSettings{}, f.buildProperties([]string{"parseAsFlumeEvent=false"}), f.env)
				if err != nil {
					return err
				}
				runRandomMember(ctx, c, random, storeBatches)
				if err := c.(*channel).Close(); err != nil {
					return err
				}
			}
			return nil
		})
	}
	s := f.openSink()
	for step := range steps {
		if lines := generateLines(step*linesPerStep, (step+1)*linesPerStep); step%3 == 0 {
			must.Succeed(t, f.produceValues(int32(step%partitions), lines...))
		} else {
			must.Succeed(t, runTransaction(t.Context(), s, newTextBatch(position.Stream(fmt.Sprint("o/", step)), lines)))
		}
		time.Sleep(15 * time.Millisecond)
	}
	must.Succeed(t, members.Wait())
	assertEqual(t, sortStrings(got.bodies), generateLines(0, steps*linesPerStep))
}
