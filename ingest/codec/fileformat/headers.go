package fileformat

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf16"

	"weir/ingest"
)

// HeaderSorter orders the headers of a batch's events like an initially empty Java HashMap,
// which is the order in which Flume prints them.
type HeaderSorter struct{ batchHeaders, eventHeaders, sortedHeaders []ingest.Header }

// Reset prepares h for the events of b.
func (h *HeaderSorter) Reset(b *ingest.Batch) {
	h.batchHeaders = b.AppendHeaders(h.batchHeaders[:0], &ingest.Event{})
	// Java keeps insertion order within a bucket. A Go map has no order, so sort by key.
	slices.SortFunc(h.batchHeaders, func(a, b ingest.Header) int { return strings.Compare(a.Key, b.Key) })
	h.mergeHeaders(nil)
}

// SortHeaders returns the headers of e merged with those of its batch. They are valid until the next call.
func (h *HeaderSorter) SortHeaders(e *ingest.Event) []ingest.Header {
	if !slices.Equal(e.Headers, h.eventHeaders) {
		h.mergeHeaders(e.Headers)
	}
	return h.sortedHeaders
}

func (h *HeaderSorter) mergeHeaders(eventHeaders []ingest.Header) {
	h.eventHeaders, h.sortedHeaders = append(h.eventHeaders[:0], eventHeaders...), append(h.sortedHeaders[:0], h.batchHeaders...)
	for _, header := range eventHeaders {
		if i := slices.IndexFunc(h.batchHeaders, func(s ingest.Header) bool { return s.Key == header.Key }); i >= 0 {
			h.sortedHeaders[i] = header
		} else {
			h.sortedHeaders = append(h.sortedHeaders, header)
		}
	}
	bucketCount := uint32(16)
	for len(h.sortedHeaders) > int(bucketCount/4*3) {
		bucketCount *= 2
	}
	slices.SortStableFunc(h.sortedHeaders, func(a, b ingest.Header) int {
		return cmp.Compare(computeJavaHash(a.Key)%bucketCount, computeJavaHash(b.Key)%bucketCount)
	})
}

func computeJavaHash(key string) (hash uint32) {
	for _, r := range key {
		if utf16.RuneLen(r) == 2 {
			high, low := utf16.EncodeRune(r)
			hash, r = 31*hash+uint32(high), low
		}
		hash = 31*hash + uint32(r)
	}
	return hash ^ hash>>16
}

// AppendHeaders appends the headers of e to dst as Java prints a map: {a=1, b=2}.
func (h *HeaderSorter) AppendHeaders(dst []byte, e *ingest.Event) []byte {
	dst = append(dst, '{')
	for i, header := range h.SortHeaders(e) {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		dst = append(append(append(dst, header.Key...), '='), header.Value...)
	}
	return append(dst, '}')
}
