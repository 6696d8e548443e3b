package network

import (
	"bytes"
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"time"
	"unicode/utf8"

	"weir/ingest"
	"weir/ingest/javacompat/charset"
	"weir/ingest/source/batcher"
	"weir/ingest/source/listener"
	"weir/internal/position"
)

// replyTimeout bounds the write of a reply to a client that does not read. After a timeout,
// that client gets no further replies.
const replyTimeout = 5 * time.Second

// NetcatConfig configures a source that receives lines over TCP.
type NetcatConfig struct {
	Host          string          `key:"bind" required:"" help:"the address to listen on"`
	Port          int             `key:"port" required:"" max:"65535" help:"the port to listen on"`
	MaxLineLength int             `key:"max-line-length" min:"1" help:"reject a line with more characters, including its newline, or over 4 MiB; if unset, reject a line over 1 MiB"`
	Ack           bool            `key:"ack-every-event" default:"true" help:"reply OK once a line is in the channel"`
	Encoding      charset.Charset `key:"encoding" default:"utf-8" help:"the clients' character set; with UTF-8 the bytes are not converted"`
	listener.Limit
}

// NewNetcat binds the port and returns the source, which is also an io.Closer.
func NewNetcat(config NetcatConfig, env ingest.Env) (ingest.Source, error) {
	if config.MaxLineLength < 0 {
		return nil, fmt.Errorf("the maximum line length %d is negative", config.MaxLineLength)
	}
	return openTCPSource(config.Host, []tcpPort{{config.Port, config.handleConnection}}, listener.Options{MaxConnections: config.MaxConnections, Logger: env.Logger})
}

// NetcatSettings holds the settings of Flume's netcat source.
type NetcatSettings struct{ NetcatConfig }

// Open implements ingest.Settings.
func (s *NetcatSettings) Open(env ingest.Env) (ingest.Source, error) {
	return NewNetcat(s.NetcatConfig, env)
}

func (config *NetcatConfig) handleConnection(output *batcher.Batcher, conn net.Conn) error {
	lines := batcher.LineReader{Input: config.Encoding.NewDecodingReader(conn), MaxLineBytes: utf8.UTFMax * min(config.MaxLineLength, ingest.MaxBatchBytes)}
	tooLongReply := fmt.Sprintf("FAILED: Event exceeds the maximum length (%d chars, including newline)\n", cmp.Or(config.MaxLineLength, position.MaxLineBytes))
	var replies []byte
	rejectLine := func() {
		output.RecordDrop(1, batcher.ReasonLineTooLong)
		replies = append(replies, tooLongReply...)
	}
	for canReply := true; ; replies = replies[:0] {
		events, rejected, readErr := lines.Next()
		accepted := events[:0]
		for _, e := range events {
			if config.MaxLineLength > 0 && len(e.Body) >= config.MaxLineLength && utf8.RuneCount(e.Body) >= config.MaxLineLength {
				rejectLine()
				continue
			}
			accepted = append(accepted, e)
			if config.Ack {
				replies = append(replies, "OK\n"...)
			}
		}
		if rejected {
			rejectLine()
		}
		if err := enqueueEvents(output, accepted, config.Ack && canReply); err != nil {
			writeReplies(conn, []byte("FAILED: "+err.Error()+"\n"))
			return err
		}
		// A client that has disconnected may have sent lines that are still unread.
		if canReply {
			canReply = writeReplies(conn, replies)
		}
		if readErr != nil {
			return readErr
		}
	}
}

// enqueueEvents adds events, if any, to output. With waitForEmit it blocks until they are
// emitted.
func enqueueEvents(output *batcher.Batcher, events []ingest.Event, waitForEmit bool) error {
	if len(events) == 0 {
		return nil
	}
	ack, err := output.Add(events...)
	if err != nil || !waitForEmit {
		return err
	}
	return ack.Wait()
}

func writeReplies(c net.Conn, replies []byte) (sent bool) {
	if len(replies) == 0 {
		return true
	}
	_ = c.SetWriteDeadline(time.Now().Add(replyTimeout)) // if this fails, so does the write
	_, err := c.Write(replies)
	return err == nil
}

// NetcatUDPSettings holds the settings of Flume's netcatudp source.
type NetcatUDPSettings struct {
	Bind       string `key:"bind" help:"the address to listen on; by default all addresses"`
	Port       int    `key:"port" required:"" max:"65535" help:"the port to listen on"`
	PeerHeader string `key:"remoteAddress" old:"remoteAddressHeader" help:"the header for the sender's address, as /ADDRESS:PORT"`
}

// Open implements ingest.Settings.
func (s *NetcatUDPSettings) Open(env ingest.Env) (ingest.Source, error) {
	return NewNetcatUDP(NetcatUDPConfig{Address: joinDatagramAddress(s.Bind, s.Port), PeerHeader: s.PeerHeader}, env)
}

// NetcatUDPConfig configures a source that receives lines in datagrams.
type NetcatUDPConfig struct {
	// Address is HOST:PORT, :PORT for all interfaces, or unix:PATH for a Unix datagram socket.
	Address string
	// PeerHeader, if set, is the header for the sender's address, as /ADDRESS:PORT.
	PeerHeader string
}

// NewNetcatUDP binds config.Address and returns the source, which is also an io.Closer.
func NewNetcatUDP(config NetcatUDPConfig, env ingest.Env) (ingest.Source, error) {
	return openDatagramSource(config.Address, env, func(events []ingest.Event, datagram []byte, peer netip.AddrPort) []ingest.Event {
		for line := range bytes.Lines(datagram) {
			line = bytes.TrimSuffix(line, []byte("\n"))
			e := ingest.Event{Body: slices.Clip(line)}
			if config.PeerHeader != "" {
				e.SetHeader(config.PeerHeader, "/"+peer.String())
			}
			events = append(events, e)
		}
		return events
	})
}
