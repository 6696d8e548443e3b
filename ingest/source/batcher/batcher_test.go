package batcher

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"weir/ingest"
	"weir/internal/position"
)

func TestLineReaderSplitsLines(t *testing.T) {
	longest := strings.Repeat("x", position.MaxLineBytes)
	for name, c := range map[string]struct {
		lines          LineReader
		text, expected string // expected has a | after each line, and a ! for each rejection
	}{
		"LF":           {LineReader{}, "a\r\n\nb\rc\nlast", "a\r||b\rc|last|"},
		"CR":           {LineReader{SplitAtCR: true}, "a\r\n\nb\rc\r\r\nlast\r", "a||b|c||last|"},
		"limit":        {LineReader{}, "a\n" + longest + "\n" + longest + "x\nb\n" + longest + longest + longest, "a|" + longest + "|!b|!"},
		"higher limit": {LineReader{MaxLineBytes: 2 * position.MaxLineBytes}, longest + "x\n", longest + "x|"},
		"counted":      {LineReader{OctetCounting: true}, "6 <1>a\nb<2>c\n12 monkeys\n4 <3>d9 <4>", "<1>a\nb|<2>c|12 monkeys|<3>d|<4>|"},
		"large count":  {LineReader{OctetCounting: true}, fmt.Sprint(len(longest)+2, " <\n", longest, "4 <1>a"), "!<1>a|"},
	} {
		for _, wrapReader := range []func(io.Reader) io.Reader{iotest.DataErrReader, iotest.HalfReader, iotest.OneByteReader} {
			lines := c.lines
			lines.Input = wrapReader(strings.NewReader(c.text))
			var got strings.Builder
			for err := error(nil); err == nil; {
				var events []ingest.Event
				var rejected bool
				events, rejected, err = lines.Next()
				for _, e := range events {
					got.WriteString(string(e.Body) + "|")
				}
				if rejected {
					got.WriteString("!")
				}
			}
			if got.String() != c.expected {
				t.Errorf("%s: got %d bytes %.40q, expected %d", name, got.Len(), &got, len(c.expected))
			}
		}
	}
}

func TestBatcherAccumulatesWhileEmitBlocksAndFlushesAtShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(10*eventOverheadBytes, slog.New(slog.DiscardHandler))
		ctx, stop := context.WithCancel(t.Context())
		var sizes []int
		err := b.RunProducer(ctx, func(_ context.Context, batches ...*ingest.Batch) error {
			sizes = append(sizes, batches[0].Len())
			time.Sleep(time.Second)
			return nil
		}, func(context.Context) error {
			for range 14 {
				b.TryAdd(ingest.Event{})
				synctest.Wait()
			}
			_, err := b.Add(ingest.Event{}, ingest.Event{})
			stop()
			return err
		})
		_, _, errorMessage := b.Backlog()
		if err != nil || !slices.Equal(sizes, []int{1, 10, 2}) || b.DroppedCount() != 3 || !strings.Contains(errorMessage, "3 in total") {
			t.Fatal(err, sizes, b.DroppedCount(), errorMessage)
		}
	})
}

func TestBatcherReportsEmitFailureToProducers(t *testing.T) {
	b, failure := New(1, slog.New(slog.DiscardHandler)), errors.New("broken")
	err := b.RunProducer(t.Context(), func(context.Context, ...*ingest.Batch) error { return failure }, func(ctx context.Context) error {
		ack, _ := b.Add(ingest.Event{})
		waitErr := ack.Wait()
		_, addErr := b.Add(ingest.Event{})
		if !errors.Is(waitErr, ErrStopped) || !errors.Is(addErr, ErrStopped) || ctx.Err() == nil {
			t.Error(waitErr, addErr, ctx.Err())
		}
		return nil
	})
	if !errors.Is(err, failure) || b.DroppedCount() != 2 {
		t.Fatal(err, b.DroppedCount())
	}
}
