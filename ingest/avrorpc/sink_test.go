package avrorpc

import (
	"context"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"weir/ingest"
	"weir/ingest/contracttest"
	"weir/ingest/javacompat/keystore/keystoretest"
	"weir/ingest/source/listener"
	"weir/internal/testutil/must"
)

func TestSinkContract(t *testing.T) {
	t.Run("to weir", func(t *testing.T) {
		contracttest.RunSinkTests(t, func(t *testing.T) contracttest.SinkFixture {
			var in batchRecorder
			address := runSource(t, nil, in.emit)
			return contracttest.SinkFixture{Open: func() ingest.Sink { return openSink(t, address, nil) }, GetDeliveredBodies: in.listBodies}
		})
	})
	t.Run("to Flume", func(t *testing.T) {
		contracttest.RunSinkTests(t, func(t *testing.T) contracttest.SinkFixture {
			var in batchRecorder
			address := startFakeFlume(t, in.acceptCall)
			return contracttest.SinkFixture{Open: func() ingest.Sink { return openSink(t, address, nil) }, GetDeliveredBodies: in.listBodies}
		})
	})
}

func (in *batchRecorder) acceptCall(call *ingest.Batch) int64 {
	_ = in.emit(context.Background(), call)
	return statusOK
}

// newMixedBatches returns a text batch, and a batch of events with unusual bodies and per-event headers.
func newMixedBatches() []*ingest.Batch {
	unusual := contracttest.NewEventBatch(250, 400)
	unusual.Events[0].Body, unusual.Events[1].Body = []byte("two\nlines\r\n\x00\xff"), nil
	unusual.Events[2].Headers = []ingest.Header{{Key: "timestamp", Value: "its own"}, {Key: "站点", Value: ""}}
	return []*ingest.Batch{contracttest.NewTextBatch(0, 250), unusual}
}

func TestSinkToSourcePreservesIdentity(t *testing.T) {
	store := keystoretest.WriteSelfSignedStore(t)
	secure := properties{"ssl": "true", "keystore": store, "truststore": store}
	for name, p := range map[string]properties{
		"plain":              nil,
		"deflate":            {"compression-type": "deflate"},
		"deflate at level 0": {"compression-type": "deflate", "compression-level": "0"},
		"TLS":                secure,
		"deflate, then TLS":  extendProperties(secure, "compression-type", "deflate"),
		"TLS, then deflate":  extendProperties(secure, "compression-type", "deflate"),
		"small frames":       {"maxFrameSize": "6000"},
		"no buffer memory":   {"maxBufferedBytes": "0"},
	} {
		t.Run(name, func(t *testing.T) {
			var in batchRecorder
			s := openSink(t, runSource(t, p, in.emit), p)
			outside := name == "TLS, then deflate"
			s.(*sink).zlibOutside = outside
			must.Succeed(t, runTransaction(t.Context(), s, newMixedBatches()...))
			assertEqual(t, formatEvents(true, in.listBatches()...), formatEvents(true, newMixedBatches()...))
			ranges := ingest.DeliveredRanges{}
			for _, b := range in.listBatches() {
				ranges.Add(b)
				if !b.Replayable {
					t.Error("a batch is not replayable")
				}
			}
			if len(ranges["origin/text"]) != 1 || ranges["origin/text"][0] != newMixedBatches()[0].Range || s.(*sink).zlibOutside != outside {
				t.Errorf("got %v, with zlib outside: %v", ranges, s.(*sink).zlibOutside)
			}
		})
	}
}

func TestSinkReportsConfigurationMismatch(t *testing.T) {
	store := keystoretest.WriteSelfSignedStore(t)
	both := properties{"ssl": "true", "keystore": store, "compression-type": "deflate"}
	for _, c := range []struct {
		source, sink properties
		expected     string
	}{
		{properties{"compression-type": "deflate"}, nil, "compression-type match"},
		{nil, properties{"compression-type": "deflate"}, "compression-type match"},
		{properties{"ssl": "true", "keystore": store}, nil, "ssl and"},
		{nil, properties{"ssl": "true"}, "ssl and"},
		{both, extendProperties(both, "truststore", keystoretest.WriteSelfSignedStore(t)), "unknown authority"},
		{properties{"maxFrameSize": "1024"}, nil, "the receiver's maxFrameSize is 1024"},
	} {
		must.FailWith(t, runTransaction(t.Context(), openSink(t, runSource(t, c.source, new(batchRecorder).emit), c.sink), contracttest.NewTextBatch(7, 8)), c.expected)
	}
}

