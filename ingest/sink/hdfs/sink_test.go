package hdfs

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"weir/ingest"
	"weir/ingest/contracttest"
	"weir/internal/durable"
	"weir/internal/position"
	"weir/internal/testutil/must"
)

func TestSinkSatisfiesContract(t *testing.T) {
	contracttest.RunSinkTests(t, func(t *testing.T) contracttest.SinkFixture {
		f := newFixture(t)
		return contracttest.SinkFixture{
			Open:               func() ingest.Sink { return f.openSink("fileType=SequenceFile", "rollCount=40") },
			GetDeliveredBodies: func() []string { return collectBodies(f.readAllFiles()...) },
			Deduplicates:       true,
		}
	})
}

func TestSinkSplitsEventsIntoFiles(t *testing.T) {
	const noon = 1572782400000 // 2019-11-03 12:00 UTC
	newTimedBatch := func(minutes ...int) *ingest.Batch {
		var values []string
		for _, m := range minutes {
			values = append(values, strconv.Itoa(noon+m*60_000))
		}
		return newHeaderBatch("timestamp", values...)
	}
	for _, c := range []struct {
		settings string
		batch    *ingest.Batch
		expected []string
	}{
		{"rollCount=2", newTextBatch("s", 0, "a\nb\nc\nd\ne"), []string{"FlumeData.N: a b", "FlumeData.N: c d", "FlumeData.N: e"}},
		{"rollSize=4", newTextBatch("s", 0, "aa\r\nb\nc\ndddddd\ne\n"), []string{"FlumeData.N: aa b c", "FlumeData.N: dddddd", "FlumeData.N: e"}},
		{"filePrefix=events- fileType=CompressedStream codeC=gzip", newTextBatch("s", 0, "a\n"), []string{"events-.N.gz: a"}},
		{"fileSuffix=.log fileType=CompressedStream codeC=snappy", newTextBatch("s", 0, "a\n"), []string{"FlumeData.N.log: a"}},
		{"path=/%{host} filePrefix=%{absent} inUsePrefix=_tmp/", newTextBatch("s", 0, "a\n"), []string{"web1/FlumeData.N: a"}},
		{"path=/%Y-%m-%d/%H%M round=true roundValue=10 roundUnit=minute timeZone=Asia/Shanghai", newTimedBatch(9, 10, 0, 19), []string{
			"2019-11-03/2000/FlumeData.N: 0 2", "2019-11-03/2010/FlumeData.N: 1 3",
		}},
		{"path=/%H rollCount=2", newTimedBatch(0, 60, 1, 2, 61), []string{"12/FlumeData.N: 0 2", "12/FlumeData.N: 3", "13/FlumeData.N: 1 4"}},
		{"path=/%{k}", newHeaderBatch("k", "../../x", "a:b", "\x00", ".weir-claims", ""), []string{
			"%00/FlumeData.N: 2", "%2E./%2E./x/FlumeData.N: 0", "%2Eweir-claims/FlumeData.N: 3", "FlumeData.N: 4", "a%3Ab/FlumeData.N: 1",
		}},
	} {
		t.Run(strings.ReplaceAll(c.settings, "%", ""), func(t *testing.T) {
			f := newFixture(t)
			f.deliverBatches(strings.Fields(c.settings), c.batch)
			f.assertEqual(f.describeFiles(), c.expected)
			f.assertArchived(c.batch)
			f.assertNoTemporaryFiles()
		})
	}
}

func TestSinkTakesTimeFromBodyHeaderOrClock(t *testing.T) {
	b := newTextBatch("s", 0, "0\n3600000\nnone\n1\n")
	b.Headers["timestamp"] = "7200000"
	f := newFixture(t)
	newTimeParser := func(*ingest.Batch) func([]byte) (int64, bool) {
		return func(body []byte) (int64, bool) {
			millis, err := strconv.ParseInt(string(body), 10, 64)
			return millis, err == nil
		}
	}
	s, err := ingest.Open(&Settings{NewTimeParser: newTimeParser}, f.buildProperties("path=/%H"), f.env)
	must.Succeed(t, err)
	must.Succeed(t, f.runTransaction(s, b))
	contracttest.Close(t, s)
	f.assertEqual(f.describeFiles(), []string{"00/FlumeData.N: 0 1", "01/FlumeData.N: 3600000", "02/FlumeData.N: none"})
	f.assertArchived(b)

	for setting, b := range map[string]*ingest.Batch{"useLocalTimeStamp=true": b, "useLocalTimeStamp=false": newTextBatch("s", 0, "a\n")} {
		f, before := newFixture(t), time.Now().Unix()
		f.deliverBatches([]string{"path=/%s", setting}, b)
		if got, _ := strconv.ParseInt(filepath.Base(filepath.Dir(f.listFiles()[0].Path)), 10, 64); got < before || got > time.Now().Unix() {
			t.Errorf("%s: got directory %d, expected the current time %d", setting, got, before)
		}
	}
}

