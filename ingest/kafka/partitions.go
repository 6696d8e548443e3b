package kafka

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// CountPartitions returns the number of partitions of topic, or 0 if it does not exist.
// It never creates the topic.
func (c ClientConfig) CountPartitions(ctx context.Context, topic string, timeout time.Duration) (int, error) {
	var monitor connectionMonitor
	options, err := c.Producer.ConnectionConfig.buildOptions(c.Brokers, &monitor)
	if err != nil {
		return 0, err
	}
	client, err := kgo.NewClient(options...)
	if err != nil {
		return 0, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request := kmsg.NewPtrMetadataRequest()
	request.Topics = []kmsg.MetadataRequestTopic{{Topic: &topic}}
	response, err := request.RequestWith(ctx, client)
	if err != nil && ctx.Err() != nil {
		return 0, monitor.newTimeoutError(timeout)
	} else if err != nil || len(response.Topics) == 0 {
		return 0, err
	}
	metadata := response.Topics[0]
	if err := kerr.ErrorForCode(metadata.ErrorCode); err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return 0, fmt.Errorf("topic %s: %w", topic, err)
	}
	return len(metadata.Partitions), nil
}
