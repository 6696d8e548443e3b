package disk

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"weir/ingest"
	"weir/internal/durable"
	"weir/internal/recordlog"
	"weir/internal/testutil/must"
	"weir/internal/testutil/powercut"
)

func TestRecoveryTruncatesTornTailAtEveryByte(t *testing.T) {
	files, size := newChannelImage(t)
	content := files[firstSegment]
	for cut := size; cut < len(content); cut++ {
		files[firstSegment] = slices.Concat(content[:cut], make([]byte, cut%2*4096)) // zero-padded in every second case
		c := openChannel(t, files.Restore(t))
		putBatches(t, c, 9)
		assertBatches(t, c, append([]int64{1, 2}[:cut/size], 9)...)
	}
}

func TestOpenRejectsCorruptionBeforeTail(t *testing.T) {
	files, size := newChannelImage(t)
	for offset := 0; offset < 2*size; offset += 3 {
		files[firstSegment][offset] ^= 1
		dir := files.Restore(t)
		assertOpenFails(t, dir, fmt.Sprintf("at byte %d:", offset/size*size))
		assertOpenFails(t, dir, "delete "+dir)
		files[firstSegment][offset] ^= 1
	}
}

func TestTakeReportsCorruptionAsPermanent(t *testing.T) {
	files, size := newChannelImage(t)
	c := openChannel(t, files.Restore(t))
	_, err := c.segments[0].file.WriteAt([]byte("x"), int64(2*size-1))
	must.Succeed(t, err)
	got, err := takeAll(c)
	if _, permanent := errors.AsType[ingest.PermanentError](err); !permanent || !slices.Equal(got, []int64{1}) {
		t.Fatalf("got %v, %v; expected batch 1 and a permanent error", got, err)
	}
}

func TestOpenIgnoresCorruptionInDeliveredBatches(t *testing.T) {
	for _, content := range []string{"", "garbage", strings.Repeat("\x00", 5000)} {
		c := openChannel(t, t.TempDir())
		putBatches(t, c, 1, 2)
		assertBatches(t, c, 1, 2)
		must.Succeed(t, c.Ack())
		must.Succeed(t, os.WriteFile(filepath.Join(c.Dir(), firstSegment), []byte(content), 0o600))
		c = reopenChannel(t, c)
		putBatches(t, c, 3)
		assertBatches(t, reopenChannel(t, c), 3)
	}
}

func TestOpenValidatesStateFile(t *testing.T) {
	files, _ := newChannelImage(t)
	expectedErrors := map[string]string{"": "is corrupt", "\x00\x00\x00\x00": "is corrupt"}
	for _, version := range []int{0, 1, 3} {
		var content bytes.Buffer
		must.Get(recordlog.WriteFrame(&content, fmt.Appendf(nil, `{"version":%d}`, version)))
		expectedErrors[content.String()] = fmt.Sprintf("has format %d, and this weir reads only format 2", version)
	}
	for content, expectedText := range expectedErrors {
		files[stateFile] = []byte(content)
		assertOpenFails(t, files.Restore(t), expectedText)
	}
	delete(files, stateFile)
	assertBatches(t, openChannel(t, files.Restore(t)), 1, 2, 3)
}

func TestSegmentsAreRequiredUntilDelivered(t *testing.T) {
	c := openChannel(t, t.TempDir())
	listSegments := func() []string {
		names, _ := filepath.Glob(filepath.Join(c.Dir(), "*"+segmentSuffix))
		return names
	}
	for n := range int64(5) {
		b := newBatch(n)
		b.Data = append(b.Data, make([]byte, ingest.MaxBatchBytes-len(b.Data))...)
		must.Succeed(t, c.Put(t.Context(), b))
	}
	must.Succeed(t, c.Close())
	first := listSegments()[0]
	must.Succeed(t, os.Rename(first, first+".away"))
	assertOpenFails(t, c.Dir(), "is missing")
	must.Succeed(t, os.Rename(first+".away", first))

	c = openChannel(t, c.Dir())
	assertBatches(t, c, 0, 1, 2, 3, 4)
	must.Succeed(t, c.Ack())
	if len(listSegments()) != 1 {
		t.Fatalf("got segments %q, expected one", listSegments())
	}
	putBatches(t, c, 5)
	assertBatches(t, reopenChannel(t, c), 5)
}

func TestPutIsAtomicAndDurable(t *testing.T) {
	simulator := powercut.New(t)
	for failingIndex := range 4 { // three writes and a sync
		root, armed, operationIndex := t.TempDir(), false, -1
		disk := simulator.Watch(t, root, func(durable.Op, string, func(powercut.Crash) powercut.Image) error {
			if armed {
				operationIndex++
				if operationIndex == failingIndex {
					return syscall.ENOSPC
				}
			}
			return nil
		})
		c := openChannel(t, root)
		putBatches(t, c, 1)
		armed = true
		if err := c.Put(t.Context(), newBatch(2222222)); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("operation %d: %v", failingIndex, err)
		}
		putBatches(t, c, 3)
		assertBatches(t, c, 1, 3)
		assertBatches(t, openChannel(t, disk.CaptureImage(powercut.PowerCut).Restore(t)), 1, 3)
	}
}

func TestOpenReadsFormat2(t *testing.T) {
	dir := t.TempDir()
	for name, payload := range map[string]string{
		stateFile:    `{"version":2,"acked":0}`,
		firstSegment: `{"stream":"","range":{"start":0,"end":0},"first_line":1}` + "\nline 1\n",
	} {
		var file bytes.Buffer
		_, err := recordlog.WriteFrame(&file, []byte(payload))
		must.Succeed(t, err)
		must.Succeed(t, os.WriteFile(filepath.Join(dir, name), file.Bytes(), 0o600))
	}
	assertBatches(t, openChannel(t, dir), 1)
}