func TestSinkResolvesPathOnDefaultFileSystem(t *testing.T) {
	t.Setenv("HADOOP_CONF_DIR", t.TempDir())
	f := newFixture(t)
	f.outputURL, f.env.ConfDir = f.outputDir, t.TempDir()
	siteXML := "<configuration><property><name>fs.defaultFS</name><value>%s</value></property></configuration>"
	must.Succeed(t, os.WriteFile(filepath.Join(os.Getenv("HADOOP_CONF_DIR"), "core-site.xml"), fmt.Appendf(nil, siteXML, "file:///"), 0o600))
	f.deliverBatches(nil, newTextBatch("s", 0, "a\n"))
	f.assertEqual(f.describeFiles(), []string{"FlumeData.N: a"})

	must.Succeed(t, os.WriteFile(filepath.Join(f.env.ConfDir, "core-site.xml"), fmt.Appendf(nil, siteXML, "hdfs://127.0.0.1:1"), 0o600))
	s := f.openSink()
	defer s.Close()
	f.assertEqual(s.journal.targets[s.targetIndex].Root, "hdfs://127.0.0.1:1"+f.outputDir+"/")
}

func TestSequenceFileKeyIsTheTimestamp(t *testing.T) {
	f := newFixture(t)
	b := newTextBatch("s", 0, "a\n")
	b.Headers["timestamp"] = "1572782400000"
	f.deliverBatches([]string{"fileType=SequenceFile", "writeFormat=Text"}, b)
	content, err := os.ReadFile(f.listFiles()[0].Path)
	must.Succeed(t, err)
	if record := append(binary.BigEndian.AppendUint64(nil, 1572782400000), 1, 'a'); !bytes.HasSuffix(content, record) {
		t.Errorf("got file content %q, expected the suffix %q", content, record)
	}
}

func TestSinkRollsFilesWithoutFurtherEvents(t *testing.T) {
	for _, setting := range []string{"rollCount=2", "rollSize=2", "rollInterval=1", "idleTimeout=1"} {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			s := f.openSink(setting)
			defer s.Close()
			must.Succeed(t, f.runTransaction(s, newTextBatch("s", 0, "a\n")))
			must.Succeed(t, f.runTransaction(s, newTextBatch("s", 2, "b\n")))
			f.waitForUploads(s)
			f.assertEqual(collectBodies(f.readAllFiles()...), []string{"a", "b"})
		})
	}
}

func TestSinkRollsLeastRecentlyUsedFile(t *testing.T) {
	f := newFixture(t)
	s := f.openSink("path=/%{k}", "maxOpenFiles=2")
	for _, value := range []string{"a", "b", "a", "c", "a", "b"} {
		must.Succeed(t, f.runTransaction(s, newHeaderBatch("k", value)))
	}
	must.Succeed(t, s.Close())
	f.assertEqual(f.describeFiles(), []string{"a/FlumeData.N: 0 0 0", "b/FlumeData.N: 0", "b/FlumeData.N: 0", "c/FlumeData.N: 0"})
}

func TestSinkUploadsUnderInUseName(t *testing.T) {
	for settings, expected := range map[string]string{
		"": "FlumeData.N.tmp", "inUsePrefix=_ inUseSuffix=.part fileSuffix=.log": "_FlumeData.N.log.part",
		"inUsePrefix=_ emptyInUseSuffix=true": "_FlumeData.N", "emptyInUseSuffix=true": ".FlumeData.N",
	} {
		f := newFixture(t)
		var written []string
		stop := durable.InstallWatcher(func(op durable.Op, path string) error {
			if op == durable.OpWrite && filepath.Dir(path) == f.outputDir {
				written = append(written, fileNumberPattern.ReplaceAllString(filepath.Base(path), ".N"))
			}
			return nil
		})
		f.deliverBatches(append(strings.Fields(settings), "sideFiles=false"), newTextBatch("s", 0, "a\n"))
		stop()
		f.assertEqual(written, []string{expected})
	}
}

func TestSinkAcceptsAnyHeaderValueInPath(t *testing.T) {
	f := newFixture(t)
	must.Succeed(t, os.MkdirAll(f.outputDir, 0o700))
	must.Succeed(t, os.WriteFile(filepath.Join(f.outputDir, "_SUCCESS"), nil, 0o600))
	b := newHeaderBatch("k", "_SUCCESS/x", strings.Repeat("n", 5000), strings.Repeat("d/", 3000), "\xff\n", "/", "..")
	f.deliverBatches([]string{"path=/%{k}", "filePrefix=%{k}", "fileSuffix=" + strings.Repeat("s", maxAffixBytes-len(".tmp"))}, b)
	hidden := filepath.Join(f.outputDir, "_SUCCESS_")
	must.Succeed(t, os.Rename(filepath.Join(hidden, "x", "_SUCCESS"), filepath.Join(f.outputDir, "visible")))
	f.assertArchived(b)
}

