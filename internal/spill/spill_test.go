package spill

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"

	"weir/internal/testutil/must"
)

// record has padding, and 16 bytes in all.
type record struct {
	number int64
	flag   uint8
}

func generateRecords(firstNumber, count int) []record {
	records := make([]record, count)
	for i := range records {
		records[i] = record{int64(firstNumber + i), uint8(i)}
	}
	return records
}

func TestSlicesRoundTripInMemoryAndOnDisk(t *testing.T) {
	directory := t.TempDir()
	store := NewStore(directory, 10*16)
	defer store.Close()
	for i, test := range []struct {
		length   int
		isOnDisk bool
	}{{6, false}, {5, true}, {4, false}, {1, true}, {0, false}, {9, true}} {
		input := generateRecords(100*i, test.length)
		expected, saved := slices.Clone(input), must.Get(Save(store, input))
		clear(input) // The caller may reuse its slice.
		if isOnDisk := saved.file != nil; isOnDisk != test.isOnDisk {
			t.Errorf("slice %d: got isOnDisk=%t, expected %+v", i, isOnDisk, test)
		}
		for start := range test.length + 1 {
			for end := start; end <= test.length; end++ {
				prefix := generateRecords(-2, 2)
				if actual := must.Get(saved.AppendRange(prefix, start, end)); !slices.Equal(actual, slices.Concat(prefix, expected[start:end])) {
					t.Fatalf("slice %d, range [%d, %d): got %v", i, start, end, actual)
				}
			}
		}
	}
	if entries := must.Get(os.ReadDir(directory)); len(entries) > 0 {
		t.Errorf("a killed process would leave %v", entries)
	}
}

func TestConcurrentSavesDoNotOverlap(t *testing.T) {
	store := NewStore(t.TempDir(), 4096)
	defer store.Close()
	saved := make([]Slice[record], 64)
	var tasks sync.WaitGroup
	for i := range saved {
		tasks.Go(func() { saved[i] = must.Get(Save(store, generateRecords(1000*i, i))) })
	}
	tasks.Wait()
	for i, slice := range saved {
		if actual := must.Get(slice.Load(generateRecords(-8, 8))); !slices.Equal(actual, generateRecords(1000*i, i)) {
			t.Errorf("slice %d: got %v", i, actual)
		}
	}
}

func TestDirectoryIsNeededOnlyBeyondBudget(t *testing.T) {
	store := NewStore(filepath.Join(t.TempDir(), "missing"), 16)
	must.Get(Save(store, generateRecords(0, 1)))
	if _, err := Save(store, generateRecords(0, 1)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, expected fs.ErrNotExist", err)
	}
	must.Succeed(t, store.Close())
}

func TestCloseReleasesFile(t *testing.T) {
	store := NewStore(t.TempDir(), 0)
	saved := must.Get(Save(store, generateRecords(0, 3)))
	must.Succeed(t, store.Close())
	if _, err := saved.AppendRange(nil, 0, 3); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("got %v, expected fs.ErrClosed", err)
	}
}
