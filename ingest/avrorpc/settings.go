package avrorpc

import (
	"net"
	"strconv"
	"time"

	"weir/ingest"
	"weir/ingest/javacompat/keystore"
	"weir/ingest/source/rpcserver"
)

// minFlumeTimeout is the smallest timeout that Flume accepts. A smaller value was
// probably meant as seconds, and is replaced with the default.
const minFlumeTimeout = time.Second

// SinkSettings are the settings of Flume's avro sink.
type SinkSettings struct {
	Hostname string `key:"hostname" required:"" help:"the receiver's host name or address"`
	Port     int    `key:"port" required:"" min:"1" max:"65535" help:"the receiver's port"`
	SinkConfig
	keystore.Client

	_ ingest.Ignored `key:"maxIoWorkers" help:"there is no thread pool"`
}

// Warnings implements ingest.Warner.
func (s *SinkSettings) Warnings() []error {
	warnings := s.Client.Warnings()
	checkTimeout := func(key string, timeout time.Duration) {
		if timeout < minFlumeTimeout {
			warnings = append(warnings, ingest.NewSettingError(key, "it is in milliseconds, and below 1000 the default is used"))
		}
	}
	checkTimeout("connect-timeout", s.ConnectTimeout)
	checkTimeout("request-timeout", s.RequestTimeout)
	return warnings
}

// Open implements ingest.Settings.
func (s *SinkSettings) Open(ingest.Env) (ingest.Sink, error) {
	config, err := s.toConfig(net.JoinHostPort(s.Hostname, strconv.Itoa(s.Port)))
	if err != nil {
		return nil, err
	}
	return NewSink(config)
}

// toConfig returns the configuration of a sink for address. It reads the trust store.
func (s *SinkSettings) toConfig(address string) (SinkConfig, error) {
	config, defaults := s.SinkConfig, ingest.NewDefaultConfig[SinkConfig]()
	if config.ConnectTimeout < minFlumeTimeout {
		config.ConnectTimeout = defaults.ConnectTimeout
	}
	if config.RequestTimeout < minFlumeTimeout {
		config.RequestTimeout = defaults.RequestTimeout
	}
	config.Address = address
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		return SinkConfig{}, err
	}
	config.TLS, err = s.LoadTLSConfig(host)
	return config, err
}

// ParseSinkProperties parses the properties of Flume's RPC client, which are the avro
// sink's, into the configuration of a sink for address, a HOST:PORT. It reads the trust store.
func ParseSinkProperties(properties ingest.Properties, address string) (SinkConfig, error) {
	var clientSettings struct {
		SinkConfig
		keystore.Client
	}
	if err := properties.Decode(&clientSettings); err != nil {
		return SinkConfig{}, err
	}
	settings := SinkSettings{SinkConfig: clientSettings.SinkConfig, Client: clientSettings.Client}
	return settings.toConfig(address)
}

// SourceSettings are the settings of Flume's avro source.
type SourceSettings struct {
	Bind           string        `key:"bind" required:"" help:"the address or host name to listen on"`
	Port           int           `key:"port" required:"" max:"65535" help:"the port to listen on"`
	Compression    Compression   `key:"compression-type" default:"none" oneof:"none deflate" help:"must match the senders' setting"`
	EnableIPFilter bool          `key:"ipFilter" default:"false" help:"whether ipFilterRules apply"`
	IPFilterRules  IPFilterRules `key:"ipFilterRules" help:"a list such as allow:ip:10.*,allow:name:localhost,deny:ip:*; the first matching rule applies, and a peer that matches none is allowed"`
	keystore.Server
	rpcserver.Limits

	_ ingest.Ignored `key:"threads" help:"all connections are served concurrently"`
}

// Check implements ingest.Checker.
func (s *SourceSettings) Check() error {
	if s.EnableIPFilter && len(s.IPFilterRules) == 0 {
		return ingest.NewSettingError("ipFilter", "it needs ipFilterRules")
	}
	return s.Server.Check()
}

// Warnings implements ingest.Warner.
func (s *SourceSettings) Warnings() []error {
	warnings := s.Server.Warnings()
	if !s.EnableIPFilter && len(s.IPFilterRules) > 0 {
		warnings = append(warnings, ingest.NewSettingError("ipFilterRules", "the rules are ignored, and all peers are allowed, unless ipFilter = true"))
	}
	return warnings
}

// Open implements ingest.Settings.
func (s *SourceSettings) Open(env ingest.Env) (ingest.Source, error) {
	tlsConfig, err := s.LoadTLSConfig()
	if err != nil {
		return nil, err
	}
	config := SourceConfig{Host: s.Bind, Port: s.Port, Compression: s.Compression, TLS: tlsConfig, Limits: s.Limits}
	if s.EnableIPFilter {
		config.IPFilterRules = s.IPFilterRules
	}
	return NewSource(config, env)
}
