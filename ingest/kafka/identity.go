package kafka

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"unicode/utf8"

	"weir/ingest"
	"weir/internal/position"
)

// identityHeader is the record header that identifies a record's event. Its value is
//
//	1 OFFSET BEFORE AFTER LINE STREAM FILE LOG
//
// Every record has the complete header, because a consumer may start at any record.
const (
	identityHeader  = "weir"
	identityVersion = "1 "
)

// A header that exceeds these limits is invalid.
const (
	maxDigits      = 18
	maxRangeExtent = 1 << 40 // of BEFORE and AFTER
	maxStreamBytes = 1 << 10
	maxOriginBytes = 16 << 10 // of the escaped STREAM, FILE and LOG fields
)

// MaxLogBytes is the largest length of a batch's Log that leaves space for the other header fields.
const MaxLogBytes = maxOriginBytes * 3 / 4

// eventLocation is the location of an event in its stream.
type eventLocation struct {
	offset      int64
	streamRange position.Range // the range that the event covers, including dropped lines
	lineNumber  int64          // 0 if unknown
}

// encodeOrigin returns the STREAM, FILE and LOG fields of the header, which all events of b share.
func encodeOrigin(b *ingest.Batch) []byte {
	origin := append(appendEscaped(nil, string(b.Stream)), ' ')
	if fullOrigin := appendEscaped(append(appendEscaped(origin, b.File), ' '), b.Log); len(fullOrigin) <= maxOriginBytes {
		return fullOrigin
	}
	return append(origin, ' ') // Omit FILE and LOG to preserve the identity.
}

func appendEscaped(buffer []byte, field string) []byte {
	for _, c := range []byte(field) {
		if c <= ' ' || c > '~' || c == '%' {
			buffer = fmt.Appendf(buffer, "%%%02X", c)
		} else {
			buffer = append(buffer, c)
		}
	}
	return buffer
}

// parseOrigin returns an empty batch with the stream, file and log in origin, or nil if origin is invalid.
func parseOrigin(origin []byte) *ingest.Batch {
	fields := strings.SplitN(string(origin), " ", 4)
	if len(fields) != 3 {
		return nil
	}
	for i, field := range fields {
		unescaped, err := url.PathUnescape(field)
		if err != nil {
			return nil
		}
		fields[i] = unescaped
	}
	if stream := fields[0]; stream == "" || len(stream) > maxStreamBytes || !utf8.ValidString(stream) {
		return nil
	}
	return &ingest.Batch{Stream: position.Stream(fields[0]), File: fields[1], Log: fields[2]}
}

func appendIdentity(buffer []byte, location eventLocation, origin []byte) []byte {
	buffer = append(buffer, identityVersion...)
	for _, n := range [...]int64{location.offset, min(location.offset-location.streamRange.Start, maxRangeExtent), min(location.streamRange.End-location.offset, maxRangeExtent), location.lineNumber} {
		buffer = append(strconv.AppendInt(buffer, n, 10), ' ')
	}
	return append(buffer, origin...)
}

// parseIdentity parses a header's value. It returns origin unparsed, so that the caller can cache the result of parseOrigin.
func parseIdentity(value []byte) (location eventLocation, origin []byte, ok bool) {
	value, ok = bytes.CutPrefix(value, []byte(identityVersion))
	if !ok {
		return location, nil, false
	}
	var numbers [4]int64
	for i := range numbers {
		digitCount := 0
		for ; digitCount < min(len(value), maxDigits) && value[digitCount]-'0' <= 9; digitCount++ {
			numbers[i] = 10*numbers[i] + int64(value[digitCount]-'0')
		}
		if digitCount == 0 || digitCount == len(value) || value[digitCount] != ' ' {
			return location, nil, false
		}
		value = value[digitCount+1:]
	}
	offset, before, after, line := numbers[0], numbers[1], numbers[2], numbers[3]
	ok = before <= min(offset, maxRangeExtent) && after > 0 && after <= maxRangeExtent && len(value) <= maxOriginBytes
	return eventLocation{offset, position.Range{Start: offset - before, End: offset + after}, line}, value, ok
}

// formatForeignStream returns the stream of a partition's foreign records, which are those
// without a valid identity header. Before Kafka 2.8, topicID is zero and the name is used.
func formatForeignStream(topic string, topicID [16]byte, partition int32) position.Stream {
	if topicID != [16]byte{} {
		topic = base64.RawURLEncoding.EncodeToString(topicID[:]) // as Kafka's tools print it
	}
	return position.Stream(fmt.Sprintf("kafka/%s.%d", topic, partition))
}
