package network

import (
	"bytes"
	"context"
	"net"
	"net/netip"
	"strings"
	"time"

	"weir/ingest"
)

const (
	lookupTimeout = time.Second
	// maxCachedPeers bounds the cache of the headers that describe the senders of datagrams.
	maxCachedPeers = 4096
)

// SyslogFormat specifies how a syslog source converts a message to an event.
type SyslogFormat struct {
	KeepFields     SyslogFieldSet `key:"keepFields" default:"none" help:"the fields that remain in the body: all, none, or any of priority, version, timestamp and hostname"`
	IPHeader       string         `key:"clientIPHeader" help:"the header for the sender's IP address"`
	HostnameHeader string         `key:"clientHostnameHeader" help:"the header for the sender's host name, from a reverse DNS lookup"`
}

func (f *SyslogFormat) buildPeerHeaders(peer netip.Addr) (headers []ingest.Header) {
	if f.IPHeader != "" && peer.IsValid() {
		headers = append(headers, ingest.Header{Key: f.IPHeader, Value: peer.String()})
	}
	if f.HostnameHeader != "" && peer.IsValid() {
		ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
		defer cancel()
		names, _ := net.DefaultResolver.LookupAddr(ctx, peer.String()) // the address is the fallback
		headers = append(headers, ingest.Header{Key: f.HostnameHeader, Value: strings.TrimSuffix(append(names, peer.String())[0], ".")})
	}
	return headers
}

// SyslogUDPConfig configures a source that receives one syslog message per datagram.
type SyslogUDPConfig struct {
	// Address is HOST:PORT, :PORT for all interfaces, or unix:PATH for a Unix datagram socket.
	Address string
	SyslogFormat
}

// NewSyslogUDP binds config.Address and returns the source, which is also an io.Closer.
func NewSyslogUDP(config SyslogUDPConfig, env ingest.Env) (ingest.Source, error) {
	decoder := syslogDecoder{keepFields: config.KeepFields, defaultZone: time.Local}
	headersByPeer := map[netip.Addr][]ingest.Header{}
	return openDatagramSource(config.Address, env, func(events []ingest.Event, datagram []byte, peer netip.AddrPort) []ingest.Event {
		datagram = bytes.TrimRight(datagram, "\n")
		if len(datagram) == 0 {
			return events
		}
		headers, isCached := headersByPeer[peer.Addr()]
		if !isCached {
			if len(headersByPeer) == maxCachedPeers {
				clear(headersByPeer)
			}
			headers = config.buildPeerHeaders(peer.Addr())
			headersByPeer[peer.Addr()] = headers
		}
		return append(events, decoder.decodeMessage(datagram, false, headers))
	})
}

// SyslogUDPSettings holds the settings of Flume's syslogudp source.
type SyslogUDPSettings struct {
	Host string `key:"host" help:"the address to listen on, or unix:PATH for a Unix socket; by default all addresses"`
	Port int    `key:"port" default:"-1" min:"-1" max:"65535" help:"the port to listen on; required unless host is a Unix socket"`
	SyslogFormat
}

// Check implements ingest.Checker.
func (s *SyslogUDPSettings) Check() error {
	if s.Port < 0 && !strings.HasPrefix(s.Host, unixPrefix) {
		return ingest.NewSettingError("port", "it is not set (the port to listen on)")
	}
	return nil
}

// Open implements ingest.Settings.
func (s *SyslogUDPSettings) Open(env ingest.Env) (ingest.Source, error) {
	return NewSyslogUDP(SyslogUDPConfig{Address: joinDatagramAddress(s.Host, s.Port), SyslogFormat: s.SyslogFormat}, env)
}
