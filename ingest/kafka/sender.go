package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"weir/internal/backoff"
)

// batchOverheadBytes is an upper bound on the size of a record batch apart from its records.
const batchOverheadBytes = 512

// sender sends records to the brokers in order. The client sends only during a flush, and
// when a record fails, all later records for its partition fail too, so none is reordered.
type sender struct {
	// A client rejects a record that exceeds its batch size, so largeRecordClient sends those.
	defaultClient, largeRecordClient *kgo.Client
	batchBytes                       int
	// maxFlushBytes is halved when a broker rejects a batch, and then grows slowly. This
	// finds the broker's size limit and isolates the offending record.
	maxFlushBytes int
}

func newSender(options []kgo.Opt, batchBytes int) (*sender, error) {
	s := &sender{batchBytes: min(max(batchBytes, minBatchBytes), maxProduceBatchBytes), maxFlushBytes: 2 * maxProduceBatchBytes}
	newClient := func(maxBatchBytes int) (*kgo.Client, error) {
		return kgo.NewClient(append(slices.Clip(options), kgo.ProducerBatchMaxBytes(int32(maxBatchBytes)))...)
	}
	var err error
	s.defaultClient, err = newClient(s.batchBytes)
	if err != nil {
		return nil, err
	}
	s.largeRecordClient, err = newClient(maxRecordBytes + batchOverheadBytes)
	if err != nil {
		s.defaultClient.Close()
		return nil, err
	}
	return s, nil
}

func (s *sender) close() {
	s.defaultClient.Close()
	s.largeRecordClient.Close()
}

// sendRecords marks each record as acknowledged or rejected, or returns an error. After ctx
// ends it still waits for responses to outstanding requests, so that they are not resent.
func (s *sender) sendRecords(ctx context.Context, records []outgoingRecord) error {
	for len(records) > 0 {
		if records[0].acknowledged || records[0].rejectionErr != nil {
			records = records[1:]
			continue
		}
		client, selected, sizeBytes := s.selectRecords(records)
		failedTopic, err := flushRecords(ctx, client, selected)
		switch {
		case err == nil:
			s.maxFlushBytes = min(s.maxFlushBytes+s.maxFlushBytes/8+recordOverheadBytes, 2*maxProduceBatchBytes)
		case !isRecordError(err):
			return wrapWithHint(failedTopic, err)
		case sizeBytes == records[0].sizeBytes:
			records[0].rejectionErr = err
		default:
			s.maxFlushBytes = min(sizeBytes, s.batchBytes) / 2
		}
	}
	return nil
}

// selectRecords returns the client and the records for one flush, and the size of the pending ones.
func (s *sender) selectRecords(records []outgoingRecord) (client *kgo.Client, selected []outgoingRecord, sizeBytes int) {
	isOversized := func(r *outgoingRecord) bool { return r.sizeBytes > s.batchBytes-batchOverheadBytes }
	if isOversized(&records[0]) {
		return s.largeRecordClient, records[:1], records[0].sizeBytes
	}
	for i := range records {
		if r := &records[i]; r.acknowledged || r.rejectionErr != nil {
			continue
		} else if i > 0 && (isOversized(r) || sizeBytes+r.sizeBytes > s.maxFlushBytes) {
			return s.defaultClient, records[:i], sizeBytes
		}
		sizeBytes += records[i].sizeBytes
	}
	return s.defaultClient, records, sizeBytes
}

// flushRecords produces the pending records and marks each one that the broker acknowledged.
// It returns the first error and the topic of the record that caused it.
func flushRecords(ctx context.Context, client *kgo.Client, records []outgoingRecord) (failedTopic string, firstErr error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	// Flush waits only for buffered records. The client never buffers a record whose
	// context is already canceled, and calls its promise asynchronously.
	var pendingPromises sync.WaitGroup
	failed := map[*kgo.Record]bool{}
	promise := func(record *kgo.Record, err error) { // The client calls promises serially.
		defer pendingPromises.Done()
		if err == nil {
			return
		}
		failed[record] = true
		if firstErr == nil {
			failedTopic, firstErr = record.Topic, err
			cancel()
		}
	}
	for i := range records {
		if r := &records[i]; !r.acknowledged && r.rejectionErr == nil {
			r.Context = ctx
			pendingPromises.Add(1)
			client.Produce(ctx, &r.Record, promise)
		}
	}
	_ = client.Flush(context.WithoutCancel(ctx)) // Flush fails only when its context ends.
	pendingPromises.Wait()

	for i := range records {
		r := &records[i]
		r.acknowledged = r.rejectionErr == nil && !failed[&r.Record]
	}
	return failedTopic, firstErr
}

// isRecordError reports whether err can be caused by a single record, and is permanent.
func isRecordError(err error) bool {
	return errors.Is(err, kerr.MessageTooLarge) || errors.Is(err, kerr.RecordListTooLarge) || errors.Is(err, kerr.InvalidTimestamp)
}

// countPartitions returns the partition count of topic, which it creates if the broker allows that.
func (s *sender) countPartitions(ctx context.Context, topic string) (int32, error) {
	// A new topic appears in the metadata only after a delay.
	const maxAttempts, delay = 10, 120 * time.Millisecond
	retryDelays := backoff.New(delay, delay)
	request := kmsg.NewPtrMetadataRequest()
	request.Topics, request.AllowAutoTopicCreation = []kmsg.MetadataRequestTopic{{Topic: &topic}}, true
	for attempt := 1; ; attempt++ {
		response, err := request.RequestWith(ctx, s.defaultClient)
		if err != nil {
			return 0, wrapWithHint(topic, err)
		}
		err = kerr.UnknownTopicOrPartition
		if len(response.Topics) == 1 {
			if t := response.Topics[0]; t.ErrorCode != 0 {
				err = kerr.ErrorForCode(t.ErrorCode)
			} else if t.IsInternal {
				err = kerr.InvalidTopicException
			} else if len(t.Partitions) > 0 {
				return int32(len(t.Partitions)), nil
			}
		}
		if !kerr.IsRetriable(err) || attempt == maxAttempts {
			return 0, wrapWithHint(topic, err)
		}
		if waitErr := retryDelays.Wait(ctx); waitErr != nil {
			return 0, wrapWithHint(topic, err)
		}
	}
}

// wrapWithHint adds topic to err, and a corrective action if one is known.
func wrapWithHint(topic string, err error) error {
	hint := ""
	switch {
	case errors.Is(err, kerr.UnknownTopicOrPartition):
		hint = "it does not exist, and the broker has not created it; create it with kafka-topics: "
	case errors.Is(err, kerr.TopicAuthorizationFailed), errors.Is(err, kerr.GroupAuthorizationFailed):
		hint = "access is denied; grant it with kafka-acls: "
	case errors.Is(err, kerr.SaslAuthenticationFailed):
		hint = "authentication failed; check sasl.jaas.config: "
	case errors.Is(err, kerr.InvalidRecord):
		hint = "the broker rejects the records; a compacted topic requires a key header: "
	}
	return fmt.Errorf("topic %s: %s%w", topic, hint, err)
}
