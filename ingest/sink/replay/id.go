// Package replay lets a sink write a redelivered event with the same key and time as in the
// first attempt, so that a keyed store contains it once.
package replay

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"

	"weir/internal/position"
)

// IDPrefix generates the event IDs of one stream. The IDs of different streams are uniformly
// distributed, and those of one stream sort by offset.
type IDPrefix [10]byte

// NewIDPrefix returns the IDPrefix of stream.
func NewIDPrefix(stream position.Stream) IDPrefix {
	digest := sha256.Sum256([]byte(stream))
	return IDPrefix(digest[:])
}

// AppendID appends the ID of the event at offset: 20 hex digits, a hyphen and 16 hex digits.
func (prefix IDPrefix) AppendID(dst []byte, offset int64) []byte {
	var offsetBytes [8]byte
	binary.BigEndian.PutUint64(offsetBytes[:], uint64(offset))
	return hex.AppendEncode(append(hex.AppendEncode(dst, prefix[:]), '-'), offsetBytes[:])
}
