// Package recordlog stores checksummed records in append-only files, and
// distinguishes a record torn by a crash from corruption of a complete one.
//
// A frame is the payload's length, the payload's CRC-32C and the CRC-32C of
// those eight bytes, each four bytes little-endian, and then the payload.
package recordlog

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"weir/internal/durable"
)

const headerSize = 12

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// ErrCorrupt means that the bytes at an offset are not a complete, valid frame.
var ErrCorrupt = errors.New("checksum mismatch")

// ComputeFrameSize returns the length of the frame for a payload of payloadBytes.
func ComputeFrameSize(payloadBytes int) int64 { return headerSize + int64(payloadBytes) }

// WriteFrame writes one frame to w, whose payload is the concatenation of buffers.
func WriteFrame(w io.Writer, buffers ...[]byte) (size int64, err error) {
	var length int
	var checksum uint32
	for _, buffer := range buffers {
		length += len(buffer)
		checksum = crc32.Update(checksum, castagnoli, buffer)
	}
	header := binary.LittleEndian.AppendUint32(nil, uint32(length))
	header = binary.LittleEndian.AppendUint32(header, checksum)
	header = binary.LittleEndian.AppendUint32(header, crc32.Checksum(header, castagnoli))
	for _, buffer := range slices.Insert(buffers, 0, header) {
		if _, err := w.Write(buffer); err != nil {
			return 0, err
		}
	}
	return ComputeFrameSize(length), nil
}

// AppendFrame writes a frame at endOffset, the end of f, and syncs f if sync is true. On failure
// it truncates f to endOffset, so that a later frame never follows a partial one.
func AppendFrame(f durable.File, endOffset int64, sync bool, buffers ...[]byte) (size int64, err error) {
	size, err = WriteFrame(io.NewOffsetWriter(f, endOffset), buffers...)
	if err == nil && sync {
		err = f.Sync()
	}
	if err != nil {
		truncateErr := f.Truncate(endOffset)
		return 0, errors.Join(err, truncateErr)
	}
	return size, nil
}

// ReadFrame returns the payload of the frame at offset, in buf if it fits. It
// returns io.EOF if the file ends at offset.
func ReadFrame(r io.ReaderAt, offset int64, buf []byte) ([]byte, error) {
	var header [headerSize]byte
	if n, err := r.ReadAt(header[:], offset); n < headerSize {
		if n == 0 {
			return nil, err
		}
		return nil, convertReadError(err)
	}
	length, checksum, ok := parseHeader(header[:])
	if !ok {
		return nil, ErrCorrupt
	}
	payload := slices.Grow(buf[:0], length)[:length]
	if n, err := r.ReadAt(payload, offset+headerSize); n < length {
		return nil, convertReadError(err)
	}
	if crc32.Checksum(payload, castagnoli) != checksum {
		return nil, ErrCorrupt
	}
	return payload, nil
}

func convertReadError(err error) error {
	if errors.Is(err, io.EOF) {
		return ErrCorrupt
	}
	return err
}

func parseHeader(b []byte) (length int, checksum uint32, ok bool) {
	le := binary.LittleEndian
	return int(le.Uint32(b)), le.Uint32(b[4:]), le.Uint32(b[8:]) == crc32.Checksum(b[:8], castagnoli)
}

// RecoverFrames calls visit for each frame of f from offset on, and returns the offset after
// the last. It truncates a torn last frame. Corruption followed by a valid frame is an
// error, since truncating there would lose acknowledged records.
func RecoverFrames(f durable.File, offset int64, visit func(payload []byte) error) (endOffset int64, err error) {
	var payload []byte
	for {
		payload, err = ReadFrame(f, offset, payload)
		switch {
		case errors.Is(err, io.EOF):
			return offset, nil
		case errors.Is(err, ErrCorrupt):
			return offset, truncateTornTail(f, offset)
		case err == nil:
			err = visit(payload)
		}
		if err != nil {
			return offset, err
		}
		offset += ComputeFrameSize(len(payload))
	}
}

// truncateTornTail truncates f at offset, unless a valid frame header follows the invalid frame there.
func truncateTornTail(f durable.File, offset int64) error {
	tail, err := io.ReadAll(io.NewSectionReader(f, offset, 1<<62))
	if err != nil {
		return err
	}
	searchOffset := 1
	if len(tail) >= headerSize {
		// Log text could contain a valid header, so skip the payload if its length is known.
		if length, _, ok := parseHeader(tail); ok {
			searchOffset = headerSize + length
		}
	}
	for ; searchOffset+headerSize <= len(tail); searchOffset++ {
		if _, _, ok := parseHeader(tail[searchOffset:]); ok {
			return fmt.Errorf("%s is corrupt at byte %d: %w", f.Name(), offset, ErrCorrupt)
		}
	}
	return f.Truncate(offset)
}
