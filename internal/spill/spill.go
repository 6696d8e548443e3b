// Package spill stores slices in memory up to a budget, and in a temporary file beyond it.
package spill

import (
	"os"
	"slices"
	"sync"
	"unsafe"
)

// Store holds the slices of one job. It is safe for concurrent use.
type Store struct {
	directory string

	mutex           sync.Mutex
	freeMemoryBytes int
	file            *os.File // unlinked; nil until the budget is exceeded
	fileSize        int64
}

// NewStore returns a store that holds up to memoryBytes in memory, and the rest in directory.
func NewStore(directory string, memoryBytes int) *Store {
	return &Store{directory: directory, freeMemoryBytes: memoryBytes}
}

// Close deletes the temporary file.
func (s *Store) Close() error {
	if s.file == nil {
		return nil
	}
	return s.file.Close()
}

// reserve allocates size bytes. file is nil if they are allocated in memory.
func (s *Store) reserve(size int) (file *os.File, offset int64, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if size <= s.freeMemoryBytes {
		s.freeMemoryBytes -= size
		return nil, 0, nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp(s.directory, "spill-"); err != nil {
			return nil, 0, err
		}
		err = os.Remove(s.file.Name())
	}
	s.fileSize += int64(size)
	return s.file, s.fileSize - int64(size), err
}

// Slice is an immutable slice in a Store. T must contain no pointers.
type Slice[T any] struct {
	length int
	values []T
	file   *os.File
	offset int64
}

// Save copies values into s.
func Save[T any](s *Store, values []T) (Slice[T], error) {
	data := castToBytes(values)
	file, offset, err := s.reserve(len(data))
	if err != nil || file == nil {
		return Slice[T]{length: len(values), values: slices.Clone(values)}, err
	}
	_, err = file.WriteAt(data, offset)
	return Slice[T]{length: len(values), file: file, offset: offset}, err
}

// Load returns all elements, in the memory of buffer if that is large enough.
func (s Slice[T]) Load(buffer []T) ([]T, error) { return s.AppendRange(buffer[:0], 0, s.length) }

// AppendRange appends the elements from index start up to end to dst.
func (s Slice[T]) AppendRange(dst []T, start, end int) ([]T, error) {
	if start == end {
		return dst, nil
	}
	if s.file == nil {
		return append(dst, s.values[start:end]...), nil
	}
	extended := slices.Grow(dst, end-start)[:len(dst)+end-start]
	_, err := s.file.ReadAt(castToBytes(extended[len(dst):]), s.offset+int64(start)*int64(unsafe.Sizeof(*new(T))))
	return extended, err
}

func castToBytes[T any](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(*new(T))))
}
