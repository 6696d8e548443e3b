package thrift

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/apache/thrift/lib/go/thrift"

	"weir/ingest"
	"weir/ingest/contracttest"
	"weir/ingest/javacompat/keystore/keystoretest"
	"weir/ingest/source/listener"
	"weir/internal/testutil/must"
)

func openSource(t *testing.T, p ingest.Properties) ingest.Source {
	p["bind"], p["port"] = "127.0.0.1", "0"
	source, err := ingest.Open(&Settings{}, p, contracttest.NewEnv(t))
	must.Succeed(t, err)
	return source
}

func newProtocol(transport thrift.TTransport, compact bool) thrift.TProtocol {
	if compact {
		return thrift.NewTCompactProtocolConf(transport, nil)
	}
	return thrift.NewTBinaryProtocolConf(transport, nil)
}

// writeCall encodes a call as generated code does. The body "none" omits the body field.
// The transport buffers in memory, so only Flush can fail.
func writeCall(ctx context.Context, p thrift.TProtocol, method string, bodies ...string) error {
	_ = p.WriteMessageBegin(ctx, method, thrift.CALL, 7)
	_ = p.WriteStructBegin(ctx, "args")
	if method == "appendBatch" {
		_ = p.WriteFieldBegin(ctx, "events", thrift.LIST, 1)
		_ = p.WriteListBegin(ctx, thrift.STRUCT, len(bodies))
	} else {
		_ = p.WriteFieldBegin(ctx, "event", thrift.STRUCT, 1)
	}
	for _, body := range bodies {
		_ = p.WriteStructBegin(ctx, "event")
		_ = p.WriteFieldBegin(ctx, "headers", thrift.MAP, 1)
		_ = p.WriteMapBegin(ctx, thrift.STRING, thrift.STRING, 1)
		_ = p.WriteString(ctx, "size")
		_ = p.WriteString(ctx, fmt.Sprint(len(body)))
		if body != "none" {
			_ = p.WriteFieldBegin(ctx, "body", thrift.STRING, 2)
			_ = p.WriteString(ctx, body)
		}
		_ = p.WriteFieldBegin(ctx, "unknown", thrift.BOOL, 9)
		_ = p.WriteBool(ctx, true)
		_ = p.WriteFieldStop(ctx)
		_ = p.WriteStructEnd(ctx)
	}
	_ = p.WriteFieldStop(ctx)
	_ = p.WriteStructEnd(ctx)
	return p.Flush(ctx)
}

func newClient(c net.Conn, compact bool) thrift.TProtocol {
	return newProtocol(thrift.NewTFramedTransportConf(thrift.NewStreamTransportRW(c), nil), compact)
}

// callMethod sends a call, and returns nil if the reply's status is OK.
func callMethod(ctx context.Context, p thrift.TProtocol, method string, bodies ...string) error {
	if err := writeCall(ctx, p, method, bodies...); err != nil {
		return err
	}
	name, wireType, sequence, err := p.ReadMessageBegin(ctx)
	if err != nil || name != method || sequence != 7 {
		return fmt.Errorf("got a reply to method %q, sequence %d: %w", name, sequence, err)
	}
	if wireType == thrift.EXCEPTION {
		exception := thrift.NewTApplicationException(0, "")
		if err := exception.Read(ctx, p); err != nil {
			return err
		}
		return exception
	}
	_, _ = p.ReadStructBegin(ctx)
	_, _, id, _ := p.ReadFieldBegin(ctx)
	status, _ := p.ReadI32(ctx)
	_, nextFieldType, _, err := p.ReadFieldBegin(ctx)
	if err != nil || id != 0 || status != statusOK || nextFieldType != thrift.STOP {
		return errors.Join(fmt.Errorf("status %d", status), err)
	}
	return p.ReadStructEnd(ctx)
}

func TestSourceSatisfiesContract(t *testing.T) {
	contracttest.RunSourceTests(t, func(t *testing.T) contracttest.SourceFixture {
		var source ingest.Source
		return contracttest.SourceFixture{
			Open: func() ingest.Source { source = openSource(t, ingest.Properties{}); return source },
			Send: func(bodies []string) error {
				c, err := net.Dial("tcp", listener.GetAddress(source))
				if err != nil {
					return err
				}
				defer c.Close()
				return callMethod(t.Context(), newClient(c, true), "appendBatch", bodies...)
			},
		}
	})
}

