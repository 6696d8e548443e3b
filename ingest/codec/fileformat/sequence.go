package fileformat

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"io"
	"math/bits"

	"weir/ingest"
	"weir/ingest/codec/escape"
)

const (
	sequenceMagic = "SEQ\x06"
	keyClass      = "org.apache.hadoop.io.LongWritable"
	bytesClass    = "org.apache.hadoop.io.BytesWritable"
	textClass     = "org.apache.hadoop.io.Text"
	keyBytes      = 8

	// syncEscape replaces a record's length to indicate that the sync marker follows.
	syncEscape      = 0xffffffff
	syncMarkerBytes = 16
	// syncIntervalBytes and blockBytes are Hadoop's defaults. A job can split a file only at a sync point.
	syncIntervalBytes = 100 << 10
	blockBytes        = 1_000_000
)

// sequenceWriter writes plain records or, with a codec, compressed blocks of them.
type sequenceWriter struct {
	dst            io.Writer
	hasTextValues  bool
	codec          Codec
	syncPoint      []byte
	bytesSinceSync int

	// The buffers of the current block.
	keys, valueLengths, values []byte
}

func newSequenceWriter(dst io.Writer, valueClass string, codec Codec) (*sequenceWriter, error) {
	class, known := map[string]string{Writable: bytesClass, Text: textClass}[valueClass]
	if !known {
		return nil, fmt.Errorf("a SequenceFile's values are Writable or Text, not %q", valueClass)
	}
	if codec == Lzop { // lzop is a file container, and cannot compress blocks within a file
		codec = LZO
	}
	header := appendText(appendText([]byte(sequenceMagic), keyClass), class)
	if codec == "" {
		header = append(header, 0, 0)
	} else {
		header = appendText(append(header, 1, 1), codecs[codec].javaClasses[0])
	}
	marker := make([]byte, syncMarkerBytes)
	rand.Read(marker)
	_, err := dst.Write(append(append(header, 0, 0, 0, 0), marker...)) // no metadata
	syncPoint := append(binary.BigEndian.AppendUint32(nil, syncEscape), marker...)
	return &sequenceWriter{dst: dst, hasTextValues: valueClass == Text, codec: codec, syncPoint: syncPoint}, err
}

func (w *sequenceWriter) writeBatch(b *ingest.Batch) error {
	batchMillis := escape.GetEventTime(b, &ingest.Event{})
	getKey := func(e *ingest.Event) uint64 {
		if len(e.Headers) == 0 {
			return uint64(batchMillis)
		}
		return uint64(escape.GetEventTime(b, e))
	}
	if w.codec == "" {
		return writeBuffered(w.dst, func(out *bufio.Writer) {
			for e := range b.All() {
				_, _ = out.Write(w.appendRecord(out.AvailableBuffer(), getKey(&e), e.Body))
			}
		})
	}
	for e := range b.All() {
		valueStart := len(w.values)
		w.keys, w.values = binary.BigEndian.AppendUint64(w.keys, getKey(&e)), w.appendValue(w.values, e.Body)
		w.valueLengths = appendVint(w.valueLengths, len(w.values)-valueStart)
		if len(w.keys)+len(w.values) >= blockBytes {
			if err := w.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *sequenceWriter) appendRecord(dst []byte, key uint64, body []byte) []byte {
	if w.bytesSinceSync >= syncIntervalBytes {
		dst, w.bytesSinceSync = append(dst, w.syncPoint...), 0
	}
	start := len(dst)
	dst = w.appendValue(binary.BigEndian.AppendUint64(append(dst, 0, 0, 0, 0, 0, 0, 0, keyBytes), key), body)
	binary.BigEndian.PutUint32(dst[start:], uint32(len(dst)-start-8))
	w.bytesSinceSync += len(dst) - start
	return dst
}

func (w *sequenceWriter) appendValue(dst, body []byte) []byte {
	if w.hasTextValues {
		return appendText(dst, body)
	}
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(body))), body...)
}

func (w *sequenceWriter) flush() error {
	recordCount := len(w.keys) / keyBytes
	if recordCount == 0 {
		return nil
	}
	block := appendVint(bytes.Clone(w.syncPoint), recordCount)
	var compressedData bytes.Buffer
	for _, section := range [][]byte{bytes.Repeat([]byte{keyBytes}, recordCount), w.keys, w.valueLengths, w.values} {
		compressedData.Reset()
		if err := compressBytes(codecs[w.codec].compressors, &compressedData, section); err != nil {
			return err
		}
		block = appendText(block, compressedData.Bytes())
	}
	w.keys, w.valueLengths, w.values = w.keys[:0], w.valueLengths[:0], w.values[:0]
	_, err := w.dst.Write(block)
	return err
}

func appendText[T string | []byte](dst []byte, text T) []byte {
	return append(appendVint(dst, len(text)), text...)
}

// appendVint appends n to dst as a Hadoop VInt: one byte up to 127, and otherwise the
// byte 0x90-size followed by size big-endian bytes.
func appendVint(dst []byte, n int) []byte {
	if n < 0x80 {
		return append(dst, byte(n))
	}
	size := (bits.Len(uint(n)) + 7) / 8
	dst = append(dst, byte(0x90-size))
	for size--; size >= 0; size-- {
		dst = append(dst, byte(n>>(8*size)))
	}
	return dst
}
