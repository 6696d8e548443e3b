package hdfs

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"weir/ingest"
	"weir/internal/durable"
	"weir/internal/testutil/must"
	"weir/internal/testutil/powercut"
)

var (
	crashSettings = []string{"path=/%{host}", "rollCount=4", "fileType=CompressedStream", "codeC=gzip"}
	// One file fills within a commit, one across two commits, and one is open at Close.
	crashCommits = [][]*ingest.Batch{{newNumberedBatch("s", 0, 6)}, {newNumberedBatch("s", 6, 7), newNumberedBatch("t", 0, 2)}}
)

func TestSinkRecoversFromCrashAtEveryStep(t *testing.T) {
	type crash struct {
		step      string
		image     powercut.Image
		committed int
	}
	var crashes []crash
	root := filepath.Join(t.TempDir(), "root") // fixed, since the journal stores the output URL
	t.Run("record", func(t *testing.T) {
		f := newFixtureAt(t, root)
		must.Succeed(t, os.Mkdir(root, 0o700))
		var committed atomic.Int64
		recordCrashPoints := func(step string, image func(powercut.Crash) powercut.Image) {
			for _, kind := range []powercut.Crash{powercut.Kill, powercut.PowerCut, powercut.TornPowerCut} {
				next := crash{step: fmt.Sprint(kind, " before ", step), committed: int(committed.Load())}
				next.image = image(kind)
				if !slices.ContainsFunc(crashes, func(c crash) bool { return c.committed == next.committed && c.image.Equal(next.image) }) {
					crashes = append(crashes, next)
				}
			}
		}
		disk := powercut.New(t).Watch(t, root, func(op durable.Op, path string, image func(powercut.Crash) powercut.Image) error {
			recordCrashPoints(string(op)+" "+path, image)
			return nil
		})
		s := f.openSink(crashSettings...)
		for _, batches := range crashCommits {
			must.Succeed(t, f.runTransaction(s, batches...))
			committed.Add(1)
		}
		must.Succeed(t, s.Close())
		recordCrashPoints("the end", disk.CaptureImage)
	})
	if len(crashes) < 50 {
		t.Fatalf("got %d crash points, expected at least 50", len(crashes))
	}
	for i, c := range crashes {
		t.Run(c.step, func(t *testing.T) {
			f := newFixtureAt(t, root)
			must.Succeed(t, os.RemoveAll(root))
			must.Succeed(t, os.Rename(c.image.Restore(t), root))
			if _, err := os.Stat(f.outputDir); err == nil {
				f.readAllFiles() // fails if a visible file is incomplete
			}
			// The source redelivers either the unacknowledged batches or all of them.
			replay := slices.Concat(crashCommits[c.committed*(i%2):]...)
			f.deliverBatches([][]string{crashSettings, {"path=/moved", "fileType=SequenceFile", "inUseSuffix=.part"}}[i/2%2], replay...)
			f.assertArchived(slices.Concat(crashCommits...)...)
			f.assertNoTemporaryFiles()
		})
	}
}

func TestSinkRecoversFromErrorAtEveryStep(t *testing.T) {
	var operationCounts [12]atomic.Int64
	roots := make([]string, len(operationCounts))
	for i := range roots {
		roots[i] = t.TempDir()
	}
	// Subtest i fails each of its first 80 operations whose number is i modulo 12.
	t.Cleanup(durable.InstallWatcher(func(_ durable.Op, path string) error {
		i := slices.IndexFunc(roots, func(root string) bool { return strings.HasPrefix(path, root+"/") })
		if i >= 0 {
			n := int(operationCounts[i].Add(1))
			if n < 80 && n%len(operationCounts) == i {
				return syscall.ENOSPC
			}
		}
		return nil
	}))
	for i, root := range roots {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			t.Parallel()
			f := newFixtureAt(t, root)
			var s ingest.Sink
			must.WaitUntil(t, "the sink to open", func() bool {
				s, _ = ingest.Open(&Settings{}, f.buildProperties(crashSettings...), f.env)
				return s != nil
			})
			for _, batches := range crashCommits {
				must.RetryUntilSuccess(t, func() error { return f.runTransaction(s, batches...) })
			}
			must.Succeed(t, s.(*sink).Close())
			operationCounts[i].Store(80)
			f.deliverBatches(crashSettings)
			f.assertArchived(slices.Concat(crashCommits...)...)
			f.assertNoTemporaryFiles()
		})
	}
}

// blockUploads makes writes to the output directory fail, or block if hang is true, until unblock is called.
func (f *fixture) blockUploads(hang bool) (unblock func()) {
	blocked, cancel := context.WithCancel(f.Context())
	f.Cleanup(durable.InstallWatcher(func(op durable.Op, path string) error {
		if op != durable.OpWrite || !strings.HasPrefix(path, f.outputDir) || blocked.Err() != nil {
			return nil
		} else if hang {
			<-blocked.Done()
			return nil
		}
		return errors.New("no datanode is left")
	}))
	return cancel
}

