package e2e

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"weir/internal/testutil/must"
)

// killWithPendingBatches kills weir with requests 1 to 20 in the channel, as two batches.
// It returns the path of the channel's segment, and the offset of the second batch.
func (f *logFixture) killWithPendingBatches() (segment string, secondBatchOffset int) {
	weirProcess := f.startWeir()
	defer f.blockSink()()
	f.appendLog(formatRequestLines(1, 10))
	weirProcess.waitForOutput("delivery failed")
	segment = globFiles(f.dataDir + "/channel/*.batches")[0]
	secondBatchOffset = int(getFileSize(segment))
	f.appendLog(formatRequestLines(11, 20))
	weirProcess.waitUntil("a second batch", func() bool { return strings.HasSuffix(readFile(f.t, segment), formatRequestLine(20)) })
	weirProcess.killAndWait()
	return segment, secondBatchOffset
}

func TestChannelRecoversFromTornTail(t *testing.T) {
	runConcurrently(t, map[string]func(content string, secondBatchOffset int) string{
		"truncated in a header": func(c string, secondBatchOffset int) string { return c[:secondBatchOffset+5] },
		"one byte short":        func(c string, _ int) string { return c[:len(c)-1] },
		"emptied":               func(string, int) string { return "" },
		"padded with zeros": func(c string, secondBatchOffset int) string {
			return c[:secondBatchOffset+300] + strings.Repeat("\x00", 8192)
		},
	}, func(t *testing.T, corruptSegment func(string, int) string) {
		s := newLogFixture(t)
		segment, secondBatchOffset := s.killWithPendingBatches()
		must.Succeed(t, os.WriteFile(segment, []byte(corruptSegment(readFile(t, segment), secondBatchOffset)), 0o600))
		s.appendLog(formatRequestLine(21))
		s.assertFinalRequests(s.startWeir(), makeRange(1, 21))
	})
}

func TestCorruptChannelFailsStartupUntilDeleted(t *testing.T) {
	t.Parallel()
	s := newLogFixture(t)
	segment, _ := s.killWithPendingBatches()
	must.Succeed(t, os.WriteFile(segment, []byte(strings.Replace(readFile(t, segment), "/n/5", "/n/6", 1)), 0o600))
	s.assertStartupFails("delete " + filepath.Dir(segment))
	must.Succeed(t, os.RemoveAll(filepath.Dir(segment)))
	s.assertFinalRequests(s.startWeir(), makeRange(1, 20))
}

func TestChannelDeliversAfterLogIsTruncated(t *testing.T) {
	t.Parallel()
	s := newLogFixture(t)
	s.killWithPendingBatches()
	must.Succeed(t, os.Truncate(s.logPath, 0))
	s.assertFinalRequests(s.startWeir(), makeRange(1, 20))
}

func TestLedgerRejectsCorruptionAndRecoversTornTail(t *testing.T) {
	t.Parallel()
	s := newLogFixture(t)
	s.appendLog(formatRequestLines(1, 10))
	s.collectRequests(makeRange(1, 10))
	dir := filepath.Join(s.dataDir, "ledger")
	journal := readFile(t, dir+"/journal")
	const hint = "restore the data directory"
	for _, corruptJournal := range []string{"", strings.Repeat("\x00", len(journal)), journal[:20]} {
		writeFile(t, dir, "journal", corruptJournal)
		s.assertStartupFails(hint)
	}
	must.Succeed(t, os.Remove(dir+"/journal"))
	s.assertStartupFails(hint)
	must.Succeed(t, os.Rename(dir, dir+".moved"))
	s.assertStartupFails(hint)
	must.Succeed(t, os.Rename(dir+".moved", dir))

	writeFile(t, dir, "journal", journal[:len(journal)/2])
	writeFile(t, dir, ".journal.HALFDONE.tmp", journal[:30])
	s.appendLog(formatRequestLines(11, 20))
	s.assertFinalRequests(s.startWeir(), makeRange(1, 20))
}

// Restoring the earlier state of the ledger and the channel simulates a crash just after
// the warehouse's commit.
func TestCrashBetweenDeliveryAndCheckpointCountsOnce(t *testing.T) {
	t.Parallel()
	s := newLogFixture(t)
	s.appendLog(formatRequestLines(1, 10))
	s.collectRequests(makeRange(1, 10))
	journal, state := readFile(t, s.dataDir+"/ledger/journal"), readFile(t, s.dataDir+"/channel/state")
	s.appendLog(formatRequestLines(11, 20))
	s.collectRequests(makeRange(1, 20))
	writeFile(t, s.dataDir, "ledger/journal", journal)
	writeFile(t, s.dataDir, "channel/state", state)
	s.appendLog(formatRequestLines(21, 30))
	s.assertFinalRequests(s.startWeir(), makeRange(1, 30))
}

// startAndKill starts weir, and sends SIGKILL after delay.
func (f *logFixture) startAndKill(delay time.Duration, args ...string) {
	f.t.Helper()
	var stderr strings.Builder
	cmd := f.newRunCommand(args...)
	cmd.Stderr = &stderr
	must.Succeed(f.t, cmd.Start())
	time.Sleep(delay)
	_ = cmd.Process.Kill()
	_ = cmd.Wait()
	if cmd.ProcessState.Exited() {
		f.t.Fatalf("weir exited before it was killed:\n%s", &stderr)
	}
}

func TestRepeatedKillsCountOnce(t *testing.T) {
	t.Parallel()
	s := newLogFixture(t)
	random := rand.New(rand.NewPCG(1, 1))
	const kills = 12
	for i := range kills {
		s.appendLog(formatRequestLines(100*i, 100*i+99))
		s.startAndKill(time.Duration(random.IntN(250)) * time.Millisecond)
	}
	s.assertFinalRequests(s.startWeir(), makeRange(0, 100*kills-1))
}
