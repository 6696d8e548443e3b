package kafka

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"weir/ingest"
	"weir/ingest/contracttest"
	"weir/internal/testutil/must"
)

func TestSettingsAcceptLegacyKeysAndApplyDefaults(t *testing.T) {
	var sink SinkSettings
	must.Succeed(t, parsePairs("brokerList=PLAINTEXT://a:1, b:2", "topic=t", "requiredAcks=1", "batchSize=20", "kafka.producer.odd=1", "kafka.producer.linger.ms=1").Decode(&sink))
	if got := fmt.Sprint(sink.Brokers, sink.Topic, sink.producer.Acks); got != "[a:1 b:2]t1" {
		t.Error(got)
	}
	assertEqual(t, strings.Split(errors.Join(sink.Warnings()...).Error(), "\n"), []string{
		"kafka.producer.acks: with 1, a broker failure can lose lines; use all", "kafka.producer.odd: unsupported Kafka client property; it is ignored",
	})
	for pairs, expected := range map[string]string{
		"": "flume earliest all", "groupId=g readSmallestOffset=false": "g latest all",
		"kafka.consumer.group.id=g readSmallestOffset=false kafka.consumer.auto.offset.reset=none": "g none all",
	} {
		var c ChannelSettings
		must.Succeed(t, parsePairs(strings.Fields("brokerList=a:1 "+pairs)...).Decode(&c))
		if got := fmt.Sprint(c.Group, " ", c.consumer.OffsetReset, " ", c.producer.Acks); got != expected || c.Warnings() != nil {
			t.Errorf("%q gives %q and the warnings %v", pairs, got, c.Warnings())
		}
	}
}

func TestSettingsErrorsNameKeyAndOmitSecrets(t *testing.T) {
	const sasl, jaas = "kafka.producer.security.protocol=SASL_SSL|kafka.producer.sasl.mechanism=", "|kafka.producer.sasl.jaas.config="
	for pairs, expected := range map[string]string{
		"brokerList=|zookeeperConnect=zk:2181": "zookeeperConnect: weir does not look brokers up in ZooKeeper; set kafka.bootstrap.servers",
		"brokerList=":                          "kafka.bootstrap.servers: it is not set",
		"brokerList=kafka":                     `kafka.bootstrap.servers: "kafka" is not HOST:PORT`,
		"brokerList=u:SECRET@kafka:1":          "kafka.bootstrap.servers: a broker is HOST:PORT",
		"kafka.topic=a/%Y":                     "kafka.topic: ",
		"defaultPartitionId=-1":                "defaultPartitionId: ",
		"header.a=weir":                        "header.a: ",
		"kafka.producer.acks=2":                `kafka.producer.acks: "2" is none of`,

		"kafka.producer.ssl.engine.factory.class=SECRET":         "kafka.producer.ssl.engine.factory.class: this security setting is not supported",
		"kafka.producer.ssl.endpoint.identification.algorithm=x": "kafka.producer.ssl.endpoint.identification.algorithm: ",
		"kafka.producer.ssl.truststore.location=ca.pem":          "kafka.producer.security.protocol: with PLAINTEXT",
		jaas[1:] + "M required password=SECRET;":                 "kafka.producer.security.protocol: with PLAINTEXT",

		sasl + "OAUTHBEARER":                      "kafka.producer.sasl.mechanism: ",
		sasl + "PLAIN":                            "kafka.producer.sasl.jaas.config: it is not set",
		sasl + "PLAIN" + jaas + "SECRET":          "kafka.producer.sasl.jaas.config: it is not of the form",
		sasl + jaas + "M required useKeyTab=true": "kafka.producer.sasl.kerberos.service.name: ",

		sasl + "PLAIN" + jaas + `M required username="u" password="SECRET;`: "kafka.producer.sasl.jaas.config: it is not one entry",
		sasl + jaas + `M required username="u" password="SECRET";`:          "kafka.producer.sasl.mechanism: GSSAPI takes no password",
	} {
		err := parsePairs(strings.Split("brokerList=a:1|"+pairs, "|")...).Decode(&SinkSettings{})
		if _, named := errors.AsType[*ingest.SettingError](err); !named || !strings.HasPrefix(err.Error(), expected) || strings.Contains(err.Error(), "SECRET") {
			t.Errorf("%s: got %v, expected %s", pairs, err, expected)
		}
	}
	must.FailWith(t, parsePairs("brokerList=a:1").Decode(&SourceSettings{}), "kafka.topics: it is not set")
	must.FailWith(t, parsePairs("brokerList=a:1", "kafka.topics.regex=(").Decode(&SourceSettings{}), "kafka.topics.regex: ")
}

func TestParseClientPropertiesReturnsTypedConfig(t *testing.T) {
	properties := parsePairs("bootstrap.servers=a:1", "acks=-1", "isolation.level=read_uncommitted", "group.id=g", "odd=1")
	client, warnings, err := ParseClientProperties(properties, "")
	must.Succeed(t, err)
	assertEqual(t, client.Brokers, []string{"a:1"})
	if client.Producer.Acks != AcksAll || client.Consumer.IsolationLevel != ReadUncommitted || client.Consumer.GroupID != "g" {
		t.Errorf("got %+v, expected acks all, read_uncommitted and the group g", client)
	}
	assertEqual(t, []string{fmt.Sprint(warnings)}, []string{"[odd: unsupported Kafka client property; it is ignored]"})

	client, _, err = ParseClientProperties(properties, "SSL://b:2, c:3")
	must.Succeed(t, err)
	assertEqual(t, client.Brokers, []string{"b:2", "c:3"})

	_, _, err = ParseClientProperties(parsePairs("acks=2"), "a:1")
	if err == nil || !strings.HasPrefix(err.Error(), "acks: ") {
		t.Errorf("got error %v, expected one that starts with the key acks", err)
	}
}

