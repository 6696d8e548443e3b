package avrorpc

import (
	"context"
	"fmt"

	"weir/ingest"
	"weir/ingest/source/rpcserver"
)

// maxInFlightBytes limits the size of unacknowledged calls. With several batches in flight,
// the network and the disks at both ends work concurrently.
const maxInFlightBytes = 3*ingest.MaxBatchBytes + 1<<20

// weirSender sends whole batches in pipelined calls.
type weirSender struct {
	conn          *clientConn
	progress      *deliveryProgress
	inFlight      []inFlightCall // oldest first
	inFlightBytes int
}

type inFlightCall struct {
	streamRange
	sizeBytes int
}

func (w *weirSender) addBatch(ctx context.Context, b *ingest.Batch) error {
	request := append(appendRequest(nil, messageWeir), 0)
	if w.progress.isRetry(b) {
		request[len(request)-1] = 1
	}
	buffers, size := ingest.Encode(b)
	size += len(request)
	if size > w.conn.peerMaxFrameBytes || countItems(b) > rpcserver.MaxItems {
		return w.addHalves(ctx, b, size)
	}
	for len(w.inFlight) == rpcserver.MaxPipelinedCalls || len(w.inFlight) > 0 && (w.inFlightBytes+size > maxInFlightBytes || len(w.conn.responses) > 0) {
		if err := w.waitForOldestCall(ctx); err != nil {
			return err
		}
	}
	w.inFlight, w.inFlightBytes = append(w.inFlight, inFlightCall{streamRange{b.Stream, b.Range}, size}), w.inFlightBytes+size
	return w.conn.sendRequest(ctx, append([][]byte{request}, buffers...)...)
}

func (w *weirSender) addHalves(ctx context.Context, b *ingest.Batch, size int) error {
	eventCount := b.Len()
	if eventCount <= 1 {
		return fmt.Errorf("an event needs %d bytes, but the receiver's maxFrameSize is %d; raise that limit", size, w.conn.peerMaxFrameBytes)
	}
	for half := range b.SplitIntoChunks((eventCount + 1) / 2) {
		if err := w.addBatch(ctx, half); err != nil {
			return err
		}
	}
	return nil
}

func countItems(b *ingest.Batch) int {
	items := len(b.Events)
	for i := range b.Events {
		items += len(b.Events[i].Headers)
	}
	return items
}

// waitForOldestCall waits for the response to the oldest call in flight, and returns its status.
func (w *weirSender) waitForOldestCall(ctx context.Context) error {
	response, err := w.conn.waitForResponse(ctx)
	if err != nil {
		return err
	}
	w.completeOldestCall(response)
	return response
}

func (w *weirSender) completeOldestCall(response error) {
	oldest := w.inFlight[0]
	if response == nil {
		w.progress.markAcknowledged(oldest.streamRange)
	}
	w.inFlight, w.inFlightBytes = w.inFlight[1:], w.inFlightBytes-oldest.sizeBytes
}

// drainResponses processes the responses that arrived before the connection was closed.
func (w *weirSender) drainResponses() {
	for response := range w.conn.responses {
		if len(w.inFlight) > 0 {
			w.completeOldestCall(response)
		}
	}
}

func (w *weirSender) flush(ctx context.Context) error {
	for len(w.inFlight) > 0 {
		if err := w.waitForOldestCall(ctx); err != nil {
			return err
		}
	}
	return nil
}