// generateRandomBatches returns text batches with every line ending, and event batches with
// offset gaps, embedded newlines and headers.
func generateRandomBatches(random *rand.Rand) (batches []*ingest.Batch) {
	generateWord := func() string {
		return strings.Repeat(string(rune('a'+random.IntN(26))), random.IntN(1<<random.IntN(12)))
	}
	sequence, start := ingest.NewSequence(), 0
	for range 4 {
		var data strings.Builder
		var events []ingest.Event
		for range 1 + random.IntN(300) {
			data.WriteString(generateWord() + []string{"\n", "\n", "\r\n", "\r\r\n"}[random.IntN(4)])
			events = append(events, ingest.Event{Body: []byte(generateWord() + []string{"", "", "\n", "\r", "\nmore"}[random.IntN(5)])})
		}
		lines := newTextBatch("log", start, data.String()+generateWord())
		lines.Range.End += int64(random.IntN(2) * 1000) // simulates a truncated long line
		start = int(lines.Range.End)
		edited := []*ingest.Batch{sequence.NewBatch(events), newTextBatch("edited", int(lines.Range.Start), data.String())}
		for _, b := range edited {
			isFirstEvent := true
			b.EditEvents(func(e *ingest.Event) (keep bool) {
				e.SetHeader("k", fmt.Sprint(random.IntN(3)))
				keep, isFirstEvent = isFirstEvent || random.IntN(5) > 0, false
				return keep
			})
		}
		batches = append(append(batches, lines), edited...)
	}
	return batches
}

func TestSinkPreservesIdentityInEveryFormat(t *testing.T) {
	for seed, settings := range []string{
		"", "rollCount=100", "serializer=header_and_text", "serializer=avro_event serializer.compressionCodec=snappy",
		"fileType=SequenceFile", "fileType=SequenceFile writeFormat=Text codeC=lz4 rollSize=50000",
		"fileType=CompressedStream codeC=gzip", "fileType=CompressedStream codeC=lzop", "fileType=CompressedStream codeC=lzo fileSuffix=.x",
	} {
		t.Run(settings, func(t *testing.T) {
			f := newFixture(t)
			batches := generateRandomBatches(rand.New(rand.NewPCG(uint64(seed), 0)))
			f.deliverBatches(append(strings.Fields(settings), "path=/%{k}"), batches...)
			f.assertArchived(batches...)
		})
	}
}

func TestSinkWritesLargeBatchesAndLongLines(t *testing.T) {
	f := newFixture(t)
	batches := []*ingest.Batch{newNumberedBatch("s", 0, 100_000), newTextBatch("long", 0, "a\n"+strings.Repeat("x", position.MaxLineBytes+5)+"\nb\n")}
	f.deliverBatches(nil, batches...)
	f.assertArchived(batches...)
}

func TestSinkDeduplicatesWithinTransaction(t *testing.T) {
	f := newFixture(t)
	f.deliverBatches(nil, newNumberedBatch("s", 3, 6), newNumberedBatch("s", 0, 9), newNumberedBatch("s", 0, 9))
	f.assertArchived(newNumberedBatch("s", 0, 9))
}

func TestConcurrentSinksDoNotOverwriteFiles(t *testing.T) {
	shared := newFixture(t)
	var allBatches []*ingest.Batch
	var agents sync.WaitGroup
	for i := range 4 {
		f, b := newFixture(t), newNumberedBatch(fmt.Sprint(i), 0, 150)
		f.outputURL, allBatches = shared.outputURL, append(allBatches, b)
		s := f.openSink("rollCount=1", fmt.Sprintf("inUsePrefix=_%d", i%2))
		s.mu.Lock()
		s.journal.lastNumber = 4e12 // all agents propose the same numbers
		s.mu.Unlock()
		agents.Go(func() {
			if err := f.runTransaction(s, b); err != nil {
				t.Error(err)
			}
			s.Close()
		})
		shared.env = f.env
	}
	agents.Wait()
	shared.assertArchived(allBatches...)
	shared.assertNoTemporaryFiles()
}

func TestSnapshotEvictsOldestStreams(t *testing.T) {
	s := newState()
	commitRange := func(stream string, start int64) {
		s.Apply(journalRecord{Committed: []streamRanges{{position.Stream(stream), position.Ranges{{Start: start, End: start + 1}}}}})
	}
	for i := range maxCommittedRanges + 2 {
		commitRange(fmt.Sprint(i), 0)
	}
	commitRange("0", 1)
	restored := newState()
	header, _ := s.Snapshot()
	restored.Apply(header)
	header, _ = restored.Snapshot()
	retained := header.Committed
	if first, last := retained[0], retained[len(retained)-1]; len(retained) != maxCommittedRanges || first.Stream != "3" || last.Stream != "0" ||
		!slices.Equal(last.Ranges, position.Ranges{{Start: 0, End: 2}}) {
		t.Errorf("got %d streams from %v to %v, expected %d from stream 3 to stream 0", len(retained), first, last, maxCommittedRanges)
	}
}