func TestWriteFailsWhileUploadsFail(t *testing.T) {
	f := newFixture(t)
	unblock := f.blockUploads(false)
	s := f.openSink("rollCount=5")
	must.Succeed(t, f.runTransaction(s, newNumberedBatch("s", 0, 7)))
	must.WaitUntil(t, "Backlog to report the upload error", func() bool {
		bytes, _, errorMessage := s.Backlog()
		return bytes > 7*8 && strings.Contains(errorMessage, "no datanode")
	})
	must.FailWith(t, f.runTransaction(s, newNumberedBatch("s", 7, 9)), "no datanode")
	must.Succeed(t, f.runTransaction(s, newNumberedBatch("s", 0, 7))) // if this failed, a failover group would duplicate the events
	must.Succeed(t, s.Close())
	f.assertEqual(len(f.listFiles()), 0)

	unblock()
	f.deliverBatches([]string{"path=/new", "filePrefix=new", "fileType=CompressedStream", "codeC=zstd"}, newNumberedBatch("s", 0, 9))
	f.assertEqual(f.describeFiles(), []string{
		"FlumeData.N: s000000 s000001 s000002 s000003 s000004", "FlumeData.N: s000005 s000006", "new/new.N.zst: s000007 s000008",
	})
	f.assertNoTemporaryFiles()
}

func TestFullStageAppliesBackpressure(t *testing.T) {
	f := newFixture(t)
	unblock := f.blockUploads(true)
	s := f.openSink("stageBytes=65536")
	sent := 0
	for ; ; sent += 500 {
		writeCtx, cancel := context.WithTimeout(t.Context(), 500*time.Millisecond)
		err := s.Write(writeCtx, newNumberedBatch("s", sent, sent+500))
		cancel()
		bytes, capacity, _ := s.Backlog()
		if bytes > capacity+5000 {
			t.Fatalf("got %d staged bytes, expected at most about %d", bytes, capacity)
		}
		if err == nil {
			must.Succeed(t, s.Commit(t.Context()))
			continue
		}
		s.Abort()
		if bytes >= capacity {
			break
		}
		sent -= 500 // a timeout without backpressure: retry the batch
	}
	unblock()
	for ; sent < 40_000; sent += 500 {
		must.Succeed(t, f.runTransaction(s, newNumberedBatch("s", sent, sent+500)))
	}
	must.Succeed(t, s.Close())
	f.assertArchived(newNumberedBatch("s", 0, 40_000))
	f.assertNoTemporaryFiles()
}

func TestFullDiskRollsOpenFiles(t *testing.T) {
	f := newFixture(t)
	s := f.openSink()
	must.Succeed(t, f.runTransaction(s, newNumberedBatch("s", 0, 5)))
	must.Succeed(t, s.Write(t.Context(), newNumberedBatch("s", 5, 6)))
	must.FailWith(t, s.waitForCapacity(t.Context(), 1<<60), "weir stops writing")
	s.Abort()
	f.waitForUploads(s)
	must.Succeed(t, f.runTransaction(s, newNumberedBatch("s", 5, 9)))
	must.Succeed(t, s.Close())
	f.assertArchived(newNumberedBatch("s", 0, 9))
}

func TestSinkStagesNothingWhileNamenodeIsUnreachable(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	f := newFixture(t)
	must.Succeed(t, err)
	defer listener.Close()
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			conn.Close()
		}
	}()
	f.outputURL, f.env.ConfDir = "hdfs://"+listener.Addr().String()+"/logs", t.TempDir()
	s := f.openSink()
	defer s.Close()
	err = f.runTransaction(s, newNumberedBatch("s", 0, 1))
	if bytes, _, errorMessage := s.Backlog(); err == nil || bytes != 0 || !strings.Contains(errorMessage, f.outputURL) {
		t.Errorf("got error %v, %d staged bytes and backlog message %q, expected an error with the URL and 0 bytes", err, bytes, errorMessage)
	}
}

func TestSinkReportsCorruptState(t *testing.T) {
	f := newFixture(t)
	unblock := f.blockUploads(false)
	f.deliverBatches(nil, newNumberedBatch("s", 0, 5))
	unblock()
	flipBit := func(path string) {
		content, err := os.ReadFile(path)
		must.Succeed(t, err)
		content[20] ^= 1
		must.Succeed(t, os.WriteFile(path, content, 0o600))
	}
	assertOpenFails := func(expectedError string) {
		t.Helper()
		_, err := ingest.Open(&Settings{}, f.buildProperties(), f.env)
		must.FailWith(t, err, expectedError)
	}
	journal, segment := filepath.Join(f.env.StateDir, "journal"), getSegmentPath(f.env.StateDir, 0)
	flipBit(journal)
	assertOpenFails("checksum")
	flipBit(journal)
	must.Succeed(t, os.Rename(journal, journal+".moved"))
	assertOpenFails("no such file")
	must.Succeed(t, os.Rename(journal+".moved", journal))

	flipBit(segment)
	s := f.openSink()
	assertOpenFails("in use")
	must.WaitUntil(t, "Backlog to report the corruption", func() bool {
		_, _, errorMessage := s.Backlog()
		return strings.Contains(errorMessage, segment+" is corrupt")
	})
	must.Succeed(t, s.Close())
	must.Succeed(t, os.Remove(segment))
	var log strings.Builder
	f.env.Logger = slog.New(slog.NewTextHandler(&log, nil))
	f.deliverBatches(nil, newNumberedBatch("s", 5, 6))
	f.assertArchived(newNumberedBatch("s", 5, 6))
	f.assertNoTemporaryFiles()
	if !strings.Contains(log.String(), "lost") {
		t.Errorf("got log %q, expected a message about lost events", log.String())
	}
}
