package escape

import (
	"bytes"
	"encoding/hex"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/zeebo/xxh3"
)

const (
	// maxNameBytes leaves space for a counter and suffixes within the 255-byte file name limit.
	maxNameBytes = 200
	// maxTotalValueBytes bounds the total of a path's header values, which keeps the path within
	// Linux's 4,096 bytes and HDFS's 1,000 levels.
	maxTotalValueBytes = 1500
	hashLength         = len("~") + 16
	escapedDot         = "%2E"
)

// appendSanitized appends text, percent-encoding the bytes that a file name cannot contain.
// With fromHeader it also encodes a dot after a slash, so that a header cannot create a hidden
// name such as a sidecar's.
func appendSanitized(dst []byte, text string, fromHeader bool) []byte {
	const digits = "0123456789ABCDEF"
	for previous := rune(0); text != ""; {
		r, size := utf8.DecodeRuneInString(text)
		if unicode.IsControl(r) || r == ':' || r == utf8.RuneError && size == 1 || fromHeader && r == '.' && previous == '/' {
			for i := range size {
				dst = append(dst, '%', digits[text[i]>>4], digits[text[i]&15])
			}
		} else {
			dst = append(dst, text[:size]...)
		}
		text, previous = text[size:], r
	}
	return dst
}

// sanitizeSegments removes empty path segments after index start, escapes reserved ones and
// truncates long ones. It checks whole segments, because separate values can concatenate to
// "..".
func sanitizeSegments(path []byte, start int) []byte {
	for start < len(path) {
		segment, _, _ := bytes.Cut(path[start:], []byte("/"))
		end, previousLength := start+len(segment), len(path)
		switch string(segment) {
		case "":
			path = slices.Delete(path, start, start+1)
		case ".", "..", ".snapshot", ".reserved": // HDFS reserves the last two
			path = slices.Replace(path, start, start+1, []byte(escapedDot)...)
		default:
			path = truncateWithHash(path, start, end, maxNameBytes)
		}
		start = end + len(path) - previousLength + 1
	}
	return path
}

// truncateWithHash truncates path[start:end] to maxBytes, ending in a hash so that distinct
// values stay distinct.
func truncateWithHash(path []byte, start, end, maxBytes int) []byte {
	if end-start <= maxBytes {
		return path
	}
	hash := xxh3.Hash128(path[start:end]).Bytes()
	hashOffset := start + maxBytes - hashLength
	for !utf8.RuneStart(path[hashOffset]) {
		hashOffset--
	}
	path[hashOffset] = '~'
	hex.Encode(path[hashOffset+1:], hash[:hashLength/2])
	return slices.Delete(path, hashOffset+hashLength, end)
}
