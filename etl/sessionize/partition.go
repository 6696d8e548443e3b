package sessionize

import (
	"cmp"
	"math/bits"
	"slices"
	"unsafe"

	"weir/internal/spill"
)

// The requests of one partition are processed at a time, which bounds memory. Those of a site
// and day are in consecutive partitions, so that its evidence stays in the CPU cache.
const (
	partitionsPerSiteDay = 128
	partitionCount       = 8 * partitionsPerSiteDay
)

// record is a Request, or a struct that starts with one.
type record interface{ Request | PageRequest }

// getRequest is not a method, since a call through a type parameter would not be inlined.
func getRequest[T record](r *T) *Request { return (*Request)(unsafe.Pointer(r)) }

var _ [0]struct{} = [unsafe.Offsetof(PageRequest{}.Request)]struct{}{} // This asserts it at compile time.

// partitionedBatch is a batch of records, ordered by the partition of their visitor.
type partitionedBatch[T any] struct {
	records spill.Slice[T]
	offsets []int32 // the index at which each partition starts, and the number of records
}

// sorter holds the memory for sorting records by their visitor.
type sorter[T record] struct {
	input, sorted           []T
	buckets, order, offsets []int32
}

// sortByBucket is a stable counting sort. It fills order with the indexes of the records in
// ascending order of s.buckets, and offsets with the index into order at which each bucket starts.
func (s *sorter[T]) sortByBucket(bucketCount int) {
	offsets, order := resizeSlice(s.offsets, bucketCount+1), resizeSlice(s.order, len(s.buckets))
	clear(offsets)
	for _, bucket := range s.buckets {
		offsets[bucket]++
	}
	for i := 1; i < len(offsets); i++ {
		offsets[i] += offsets[i-1]
	}
	for i, bucket := range slices.Backward(s.buckets) {
		offsets[bucket]--
		order[offsets[bucket]] = int32(i)
	}
	s.offsets, s.order = offsets, order
}

// permuteRecords returns records in s.order. They are valid until the next call.
func (s *sorter[T]) permuteRecords(records []T) []T {
	s.sorted = resizeSlice(s.sorted, len(records))
	for i, index := range s.order {
		s.sorted[i] = records[index]
	}
	return s.sorted
}

func resizeSlice[T any](slice []T, length int) []T { return slices.Grow(slice[:0], length)[:length] }

// saveBatch partitions records, and copies them to store.
func (s *sorter[T]) saveBatch(store *spill.Store, records []T) (partitionedBatch[T], error) {
	s.buckets = resizeSlice(s.buckets, len(records))
	for i := range records {
		request := getRequest(&records[i])
		s.buckets[i] = int32((uint64(request.SiteDay)*partitionsPerSiteDay + request.Visitor%partitionsPerSiteDay) % partitionCount)
	}
	s.sortByBucket(partitionCount)
	saved, err := spill.Save(store, s.permuteRecords(records))
	return partitionedBatch[T]{saved, slices.Clone(s.offsets)}, err
}

// readPartition fills s.input with the records of one partition of batches.
func (s *sorter[T]) readPartition(batches []partitionedBatch[T], partition int) (err error) {
	s.input = s.input[:0]
	for _, batch := range batches {
		if s.input, err = batch.records.AppendRange(s.input, int(batch.offsets[partition]), int(batch.offsets[partition+1])); err != nil {
			return err
		}
	}
	return nil
}

// sortInput returns s.input in order of visitor, site and day, and time, and then in that of
// breakTie. The result is valid until the next call.
func (s *sorter[T]) sortInput(breakTie func(a, b *T) int) []T {
	records := s.input
	compare := func(i, j int32) int {
		switch a, b := getRequest(&records[i]), getRequest(&records[j]); {
		case a.Visitor != b.Visitor || a.SiteDay != b.SiteDay:
			return compareVisitors(a, b)
		case a.Millis != b.Millis:
			return cmp.Compare(a.Millis, b.Millis)
		}
		return breakTie(&records[i], &records[j])
	}
	// Most buckets then have one visitor, whose records are nearly in order.
	bitCount := bits.Len(uint(len(records)))
	s.buckets = resizeSlice(s.buckets, len(records))
	for i := range records {
		s.buckets[i] = int32(getRequest(&records[i]).Visitor >> (64 - bitCount))
	}
	s.sortByBucket(1 << bitCount)
	for bucket, start := range s.offsets[:len(s.offsets)-1] {
		if end := s.offsets[bucket+1]; end-start > 1 {
			slices.SortFunc(s.order[start:end], compare)
		}
	}
	return s.permuteRecords(records)
}
