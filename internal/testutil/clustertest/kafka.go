//go:build linux

package clustertest

import (
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"weir/internal/testutil/must"
)

// KafkaServer is one Kafka broker, which is its own controller.
type KafkaServer struct {
	Broker string // HOST:PORT, plaintext, with superuser access

	SecureBroker   string // HOST:PORT, with TLS and SASL: PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512
	CAFile         string // the PEM certificate of the CA that signed SecureBroker's certificate
	User, Password string

	cluster
}

// StartKafka returns the shared broker, and starts it if necessary.
func StartKafka(t testing.TB) *KafkaServer {
	t.Helper()
	servers, settings := startService(t, "kafka")
	return &KafkaServer{
		Broker: settings["KAFKA_BROKER"], SecureBroker: settings["KAFKA_SECURE_BROKER"], CAFile: settings["KAFKA_CA"],
		User: settings["KAFKA_USER"], Password: settings["KAFKA_PASSWORD"], cluster: servers,
	}
}

// CreateTopic creates a topic and returns its unique name. Each of configs has the form
// "retention.ms=1".
func (k *KafkaServer) CreateTopic(partitionCount int, configs ...string) string {
	k.t.Helper()
	values := map[string]*string{}
	for _, config := range configs {
		name, value, _ := strings.Cut(config, "=")
		values[name] = &value
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(k.Broker))
	must.Succeed(k.t, err)
	defer client.Close()
	admin, topic := kadm.NewClient(client), generateUniqueName(k.t)
	_, err = admin.CreateTopic(k.t.Context(), int32(partitionCount), 1, values, topic)
	must.Succeed(k.t, err)
	// The controller responds before the broker is the leader of the new partitions.
	must.RetryUntilSuccess(k.t, func() error {
		client.PurgeTopicsFromClient(topic)
		offsets, err := admin.ListEndOffsets(k.t.Context(), topic)
		if err != nil {
			return err
		}
		return offsets.Error()
	})
	return topic
}

// RunTool runs a Kafka command-line tool, such as "kafka-configs", against Broker and returns its output.
func (k *KafkaServer) RunTool(name string, args ...string) string {
	k.t.Helper()
	return k.runTool(name, append([]string{"--bootstrap-server", k.Broker}, args...)...)
}

// ConsumeRecords returns the output of Kafka's console consumer for the first recordCount records
// of topic. It returns early if no record arrives for 20 seconds.
func (k *KafkaServer) ConsumeRecords(topic string, recordCount int, args ...string) string {
	k.t.Helper()
	return k.RunTool("kafka-console-consumer", append([]string{
		"--topic", topic, "--from-beginning", "--max-messages", strconv.Itoa(recordCount), "--timeout-ms", "20000",
	}, args...)...)
}

// DenyAccess adds an ACL that denies User all operations on topic.
func (k *KafkaServer) DenyAccess(topic string) {
	k.t.Helper()
	k.RunTool("kafka-acls", "--add", "--deny-principal", "User:"+k.User, "--topic", topic)
}

// AllowAccess removes the ACLs of topic, which undoes DenyAccess.
func (k *KafkaServer) AllowAccess(topic string) {
	k.t.Helper()
	k.RunTool("kafka-acls", "--remove", "--force", "--topic", topic)
}

// Kill sends SIGKILL to the broker, which stays down until Restart or the end of the test.
func (k *KafkaServer) Kill() {
	k.t.Helper()
	k.killProcess("kafka")
}

// Restart starts the broker with its previous ports and data.
func (k *KafkaServer) Restart() {
	k.t.Helper()
	k.runScript("start", "kafka")
}