func TestSinkWaitsForBusyWeirSource(t *testing.T) {
	t.Parallel()
	var in batchRecorder
	busyUntil := time.Now().Add(2500 * time.Millisecond)
	address := runSource(t, properties{"maxBufferedBytes": "0"}, func(ctx context.Context, batches ...*ingest.Batch) error {
		time.Sleep(time.Until(busyUntil))
		return in.emit(ctx, batches...)
	})
	// The second sink connects after the first has used all the buffer memory.
	p, second := properties{"request-timeout": "1000", "connect-timeout": "1000"}, make(chan error)
	secondSink := openSink(t, address, p)
	time.AfterFunc(200*time.Millisecond, func() { second <- runTransaction(t.Context(), secondSink, contracttest.NewTextBatch(100, 200)) })
	must.Succeed(t, runTransaction(t.Context(), openSink(t, address, p), contracttest.NewTextBatch(0, 100)))
	must.Succeed(t, <-second)
	assertEqual(t, slices.Sorted(slices.Values(in.listBodies())), contracttest.MakeBodies(0, 200))
}

func TestSourceDropsRetriedBatch(t *testing.T) {
	t.Parallel()
	var in batchRecorder
	unblock := make(chan struct{})
	s := openSink(t, runSource(t, nil, func(ctx context.Context, batches ...*ingest.Batch) error {
		<-unblock // A memory channel blocks like this until its sink commits the batch.
		return in.emit(ctx, batches...)
	}), properties{"request-timeout": "1000"})
	s.(ingest.FailFastSink).EnableFailFast()
	must.FailWith(t, runTransaction(t.Context(), s, contracttest.NewTextBatch(0, 100)), "request-timeout")
	time.AfterFunc(100*time.Millisecond, func() { close(unblock) })
	must.Succeed(t, runTransaction(t.Context(), s, contracttest.NewTextBatch(0, 40)))
	must.Succeed(t, runTransaction(t.Context(), s, contracttest.NewTextBatch(40, 150)))
	assertEqual(t, in.listBodies(), contracttest.MakeBodies(0, 150))

	// A committed range that is deliberately resent is delivered again.
	must.Succeed(t, runTransaction(t.Context(), s, contracttest.NewTextBatch(0, 1)))
	assertEqual(t, in.listBodies(), append(contracttest.MakeBodies(0, 150), contracttest.MakeBodies(0, 1)...))
}

func TestSinkSkipsBatchesAcknowledgedByStoppedSource(t *testing.T) {
	var in batchRecorder
	first, ended := openSource(t, nil), make(chan error)
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		ended <- first.Run(ctx, func(ctx context.Context, batches ...*ingest.Batch) error {
			stop()
			return in.emit(ctx, batches...)
		})
	}()
	s := openSink(t, listener.GetAddress(first), nil)
	must.Succeed(t, s.Write(t.Context(), contracttest.NewTextBatch(0, 100)))
	must.Succeed(t, <-ended)
	<-s.(*sink).conn.failed
	s.Abort()
	s.(*sink).config.Address = runSource(t, nil, in.emit)
	must.Succeed(t, runTransaction(t.Context(), s, contracttest.NewTextBatch(0, 150)))
	assertEqual(t, in.listBodies(), contracttest.MakeBodies(0, 150))
}

func TestSinkFitsCallsToFlumeTransactionCapacity(t *testing.T) {
	for _, c := range []struct {
		batchSize string
		capacity  int
		expected  []int
	}{
		{"", 100, []int{100, 100, 100, 100}},
		{"1000", 100, []int{400, 200, 100, 100, 100, 100}},
		{"", 60, []int{100, 50, 50, 50, 50, 50, 50, 50, 50}},
	} {
		var in batchRecorder
		calls := make(chan int, 100)
		s := openSink(t, startFakeFlume(t, func(call *ingest.Batch) int64 {
			calls <- call.Len()
			if call.Len() > c.capacity {
				return statusFailed
			}
			return in.acceptCall(call)
		}), properties{"batch-size": c.batchSize})
		s.(*sink).callSizer.growthDelay = time.Hour
		must.Succeed(t, runTransaction(t.Context(), s, newMixedBatches()...))
		assertEqual(t, formatEvents(false, in.listBatches()...), formatEvents(false, newMixedBatches()...))
		var got []int
		for range len(calls) {
			got = append(got, <-calls)
		}
		if !slices.Equal(got, c.expected) {
			t.Errorf("got calls of %v, expected %v", got, c.expected)
		}
	}
}

func TestCallSizerGrowsAfterCapacityIncreases(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newCallSizer(1000)
		simulateHour := func(capacity int) (failures int) {
			for range 3600 {
				time.Sleep(time.Second)
				if s.currentEvents > capacity {
					s.recordFailure(s.currentEvents, 0)
					failures++
				} else {
					s.recordSuccess(s.currentEvents)
				}
			}
			return failures
		}
		failures := simulateHour(100)
		if failures > 20 || s.currentEvents != 100 {
			t.Errorf("got %d failures and a size of %d, expected at most 20 and 100", failures, s.currentEvents)
		}
		simulateHour(1000)
		if s.currentEvents != 1000 {
			t.Errorf("got a size of %d, expected 1000", s.currentEvents)
		}
		if s.recordFailure(1000, 3*time.Second) || s.recordFailure(1, 0) {
			t.Error("got an immediate retry for a full channel, expected none")
		}
	})
}