func TestConstructorsRejectInvalidConfig(t *testing.T) {
	client := ClientConfig{
		Brokers: []string{"127.0.0.1:1"}, Producer: ingest.NewDefaultConfig[ProducerConfig](), Consumer: ingest.NewDefaultConfig[ConsumerConfig](),
	}
	for expected, invalidate := range map[string]func(*ChannelConfig){
		"invalid broker list":  func(c *ChannelConfig) { c.Brokers = nil },
		"invalid topic name":   func(c *ChannelConfig) { c.Topic = "a/b" },
		"unknown compression":  func(c *ChannelConfig) { c.Producer.Compression = "brotli" },
		"unknown protocol":     func(c *ChannelConfig) { c.Producer.Protocol = "TLS" },
		"must be positive":     func(c *ChannelConfig) { c.Producer.DeliveryTimeout = 0 },
		"is negative":          func(c *ChannelConfig) { c.Partitioning.FixedPartition = new(int32(-1)) },
		"group ID is empty":    func(c *ChannelConfig) { c.Consumer.GroupID = "" },
		"instance id length":   func(c *ChannelConfig) { c.Consumer.GroupInstanceID = strings.Repeat("i", 20_000) },
		"unknown offset reset": func(c *ChannelConfig) { c.Consumer.OffsetReset = "middle" },
	} {
		config := client.NewChannelConfig("logs", "group")
		invalidate(&config)
		_, err := NewChannel(config, contracttest.NewEnv(t))
		must.FailWith(t, err, expected)
	}
	_, err := NewSource(SourceConfig{Brokers: client.Brokers, Consumer: client.Consumer}, contracttest.NewEnv(t))
	must.FailWith(t, err, "no topics")
}

// generateSelfSignedCertificate returns a PEM certificate whose name does not match the broker, and its key.
func generateSelfSignedCertificate(t *testing.T) (certificate, key string) {
	public, private, err := ed25519.GenerateKey(nil)
	must.Succeed(t, err)
	template := &x509.Certificate{DNSNames: []string{"elsewhere.test"}, NotAfter: time.Now().Add(time.Hour)}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	must.Succeed(t, err)
	secret, err := x509.MarshalPKCS8PrivateKey(private)
	must.Succeed(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed})), string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: secret}))
}

// runRoundTrip writes a line to topic with a sink, and reads it with a channel.
func runRoundTrip(t *testing.T, client ClientConfig, topic, groupID string) error {
	s, err := NewSink(client.NewSinkConfig(topic), contracttest.NewEnv(t))
	must.Succeed(t, err)
	defer contracttest.Close(t, s)
	if err := runTransaction(t.Context(), s, newEventBatch(0, "line topic=ignored")); err != nil {
		return err
	}
	c, err := NewChannel(client.NewChannelConfig(topic, groupID), contracttest.NewEnv(t))
	must.Succeed(t, err)
	defer contracttest.Close(t, c)
	assertEqual(t, listBodies(takeEvents(t, c, 1)...)[:1], []string{"line"})
	return nil
}

func TestClientPropertiesConfigureMutualTLSAndSASL(t *testing.T) {
	t.Parallel()
	certificate, key := generateSelfSignedCertificate(t)
	untrustedCertificate, _ := generateSelfSignedCertificate(t)
	pair, err := tls.X509KeyPair([]byte(certificate), []byte(key))
	must.Succeed(t, err)
	f := newFakeFixture(t, 1, kfake.EnableSASL(), kfake.Superuser("SCRAM-SHA-256", "weir", `pass "word";`),
		kfake.TLS(&tls.Config{Certificates: []tls.Certificate{pair}, ClientAuth: tls.RequireAnyClientCert}))
	joinLines := strings.NewReplacer("\n", " ").Replace
	client := []string{
		"bootstrap.servers=" + f.brokers, "security.protocol=sasl_ssl", "sasl.mechanism=SCRAM-SHA-256", "delivery.timeout.ms=5000",
		`sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required username=weir password = "pass \"word\";" ;`,
		"ssl.truststore.type=PEM", "ssl.truststore.certificates=" + joinLines(certificate),
		"ssl.keystore.certificate.chain=" + joinLines(certificate), "ssl.keystore.key=" + joinLines(key),
	}
	connectWith := func(overrides ...string) error {
		config, _, err := ParseClientProperties(parsePairs(slices.Concat(client, overrides)...), "")
		must.Succeed(t, err)
		return runRoundTrip(t, config, f.topic, "weir")
	}
	const skipHostname = "ssl.endpoint.identification.algorithm="
	must.Succeed(t, connectWith(skipHostname))
	must.FailWith(t, connectWith(), "x509: cannot validate certificate for 127.0.0.1")
	must.FailWith(t, connectWith(skipHostname, "ssl.truststore.certificates="+untrustedCertificate), "x509: ")
}
