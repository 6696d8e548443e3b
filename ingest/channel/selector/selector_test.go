package selector

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"weir/ingest"
	"weir/internal/position"
	"weir/internal/testutil/must"
)

// recordingChannel records the events that are put, or blocks if full is true.
type recordingChannel struct {
	ingest.Channel
	full      bool
	bodies    []string
	delivered ingest.DeliveredRanges
}

func (r *recordingChannel) Put(ctx context.Context, batches ...*ingest.Batch) error {
	if r.full {
		<-ctx.Done()
		return ctx.Err()
	}
	for _, b := range batches {
		r.delivered.Add(b)
		for e := range b.All() {
			r.bodies = append(r.bodies, string(e.Body))
		}
	}
	return nil
}

// wordSource emits a batch for each string, with an event for each word. Header k is the word's first letter.
type wordSource []string

func (w wordSource) Run(ctx context.Context, emit ingest.Emit) error {
	sequence := ingest.NewSequence()
	for _, line := range w {
		var events []ingest.Event
		for word := range strings.FieldsSeq(line) {
			events = append(events, ingest.Event{Body: []byte(word), Headers: []ingest.Header{{Key: "k", Value: word[:1]}}})
		}
		if err := emit(ctx, sequence.NewBatch(events)); err != nil {
			return err
		}
	}
	return nil
}

// routeWords routes source to the channels c1, c2 and c3. It returns their events and the dropped count as a string.
func routeWords(t *testing.T, s Settings, p ingest.Properties, fullChannel string, source wordSource) (got string, channels []*recordingChannel) {
	t.Helper()
	if err := p.Decode(s); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		pipeline := ingest.Pipeline{Channels: map[string]ingest.Channel{}, Logger: slog.New(slog.DiscardHandler)}
		for _, name := range []string{"c1", "c2", "c3"} {
			channels = append(channels, &recordingChannel{full: name == fullChannel, delivered: ingest.DeliveredRanges{}})
			pipeline.Channels[name] = channels[len(channels)-1]
		}
		pipeline.Inputs = []ingest.Input{{Source: source, Channels: slices.Collect(maps.Values(pipeline.Channels)), Selector: must.Get(s.Open(pipeline.Channels))}}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := pipeline.Run(ctx); err != nil {
			t.Fatal(err)
		}
		got = fmt.Sprint(channels[0].bodies, channels[1].bodies, channels[2].bodies, " ", pipeline.Status()[0].Dropped)
	})
	return got, channels
}

func TestSelectorsRouteEvents(t *testing.T) {
	source := wordSource{"a1 b1", "x1", "a2 x2 b2"}
	for _, c := range []struct {
		settings       Settings
		properties     ingest.Properties
		full, expected string
	}{
		{new(ReplicatingSettings), ingest.Properties{"optional": "c2"}, "c2", "[a1 b1 x1 a2 x2 b2] [] [a1 b1 x1 a2 x2 b2] 6"},
		{new(ReplicatingSettings), nil, "c2", "[a1 b1] [] [a1 b1] 0"},
		{new(MultiplexingSettings), ingest.Properties{"header": "k", "mapping.a": "c1", "mapping.b": "c1 c2", "default": "c3"}, "", "[a1 b1 a2 b2] [b1 b2] [x1 x2] 0"},
		{new(MultiplexingSettings), ingest.Properties{"header": "k", "mapping.a": "c1", "mapping.B": "c2"}, "", "[a1 a2] [] [] 4"},
		{new(MultiplexingSettings), ingest.Properties{"header": "k", "default": "c1", "optional.a": "c1 c2", "optional.b": "c3"}, "c3", "[a1 b1 x1 a2 x2 b2] [a1 a2] [] 2"},
		{new(LoadBalancingSettings), nil, "", "[a1 a2] [b1 x2] [x1 b2] 0"},
	} {
		if got, _ := routeWords(t, c.settings, c.properties, c.full, source); got != c.expected {
			t.Errorf("%T %v: got %s, expected %s", c.settings, c.properties, got, c.expected)
		}
	}
}

func TestConstructorsRejectUnknownChannel(t *testing.T) {
	channels := map[string]ingest.Channel{"c1": new(recordingChannel)}
	_, err := NewReplicating(ReplicatingConfig{OptionalChannels: []string{"c2"}}, channels)
	must.FailWith(t, err, `"c2" is not one of`)
	_, err = NewMultiplexing(MultiplexingConfig{Header: "k", Routes: map[string]Route{"a": {RequiredChannels: []string{"c2"}}}}, channels)
	must.FailWith(t, err, `route for "a": "c2" is not one of`)
}

func TestMultiplexingBranchesHaveNoGaps(t *testing.T) {
	_, channels := routeWords(t, new(MultiplexingSettings), ingest.Properties{"header": "k", "mapping.a": "c1", "mapping.b": "c2"}, "", wordSource{"x a b", "x", "x x", "b a x"})
	delivered := ingest.DeliveredRanges{}
	for _, c := range channels {
		maps.Copy(delivered, c.delivered)
	}
	for stream, ranges := range delivered {
		if !slices.Equal(ranges, position.Ranges{{Start: 0, End: 9}}) {
			t.Errorf("%s covers %v", stream, ranges)
		}
	}
	if len(delivered) != 2 {
		t.Errorf("got streams %v, expected 2", delivered)
	}
}
