// Package kafka provides the Kafka sink, source and channel. Each record is one event,
// and a record header carries the event's identity, so counts stay exact although Kafka
// may deliver a record twice.
package kafka

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"weir/ingest"
)

// ClientConfig is the typed form of a Kafka client properties file, which configures
// producers and consumers alike.
type ClientConfig struct {
	// Brokers are the HOST:PORT addresses of the bootstrap brokers.
	Brokers  []string
	Producer ProducerConfig
	Consumer ConsumerConfig
}

// ParseClientProperties parses the properties of Kafka's Java client and applies the
// defaults. brokerList is a comma-separated list that overrides bootstrap.servers unless
// it is empty. warnings has one entry for each unsupported key.
func ParseClientProperties(properties ingest.Properties, brokerList string) (config ClientConfig, warnings []error, err error) {
	config.Brokers, err = normalizeBrokers(strings.Fields(strings.ReplaceAll(cmp.Or(brokerList, properties["bootstrap.servers"]), ",", " ")))
	if err != nil {
		return ClientConfig{}, nil, &ingest.SettingError{Key: "bootstrap.servers", Err: err}
	}
	if err := decodeClientProperties(properties, "", &config.Producer); err != nil {
		return ClientConfig{}, nil, err
	}
	if err := decodeClientProperties(properties, "", &config.Consumer); err != nil {
		return ClientConfig{}, nil, err
	}
	return config, listUnknownKeyWarnings(properties, "", &config.Producer, &config.Consumer), nil
}

// NewSinkConfig returns the configuration of a sink that writes plain lines to topic,
// regardless of the events' headers.
func (c ClientConfig) NewSinkConfig(topic string) SinkConfig {
	return SinkConfig{Brokers: c.Brokers, Topic: topic, Producer: c.Producer}
}

// NewChannelConfig returns the configuration of a channel that reads plain lines from
// topic as a member of the consumer group groupID.
func (c ClientConfig) NewChannelConfig(topic, groupID string) ChannelConfig {
	c.Consumer.GroupID = groupID
	return ChannelConfig{Brokers: c.Brokers, Topic: topic, Producer: c.Producer, Consumer: c.Consumer}
}

// decodeClientProperties fills the struct that config points to from the properties of
// a Java client. It prepends keyPrefix to the keys that errors name.
func decodeClientProperties(properties ingest.Properties, keyPrefix string, config any) error {
	err := properties.Decode(config)
	for _, key := range listUnknownKeys(properties, config) {
		if isSecurityKey(key) {
			err = errors.Join(err, ingest.NewSettingError(key, "this security setting is not supported; remove it"))
		}
	}
	return mapErrorKeys(err, func(key string) string { return keyPrefix + key })
}

// listUnknownKeys returns the keys of the non-empty properties that no struct in configs declares.
func listUnknownKeys(properties ingest.Properties, configs ...any) []string {
	var knownSettings []ingest.Setting
	for _, config := range configs {
		knownSettings = append(knownSettings, ingest.DescribeSettings(config)...)
	}
	return slices.DeleteFunc(slices.Sorted(maps.Keys(properties)), func(key string) bool {
		return properties[key] == "" || slices.ContainsFunc(knownSettings, func(s ingest.Setting) bool { return s.MatchesKey(key) })
	})
}

func listUnknownKeyWarnings(properties ingest.Properties, keyPrefix string, configs ...any) (warnings []error) {
	for _, key := range listUnknownKeys(properties, configs...) {
		warnings = append(warnings, ingest.NewSettingError(keyPrefix+key, "unsupported Kafka client property; it is ignored"))
	}
	return warnings
}

// mapErrorKeys applies mapKey to the key of each *ingest.SettingError in err, and returns err.
func mapErrorKeys(err error, mapKey func(key string) string) error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, wrapped := range joined.Unwrap() {
			_ = mapErrorKeys(wrapped, mapKey)
		}
	} else if settingErr, ok := errors.AsType[*ingest.SettingError](err); ok {
		settingErr.Key = mapKey(settingErr.Key)
	}
	return err
}

// normalizeBrokers validates brokers and returns them as HOST:PORT. Like Java's client,
// it strips a listener name, as in PLAINTEXT://HOST:PORT.
func normalizeBrokers(brokers []string) ([]string, error) {
	if len(brokers) == 0 {
		return nil, errors.New("it is not set (a comma-separated list of brokers, as HOST:PORT)")
	}
	addresses := slices.Clone(brokers)
	for i, broker := range brokers {
		if strings.Contains(broker, "@") {
			return nil, errors.New("a broker is HOST:PORT; set the user and password in sasl.jaas.config")
		}
		if _, address, hasListenerName := strings.Cut(broker, "://"); hasListenerName {
			addresses[i] = address
		}
		host, port, splitErr := net.SplitHostPort(addresses[i])
		_, portErr := strconv.ParseUint(port, 10, 16)
		if splitErr != nil || portErr != nil || host == "" {
			return nil, fmt.Errorf("%q is not HOST:PORT, as in kafka1:9092", broker)
		}
	}
	return addresses, nil
}

// connectionMonitor records the result of the latest connection attempt, which the
// client does not expose while it retries.
type connectionMonitor struct{ lastErr atomic.Pointer[error] }

// OnBrokerConnect implements kgo.HookBrokerConnect.
func (m *connectionMonitor) OnBrokerConnect(_ kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	m.lastErr.Store(&err)
}

// newTimeoutError returns the error for a cluster that did not respond within timeout.
// It wraps the latest connection error, if there is one.
func (m *connectionMonitor) newTimeoutError(timeout time.Duration) error {
	var cause error
	if lastErr := m.lastErr.Load(); lastErr != nil {
		cause = *lastErr
	}
	cause = cmp.Or(cause, errors.New("check the brokers, their replicas and security.protocol"))
	return fmt.Errorf("no response from Kafka within %s: %w", timeout, cause)
}

func isValidTopicName(name string) bool {
	return name != "" && name != "." && name != ".." && len(name) <= 249 && !strings.ContainsFunc(name, func(c rune) bool {
		return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') && (c < '0' || c > '9') && c != '.' && c != '_' && c != '-'
	})
}

// ValidateTopicName returns an error unless Kafka allows name as the name of a topic.
func ValidateTopicName(name string) error {
	if !isValidTopicName(name) {
		return fmt.Errorf("invalid topic name %q: use up to 249 ASCII letters, digits, dots, dashes and underscores", name)
	}
	return nil
}