func TestSinkSkipsEventsAcknowledgedByFlume(t *testing.T) {
	var in batchRecorder
	var calls atomic.Int64
	s := openSink(t, startFakeFlume(t, func(call *ingest.Batch) int64 {
		if calls.Add(1) == 4 {
			return -1
		}
		return in.acceptCall(call)
	}), nil)
	must.FailWith(t, runTransaction(t.Context(), s, newMixedBatches()...), "closed the connection")
	for _, b := range newMixedBatches() { // The transactions are shorter than the aborted one.
		must.Succeed(t, runTransaction(t.Context(), s, b))
	}
	assertEqual(t, formatEvents(false, in.listBatches()...), formatEvents(false, newMixedBatches()...))
}

func TestSinkTimesOutOnUnresponsiveReceiver(t *testing.T) {
	t.Parallel()
	unresponsiveListener, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	defer unresponsiveListener.Close()
	must.FailWith(t, runTransaction(t.Context(), openSink(t, unresponsiveListener.Addr().String(), properties{"connect-timeout": "1000"}), newMixedBatches()...), "connect-timeout")

	blockedAddress := startFakeFlume(t, func(*ingest.Batch) int64 { <-t.Context().Done(); return -1 })
	must.FailWith(t, runTransaction(t.Context(), openSink(t, blockedAddress, properties{"request-timeout": "1000"}), newMixedBatches()...), "request-timeout")

	for _, address := range []string{unresponsiveListener.Addr().String(), blockedAddress} {
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(50*time.Millisecond, cancel)
		if err := runTransaction(ctx, openSink(t, address, nil), newMixedBatches()...); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, expected context.Canceled", err)
		}
	}
}

func TestSinkTimesOutWithoutHeartbeat(t *testing.T) {
	t.Parallel()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	defer l.Close()
	go func() {
		if c, err := l.Accept(); err == nil {
			defer c.Close()
			_, _ = c.Write(encodeFrame(1, appendHandshakeResponse(metaFrameSize, "1000000")))
			_, _ = io.Copy(io.Discard, c)
		}
	}()
	must.FailWith(t, runTransaction(t.Context(), openSink(t, l.Addr().String(), properties{"request-timeout": "1000"}), newMixedBatches()...), "request-timeout")
}

func TestSinkReconnectsAfterIntervalOrDisconnect(t *testing.T) {
	var in batchRecorder
	s := openSink(t, runSource(t, nil, in.emit), properties{"reset-connection-interval": "60"})
	sendLine := func(n int) *clientConn {
		must.Succeed(t, runTransaction(t.Context(), s, contracttest.NewTextBatch(n, n+1)))
		return s.(*sink).conn
	}
	first := sendLine(0)
	reused := sendLine(1)
	first.openTime = first.openTime.Add(-time.Hour)
	renewed := sendLine(2)
	renewed.tcpConn.Close()
	<-renewed.failed
	if sendLine(3) == renewed || renewed == first || reused != first {
		t.Error("expected a new connection only after the interval and after a disconnect")
	}
	assertEqual(t, in.listBodies(), contracttest.MakeBodies(0, 4))
}

func TestSendLinesDeliversEachLineAndReportsFailures(t *testing.T) {
	var in batchRecorder
	s, headers := openSink(t, startFakeFlume(t, in.acceptCall), nil), map[string]string{"k": "v"}
	must.Succeed(t, SendLines(t.Context(), s, iotest.OneByteReader(strings.NewReader("a\r\n\nlast")), headers))
	assertEqual(t, formatEvents(false, in.listBatches()...), []string{`[{"k" "v"}] "a"`, `[{"k" "v"}] ""`, `[{"k" "v"}] "last"`})

	must.FailWith(t, SendLines(t.Context(), s, strings.NewReader("a\n"+strings.Repeat("x", ingest.MaxBatchBytes+1)), nil), "line 2 is longer")
	full := openSink(t, startFakeFlume(t, func(*ingest.Batch) int64 { return statusFailed }), nil)
	must.FailWith(t, SendLines(t.Context(), full, strings.NewReader("a\nb\n"), nil), "line 1 and later lines")
}

func TestParseSinkPropertiesReturnsTypedConfig(t *testing.T) {
	config, err := ParseSinkProperties(properties{"compression-type": "deflate", "connect-timeout": "5", "request-timeout": "3000"}, "collector:4141")
	must.Succeed(t, err)
	expected := ingest.NewDefaultConfig[SinkConfig]()
	expected.Address, expected.Compression, expected.RequestTimeout = "collector:4141", CompressionDeflate, 3*time.Second
	if config != expected {
		t.Errorf("got %+v, expected %+v", config, expected)
	}
	config.Address = "collector:0"
	_, err = NewSink(config)
	must.FailWith(t, err, "invalid receiver address")
}
