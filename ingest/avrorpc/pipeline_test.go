package avrorpc

import (
	"context"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"slices"
	"sync"
	"testing"

	"weir/ingest"
	"weir/ingest/channel/memory"
	"weir/ingest/contracttest"
	"weir/ingest/source/listener"
	"weir/internal/testutil/must"
)

// transactionalSink records its batches only when they are committed.
type transactionalSink struct {
	batchRecorder
	uncommitted []*ingest.Batch
}

func (s *transactionalSink) Write(_ context.Context, b *ingest.Batch) error {
	s.uncommitted = append(s.uncommitted, b)
	return nil
}

func (s *transactionalSink) Commit(ctx context.Context) error {
	defer s.Abort()
	return s.emit(ctx, s.uncommitted...)
}

func (s *transactionalSink) Abort() { s.uncommitted = nil }

// startUnreliableProxy returns the address of a proxy that closes each connection after a
// random number of bytes in either direction.
func startUnreliableProxy(t *testing.T, destination string) string {
	l, err := listener.Open("127.0.0.1", 0, listener.Options{Logger: slog.New(slog.DiscardHandler)})
	must.Succeed(t, err)
	var mu sync.Mutex
	random, ended := rand.New(rand.NewPCG(1, 1)), make(chan error)
	go func() {
		ended <- l.Serve(t.Context(), func(_ context.Context, clientSide net.Conn) error {
			serverSide, err := net.Dial("tcp", destination)
			if err != nil {
				return err
			}
			mu.Lock()
			requestLimitBytes, responseLimitBytes := random.Int64N(60_000), random.Int64N(200)
			mu.Unlock()
			go func() { _, _ = io.CopyN(serverSide, clientSide, requestLimitBytes); serverSide.Close() }()
			_, err = io.CopyN(clientSide, serverSide, responseLimitBytes)
			return err
		})
	}()
	t.Cleanup(func() { must.Succeed(t, <-ended) })
	return listener.GetAddress(l)
}

func TestCommitDeliversEachLineOnceDespiteDisconnects(t *testing.T) {
	env, source, remoteSink := contracttest.NewEnv(t), openSource(t, nil), &transactionalSink{}
	channel, err := ingest.Open(&memory.Settings{}, nil, env)
	must.Succeed(t, err)
	pipeline := &ingest.Pipeline{
		Inputs:   []ingest.Input{{Name: "r", Source: source, Channels: []ingest.Channel{channel}}},
		Outputs:  []ingest.Output{{Name: "k", Channel: channel, Sink: remoteSink}},
		Channels: map[string]ingest.Channel{"c": channel}, Logger: env.Logger,
	}
	ended := make(chan error)
	go func() { ended <- pipeline.Run(t.Context()) }()
	t.Cleanup(func() { must.Succeed(t, <-ended) })

	s, failures := openSink(t, startUnreliableProxy(t, listener.GetAddress(source)), nil), 0
	for n := 0; n < 6000; n += 200 {
		batches := []*ingest.Batch{contracttest.NewEventBatch(n, n+50), contracttest.NewEventBatch(n+50, n+120), contracttest.NewEventBatch(n+120, n+200)}
		for runTransaction(t.Context(), s, batches...) != nil {
			failures++
			if failures > 1000 {
				t.Fatal("got more than 1000 failed transactions")
			}
		}
		assertEqual(t, slices.Sorted(slices.Values(remoteSink.listBodies())), contracttest.MakeBodies(0, n+200))
	}
	if failures == 0 {
		t.Error("got no failed transaction, expected the proxy to close a connection")
	}
}
