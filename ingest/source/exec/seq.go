package exec

import (
	"context"
	"fmt"
	"strconv"

	"weir/ingest"
)

// maxSeqBatchSize keeps a batch of the longest numbers within ingest.MaxBatchBytes.
const maxSeqBatchSize = 100_000

// SeqConfig configures a source whose events are consecutive integers, starting at 0.
type SeqConfig struct {
	TotalEvents int64 `key:"totalEvents" default:"9223372036854775807" help:"the number of events to generate at each start"`
	BatchSize   int64 `key:"batchSize" default:"10000" min:"1" help:"the maximum number of events in a batch"`
}

// NewSeq returns the sequence generator source.
func NewSeq(config SeqConfig) (ingest.Source, error) {
	if config.BatchSize < 1 {
		return nil, fmt.Errorf("the batch size %d is not positive", config.BatchSize)
	}
	return seqSource{config}, nil
}

// SeqSettings holds the settings of Flume's seq source.
type SeqSettings struct {
	SeqConfig

	_ ingest.Ignored `key:"backoffSleepIncrement maxBackoffSleep" help:"the source resumes as soon as the channel has free capacity"`
}

// Open implements ingest.Settings.
func (s *SeqSettings) Open(ingest.Env) (ingest.Source, error) { return NewSeq(s.SeqConfig) }

type seqSource struct{ SeqConfig }

// Run implements ingest.Source.
func (s seqSource) Run(ctx context.Context, emit ingest.Emit) error {
	sequence := ingest.NewSequence()
	for next := int64(0); next < s.TotalEvents && ctx.Err() == nil; {
		events := make([]ingest.Event, min(s.BatchSize, maxSeqBatchSize, s.TotalEvents-next))
		digits := make([]byte, 0, len(events)*len(strconv.FormatInt(next+int64(len(events)), 10)))
		for i := range events {
			start := len(digits)
			digits = strconv.AppendInt(digits, next, 10)
			events[i].Body, next = digits[start:len(digits):len(digits)], next+1
		}
		if err := emit(ctx, sequence.NewBatch(events)); err != nil {
			return err
		}
	}
	return ctx.Err()
}
