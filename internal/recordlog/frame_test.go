package recordlog

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"weir/internal/durable"
)

var payloads = []string{"first", "", "the third and last"}

func encodeFrames(payloads ...string) []byte {
	var content bytes.Buffer
	for _, payload := range payloads {
		_, _ = WriteFrame(&content, []byte(payload[:len(payload)/2]), []byte(payload[len(payload)/2:])) // cannot fail for a bytes.Buffer
	}
	return content.Bytes()
}

func createFile(t *testing.T, content []byte) durable.File {
	t.Helper()
	f, err := durable.OpenFile(filepath.Join(t.TempDir(), "frames"), os.O_RDWR|os.O_CREATE)
	if err == nil {
		t.Cleanup(func() { f.Close() })
		_, err = f.Write(content)
	}
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// assertRecovered checks that Recover visits the expected payloads, and truncates f after them.
func assertRecovered(t *testing.T, f durable.File, expected []string) {
	t.Helper()
	var got []string
	endOffset, err := RecoverFrames(f, 0, func(payload []byte) error {
		got = append(got, string(payload))
		return nil
	})
	fileContent, _ := os.ReadFile(f.Name())
	if err != nil || !slices.Equal(got, expected) || endOffset != int64(len(fileContent)) || !bytes.Equal(fileContent, encodeFrames(expected...)) {
		t.Fatalf("got payloads %q ending at %d of %d bytes and error %v, expected %q", got, endOffset, len(fileContent), err, expected)
	}
}

func TestFrameFormatIsStable(t *testing.T) {
	// E3069283 is the published check value of CRC-32C.
	if got := encodeFrames("123456789"); string(got[:8]) != "\x09\x00\x00\x00\x83\x92\x06\xe3" || int64(len(got)) != ComputeFrameSize(9) {
		t.Fatalf("got frame %q, expected the length and the check value first", got)
	}
}

func TestReadFrameValidatesOffset(t *testing.T) {
	content := bytes.NewReader(encodeFrames(payloads...))
	var offset int64
	for _, expected := range payloads {
		if got, err := ReadFrame(content, offset, make([]byte, 6)); string(got) != expected || err != nil {
			t.Fatalf("offset %d: got %q and error %v, expected %q", offset, got, err, expected)
		}
		if _, err := ReadFrame(content, offset+1, nil); !errors.Is(err, ErrCorrupt) {
			t.Fatalf("offset %d: got %v, expected a checksum mismatch", offset+1, err)
		}
		offset += ComputeFrameSize(len(expected))
	}
	if _, err := ReadFrame(content, offset, nil); !errors.Is(err, io.EOF) {
		t.Fatal(err)
	}
}

func TestRecoverTruncatesTornTailAtEveryLength(t *testing.T) {
	content := encodeFrames(payloads...)
	for length := range content {
		completeCount := 0
		for len(encodeFrames(payloads[:completeCount+1]...)) <= length {
			completeCount++
		}
		assertRecovered(t, createFile(t, content[:length]), payloads[:completeCount])
		if padded := slices.Concat(content[:length], make([]byte, 100)); !bytes.HasPrefix(padded, encodeFrames(payloads[:completeCount+1]...)) {
			assertRecovered(t, createFile(t, padded), payloads[:completeCount])
		}
	}
}

func TestRecoverIgnoresFrameInsideTornPayload(t *testing.T) {
	content := encodeFrames("first", string(encodeFrames("inner"))+" and more")
	assertRecovered(t, createFile(t, content[:len(content)-1]), []string{"first"})
}

func TestRecoverRejectsCorruptionBeforeLastFrame(t *testing.T) {
	for offset := range encodeFrames(payloads...) {
		content := encodeFrames(payloads...)
		content[offset] ^= 0x10
		f := createFile(t, content)
		if offset >= len(encodeFrames(payloads[:2]...)) {
			assertRecovered(t, f, payloads[:2])
			continue
		}
		_, err := RecoverFrames(f, 0, func([]byte) error { return nil })
		if fileContent, _ := os.ReadFile(f.Name()); !errors.Is(err, ErrCorrupt) || !bytes.Equal(fileContent, content) {
			t.Fatalf("corrupt byte %d: got error %v and %d bytes, expected a checksum mismatch and %d bytes", offset, err, len(fileContent), len(content))
		}
	}
}

func TestAppendTruncatesAfterFailure(t *testing.T) {
	for failingIndex := range 3 { // the header, the payload, the sync
		f := createFile(t, encodeFrames("first"))
		n := -1
		stop := durable.InstallWatcher(func(durable.Op, string) error {
			n++
			if n == failingIndex {
				return syscall.ENOSPC
			}
			return nil
		})
		_, err := AppendFrame(f, ComputeFrameSize(5), true, []byte("a long one that fails"))
		stop()
		if fileContent, _ := os.ReadFile(f.Name()); !errors.Is(err, syscall.ENOSPC) || !bytes.Equal(fileContent, encodeFrames("first")) {
			t.Fatalf("operation %d: got error %v and content %q, expected ENOSPC and the first frame", failingIndex, err, fileContent)
		}
		if size, err := AppendFrame(f, ComputeFrameSize(5), true, []byte("next")); size != ComputeFrameSize(4) || err != nil {
			t.Fatal(size, err)
		}
		assertRecovered(t, f, []string{"first", "next"})
	}
}
