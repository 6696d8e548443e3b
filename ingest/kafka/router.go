package kafka

import (
	"iter"
	"strconv"

	"weir/ingest"
	"weir/ingest/codec/escape"
	"weir/internal/position"
)

// maxRoutingEntries limits the number of streams and topics that are cached.
const maxRoutingEntries = 4096

// router splits batches by topic.
type router struct {
	topic       string           // as configured
	template    *escape.Template // nil if topic has no escapes
	topicHeader string           // the header that overrides the topic, or ""

	// contiguousRanges has the latest contiguous range of each stream, and endOffsets has
	// the end of the last range routed from a stream to a topic.
	contiguousRanges map[position.Stream]position.Range
	endOffsets       map[destination]int64
}

type destination struct {
	stream position.Stream
	topic  string
}

// routeBatch yields a view of b for each topic. The view for any topic other than the
// configured one is a branch of b's stream.
func (r *router) routeBatch(b *ingest.Batch) iter.Seq2[string, *ingest.Batch] {
	return func(yield func(string, *ingest.Batch) bool) {
		r.recordRange(b)
		topics, events := r.groupByTopic(b)
		for _, topic := range topics {
			routed := b.View()
			if len(topics) > 1 {
				routed.Data, routed.Events, routed.FirstLine = nil, events[topic], 0
			}
			r.extendRange(routed, topic)
			if topic != r.topic || r.template != nil {
				routed = routed.NewBranch(topic, func(*ingest.Event) bool { return true })
			}
			if !yield(topic, routed) {
				return
			}
		}
	}
}

// groupByTopic returns the topics of b in order of first use. events is nil if all events
// necessarily have the same topic.
func (r *router) groupByTopic(b *ingest.Batch) (topics []string, events map[string][]ingest.Event) {
	var e ingest.Event
	getHeader := func(key string) string { value, _ := b.GetHeader(&e, key); return value }
	var topicBuffer []byte
	var topic string
	selectTopic := func() {
		if override := getHeader(r.topicHeader); r.topicHeader != "" && override != "" {
			topic = override
		} else if r.template == nil {
			topic = r.topic
		} else {
			topicBuffer = r.template.Append(topicBuffer[:0], escape.GetEventTime(b, &e), getHeader)
			if string(topicBuffer) != topic { // The comparison avoids an allocation.
				topic = string(topicBuffer)
			}
		}
	}
	selectTopic()
	if b.Events == nil || r.topicHeader == "" && r.template == nil {
		return []string{topic}, nil
	}
	events = map[string][]ingest.Event{}
	appendRun := func(run []ingest.Event, topic string) {
		if previous, ok := events[topic]; ok {
			events[topic] = append(previous, run...)
		} else if len(run) > 0 {
			topics, events[topic] = append(topics, topic), run
		}
	}
	start := 0
	for i := range b.Events {
		previous := topic
		e = b.Events[i]
		selectTopic()
		if topic != previous {
			appendRun(b.Events[start:i:i], previous)
			start = i
		}
	}
	appendRun(b.Events[start:], topic)
	return topics, events
}

func (r *router) recordRange(b *ingest.Batch) {
	if r.contiguousRanges == nil || len(r.contiguousRanges)+len(r.endOffsets) > maxRoutingEntries {
		r.reset()
	}
	contiguous := b.Range
	if previous, ok := r.contiguousRanges[b.Stream]; ok && previous.End == contiguous.Start {
		contiguous.Start = previous.Start
	}
	r.contiguousRanges[b.Stream] = contiguous
}

// extendRange extends the range of routed back over preceding batches that had no events
// for topic, so that the topic's consumers see no gap.
func (r *router) extendRange(routed *ingest.Batch, topic string) {
	key := destination{routed.Stream, topic}
	if end, ok := r.endOffsets[key]; ok && end >= r.contiguousRanges[routed.Stream].Start && end < routed.Range.Start {
		routed.EditEvents(func(*ingest.Event) bool { return true }) // Convert to Events: Data must begin at Range.Start.
		routed.Range.Start = end
	}
	r.endOffsets[key] = routed.Range.End
}

// reset discards the routing state. It must be called before batches are replayed.
func (r *router) reset() {
	r.contiguousRanges, r.endOffsets = map[position.Stream]position.Range{}, map[destination]int64{}
}

func parsePartition(text string) (partition int32, ok bool) {
	n, err := strconv.ParseUint(text, 10, 31)
	return int32(n), err == nil
}
