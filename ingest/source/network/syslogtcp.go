package network

import (
	"bytes"
	"crypto/tls"
	"errors"
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/transform"

	"weir/ingest"
	"weir/ingest/javacompat/charset"
	"weir/ingest/javacompat/keystore"
	"weir/ingest/source/batcher"
	"weir/ingest/source/listener"
)

// SyslogStreamOptions holds the options that apply to all ports of a syslog TCP source.
type SyslogStreamOptions struct {
	Host          string `key:"host" help:"the address to listen on; by default all addresses"`
	MaxEventBytes int    `key:"eventSize" min:"1" help:"split a message into events of this many bytes; a message over 1 MiB is rejected unless this is larger, and one over 4 MiB always"`
	SyslogFormat
	listener.Limit
}

// SyslogPort is one port of a syslog TCP source.
type SyslogPort struct {
	Number int
	// Charset is the senders' character set. The zero value is UTF-8.
	Charset charset.Charset
}

// SyslogTCPConfig configures a source that receives syslog messages over TCP. A message
// is newline-terminated or length-prefixed (RFC 6587).
type SyslogTCPConfig struct {
	Ports []SyslogPort
	// PortHeader, if set, is the header for the local port that received the message.
	PortHeader string
	// MultiportDialect selects the parsing rules of Flume's multiport source.
	MultiportDialect bool
	// TLS is nil for plaintext.
	TLS *tls.Config
	SyslogStreamOptions
}

// NewSyslogTCP binds config.Ports and returns the source, which is also an io.Closer.
func NewSyslogTCP(config SyslogTCPConfig, env ingest.Env) (ingest.Source, error) {
	if len(config.Ports) == 0 {
		return nil, errors.New("a syslog TCP source needs at least one port")
	}
	var ports []tcpPort
	for _, port := range config.Ports {
		ports = append(ports, tcpPort{port.Number, func(output *batcher.Batcher, conn net.Conn) error {
			return config.handleConnection(output, conn, port.Charset)
		}})
	}
	return openTCPSource(config.Host, ports, listener.Options{TLS: config.TLS, MaxConnections: config.MaxConnections, Logger: env.Logger})
}

func (c *SyslogTCPConfig) handleConnection(output *batcher.Batcher, conn net.Conn, encoding charset.Charset) error {
	lines := batcher.LineReader{Input: conn, OctetCounting: true, MaxLineBytes: c.MaxEventBytes}
	decoder := syslogDecoder{keepFields: c.KeepFields, defaultZone: time.Local, multiport: c.MultiportDialect}
	headers := c.buildPeerHeaders(listener.GetPeerAddress(conn))
	if c.PortHeader != "" {
		headers = append(headers, ingest.Header{Key: c.PortHeader, Value: strconv.Itoa(conn.LocalAddr().(*net.TCPAddr).Port)})
	}
	for {
		messages, rejected, readErr := lines.Next()
		events := make([]ingest.Event, 0, len(messages))
		for _, message := range messages {
			remaining := bytes.TrimSuffix(message.Body, []byte("\n")) // a length-prefixed message may have one
			if !encoding.IsUTF8() {
				remaining, _, _ = transform.Bytes(encoding.Decoder(), remaining) // invalid input is replaced, never an error
			}
			for c.MaxEventBytes > 0 && len(remaining) > c.MaxEventBytes {
				events = append(events, decoder.decodeMessage(remaining[:c.MaxEventBytes], true, headers))
				remaining = remaining[c.MaxEventBytes:]
			}
			if len(remaining) > 0 {
				events = append(events, decoder.decodeMessage(remaining, false, headers))
			}
		}
		if rejected {
			output.RecordDrop(1, batcher.ReasonLineTooLong)
		}
		enqueueErr := enqueueEvents(output, events, false)
		if err := errors.Join(enqueueErr, readErr); err != nil {
			return err
		}
	}
}

// SyslogTCPSettings holds the settings of Flume's syslogtcp source.
type SyslogTCPSettings struct {
	Port int `key:"port" required:"" max:"65535" help:"the port to listen on"`
	SyslogStreamOptions
	keystore.Server
}

// Open implements ingest.Settings.
func (s *SyslogTCPSettings) Open(env ingest.Env) (ingest.Source, error) {
	tlsConfig, err := s.LoadTLSConfig()
	if err != nil {
		return nil, err
	}
	return NewSyslogTCP(SyslogTCPConfig{Ports: []SyslogPort{{Number: s.Port}}, TLS: tlsConfig, SyslogStreamOptions: s.SyslogStreamOptions}, env)
}

// MultiportSyslogSettings holds the settings of Flume's multiport_syslogtcp source.
type MultiportSyslogSettings struct {
	Ports      []string          `key:"ports" required:"" help:"the ports to listen on"`
	PortHeader string            `key:"portHeader" help:"the header for the port that received the message"`
	Charset    charset.Charset   `key:"charset.default" default:"UTF-8" help:"the senders' character set; with UTF-8 the bytes are not converted"`
	Charsets   ingest.Properties `key:"charset.port." help:"the character set of one port"`
	SyslogStreamOptions
	keystore.Server

	_ ingest.Ignored `key:"batchSize readBufferSize numProcessors" help:"a batch contains the events received so far, and each connection is read concurrently"`

	parsedPorts []SyslogPort
}

// Check implements ingest.Checker.
func (s *MultiportSyslogSettings) Check() error {
	s.parsedPorts = nil
	for _, value := range s.Ports {
		number, err := strconv.ParseUint(value, 10, 16)
		if err != nil {
			return ingest.NewSettingError("ports", "%q is not a port: list numbers up to 65535, separated by spaces", value)
		}
		s.parsedPorts = append(s.parsedPorts, SyslogPort{int(number), s.Charset})
	}
	for _, portKey := range slices.Sorted(maps.Keys(s.Charsets)) {
		var portCharset charset.Charset
		if err := portCharset.UnmarshalText([]byte(strings.TrimSpace(s.Charsets[portKey]))); err != nil {
			return ingest.NewSettingError("charset.port."+portKey, "%w", err)
		}
		for i, port := range s.parsedPorts {
			if strconv.Itoa(port.Number) == portKey {
				s.parsedPorts[i].Charset = portCharset
			}
		}
	}
	return s.Server.Check()
}

// Open implements ingest.Settings.
func (s *MultiportSyslogSettings) Open(env ingest.Env) (ingest.Source, error) {
	tlsConfig, err := s.LoadTLSConfig()
	if err != nil {
		return nil, err
	}
	return NewSyslogTCP(SyslogTCPConfig{
		Ports: s.parsedPorts, PortHeader: s.PortHeader, MultiportDialect: true, TLS: tlsConfig, SyslogStreamOptions: s.SyslogStreamOptions,
	}, env)
}