// startSource returns the running source's address and its events. Emit fails for the body
// "fail".
func startSource(t *testing.T, p ingest.Properties) (address string, events chan string) {
	source, events, runResult := openSource(t, p), make(chan string, 100), make(chan error)
	go func() {
		runResult <- source.Run(t.Context(), func(_ context.Context, batches ...*ingest.Batch) error {
			for e := range batches[0].All() {
				if string(e.Body) == "fail" {
					return context.Canceled
				}
				events <- fmt.Sprint(e.Headers, string(e.Body))
			}
			return nil
		})
	}()
	t.Cleanup(func() { must.Succeed(t, <-runResult) })
	return listener.GetAddress(source), events
}

func TestSourceRepliesToEachCall(t *testing.T) {
	for _, protocol := range []string{"compact", "binary"} {
		address, events := startSource(t, ingest.Properties{"protocol": protocol, "ssl": "true", "keystore": keystoretest.WriteSelfSignedStore(t)})
		c, err := tls.Dial("tcp", address, &tls.Config{InsecureSkipVerify: true})
		must.Succeed(t, err)
		p := newClient(c, protocol == "compact")
		for _, c := range []struct {
			method, fault string
			bodies        []string
		}{
			{"append", "", []string{"a\n\x00\xff"}},
			{"prepend", "there is no method", []string{"b"}},
			{"appendBatch", "lack their headers or body", []string{"c", "none"}},
			{"appendBatch", "", nil},
			{"appendBatch", "", []string{"", "d"}},
			{"append", "status 1", []string{"fail"}},
		} {
			err := callMethod(t.Context(), p, c.method, c.bodies...)
			if (err == nil) != (c.fault == "") || err != nil && !strings.Contains(err.Error(), c.fault) {
				t.Errorf("%s %s%q: got %v, expected %q", protocol, c.method, c.bodies, err, c.fault)
			}
		}
		c.Close()
		got, expected := []string{<-events, <-events, <-events}, []string{"[{size 4}]a\n\x00\xff", "[{size 0}]", "[{size 1}]d"}
		if !slices.Equal(got, expected) || len(events) > 0 {
			t.Errorf("%s: got %q and %d more", protocol, got, len(events))
		}
	}
}

func TestSourceClosesNonThriftConnectionImmediately(t *testing.T) {
	address, _ := startSource(t, ingest.Properties{"maxFrameSize": "1024"})
	for _, payload := range []string{"GET / HTTP/1.1\r\n", "\x00\x00\x04\x01\x82", "\x00\x00\x00\x40\x80\x01"} {
		c, err := net.Dial("tcp", address)
		must.Succeed(t, err)
		_, err = io.WriteString(c, payload)
		must.Succeed(t, err)
		must.Succeed(t, c.SetDeadline(time.Now().Add(30*time.Second)))
		n, err := c.Read(make([]byte, 1))
		if n > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("%q: got %d, %v", payload, n, err)
		}
		c.Close()
	}
}

func TestSettingsRejectKerberos(t *testing.T) {
	err := ingest.Properties{"bind": "localhost", "port": "1", "kerberos": "true"}.Decode(&Settings{})
	if settingErr, ok := errors.AsType[*ingest.SettingError](err); !ok || settingErr.Key != "kerberos" {
		t.Errorf("got %v", err)
	}
}

func FuzzReadCall(f *testing.F) {
	encodeMessage := func(t testing.TB, compact bool) []byte {
		buffer := thrift.NewTMemoryBuffer()
		must.Succeed(t, writeCall(t.Context(), newProtocol(buffer, compact), "appendBatch", "one", "two"))
		return buffer.Bytes()
	}
	f.Add(true, encodeMessage(f, true))
	f.Add(false, encodeMessage(f, false))
	f.Fuzz(func(t *testing.T, compact bool, data []byte) {
		decoder, reserveItems := newCodec(compact), func(int) error { return nil }
		if c, err := decoder.readCall(t.Context(), data, reserveItems); err == nil {
			newCodec(compact).appendReply(t.Context(), nil, c, statusOK)
		}
		// The fuzzed message must leave no state in the codec.
		c, err := decoder.readCall(t.Context(), encodeMessage(t, compact), reserveItems)
		if err != nil || c.exception != nil || len(c.events) != 2 || len(c.events[0].Headers) != 1 {
			t.Fatalf("got %v, %v", c, err)
		}
	})
}
