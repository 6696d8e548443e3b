package logfile

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weir/ingest"
	"weir/ingest/logfile/ledger"
	"weir/internal/testutil/must"
)

// createTar and createZip take alternating names and contents.
func createTar(namesAndContents ...string) string {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for member := range slices.Chunk(namesAndContents, 2) {
		_ = w.WriteHeader(&tar.Header{Name: member[0], Size: int64(len(member[1]))}) // Write repeats the error
		must.Get(io.WriteString(w, member[1]))
	}
	w.Close()
	return archive.String()
}

func createZip(namesAndContents ...string) string {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for member := range slices.Chunk(namesAndContents, 2) {
		must.Get(io.WriteString(must.Get(w.Create(member[0])), member[1]))
	}
	w.Close()
	return archive.String()
}

func gzipText(text string) string { return string(compressGzip(text)) }

// readMembers returns the text of each member that has any, by its path in the file, and the
// errors other than io.EOF.
func (l *testLog) readMembers() (textByPath map[string]string, errs []error) {
	textByPath = map[string]string{}
	for err := error(nil); !errors.Is(err, io.EOF); err = l.NextMember() {
		if err == nil {
			var text string
			text, err = l.readAll(true)
			if text != "" {
				textByPath[strings.TrimPrefix(l.MemberPath(), l.Name)] += text
			}
		}
		if !errors.Is(err, io.EOF) {
			errs = append(errs, err)
		}
	}
	return textByPath, errs
}

func TestReaderReadsEachMemberOfArchive(t *testing.T) {
	first, second := formatLines(1, 3), "request 4\nrequest 5"
	flat := map[string]string{"/a.log": first, "/logs/b.log": second}
	nested := map[string]string{"/a.log": first, "/inner/b.log": second, "/c.log": "last\n"}
	members := []string{"./a.log", first, "logs/", "", "logs/b.log", second, "__MACOSX/._a.log", "hidden\n", "empty", ""}
	for name, c := range map[string]struct {
		file     string
		expected map[string]string
	}{
		"tar":                {createTar(members...), flat},
		"tar.gz":             {gzipText(createTar(members...)), flat},
		"tar.xz":             {string(compressXZ(createTar(members...))), flat},
		"zip":                {createZip(members...), flat},
		"zip.gz":             {gzipText(createZip(members...)), flat},
		"empty zip":          {createZip(), map[string]string{}},
		"concatenated tars":  {createTar("a.log", first) + createTar("logs/b.log", second), flat},
		"compressed members": {createTar("a.log", gzipText(gzipText(first)), "logs/b.log", string(compressXZ(second))), flat},
		"backslashes":        {createZip("../a.log", first, `logs\b.log`, second), flat},
		"zip in tar":         {createTar("a.log", first, "inner", createZip("b.log", second), "c.log", "last\n"), nested},
		"tar.gz in zip":      {createZip("a.log", first, "inner", gzipText(createTar("b.log", second)), "c.log", "last\n"), nested},
		"control characters": {createTar("a\x1b.log", first), map[string]string{"/a\ufffd.log": first}},
		"long name":          {createTar(strings.Repeat("a", 1<<16), first), map[string]string{"/…" + strings.Repeat("a", maxMemberNameBytes): first}},
		"text with ustar":    {strings.Repeat("x", 257) + "ustard\n", map[string]string{"": strings.Repeat("x", 257) + "ustard\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			got, errs := newTestLog(t, ledger.NewInMemory(), c.file).readMembers()
			if diff := cmp.Diff(c.expected, got); diff != "" || errs != nil {
				t.Error(diff, errs)
			}
		})
	}
}

// The second member matches the first batch of a known stream, so it is read twice.
func TestMemberHasStreamOfItsExtractedCopy(t *testing.T) {
	sharedLines := strings.Repeat(strings.Repeat("x", 1023)+"\n", ingest.MaxBatchBytes/1024)
	l := ledger.NewInMemory()
	newTestLog(t, l, sharedLines+"one\n").expectText(false, sharedLines+"one\n")
	archive := newTestLog(t, l, createTar("inner", createZip("a.log", "a\n"), "b.log", sharedLines+"two\n"))
	for !strings.HasSuffix(archive.MemberPath(), "/b.log") {
		_, _ = archive.readAll(true)
		must.Succeed(t, archive.NextMember())
	}
	_, _ = archive.readAll(true)
	extracted := newTestLog(t, l, sharedLines+"two\n")
	_, _ = extracted.readAll(true)
	memberStream, memberLength := archive.Position()
	if stream, length := extracted.Position(); stream != memberStream || length != memberLength {
		t.Errorf("the member is %d bytes of %s, and its copy %d of %s", memberLength, memberStream, length, stream)
	}
}

func TestUnreadableMemberDoesNotHideOthers(t *testing.T) {
	deeplyNested := "text\n"
	for range maxNestingDepth {
		deeplyNested = gzipText(deeplyNested)
	}
	for expectedError, content := range map[string]string{
		"cut off":        gzipText("text\n")[:12],
		"not a valid":    createZip("a", "text\n")[:40],
		"another format": "7z\xbc\xaf\x27\x1c",
		"nested":         deeplyNested,
	} {
		got, errs := newTestLog(t, ledger.NewInMemory(), createTar("bad", content, "good", "text\n")).readMembers()
		if !maps.Equal(got, map[string]string{"/good": "text\n"}) || len(errs) != 1 || !strings.Contains(errs[0].Error(), expectedError) {
			t.Errorf("%s: read %q with errors %v", expectedError, got, errs)
		}
	}
}

func TestTruncatedTarGivesCompleteLinesAndError(t *testing.T) {
	archive := createTar("a.log", formatLines(1, 3))
	got, errs := newTestLog(t, ledger.NewInMemory(), archive[:tarHeaderBytes+len(formatLines(1, 2))+3]).readMembers()
	if got["/a.log"] != formatLines(1, 2) || len(errs) == 0 || !errors.Is(errs[0], io.ErrUnexpectedEOF) {
		t.Errorf("read %q with errors %v", got, errs)
	}
}

func TestAppendedLogKeepsItsStream(t *testing.T) {
	l := ledger.NewInMemory()
	live := newTestLog(t, l, formatLines(4, 5))
	live.expectText(false, formatLines(4, 5))
	liveStream, _ := live.Position()
	for range 2 {
		processed := newTestLog(t, l, formatLines(1, 6))
		processed.Name = "access_log.processed"
		processed.expectText(false, formatLines(1, 6))
		if stream, length := processed.Position(); stream != liveStream || length != int64(len(formatLines(4, 6))) || processed.IsSingleStream() {
			t.Errorf("the file ends with %d bytes of %s, expected requests 4 to 6 in %s", length, stream, liveStream)
		}
	}
}

// The first log had one more line, which was written between its copy and its truncation.
func TestAppendedLogKeepsItsStreamAfterIncompleteCopy(t *testing.T) {
	l := ledger.NewInMemory()
	newTestLog(t, l, formatLines(1, 3)).expectText(false, formatLines(1, 3))
	live := newTestLog(t, l, formatLines(4, 6))
	live.expectText(false, formatLines(4, 6))
	processed := newTestLog(t, l, formatLines(1, 2)+formatLines(4, 6))
	processed.Name = "example.com-Mar-2025.gz"
	processed.expectText(false, formatLines(1, 2)+formatLines(4, 6))
	expected, _ := live.Position()
	if stream, _ := processed.Position(); stream != expected {
		t.Errorf("the file ends in the stream %s, expected %s", stream, expected)
	}
}

func TestRecordedConcatenationIsNotSplitLater(t *testing.T) {
	l := ledger.NewInMemory()
	processed := newTestLog(t, l, formatLines(1, 6))
	processed.Name = "access_log.processed"
	processed.expectText(false, formatLines(1, 6))
	newTestLog(t, l, formatLines(4, 5)).expectText(false, formatLines(4, 5))
	processed.Rollback()
	processed.expectText(false, formatLines(1, 6))
	if !processed.IsSingleStream() {
		t.Error("lines that were already recorded moved to another stream")
	}
}

// FuzzReadArchive checks that any file is read to its end, and that the members and their
// text are the same after a rollback.
func FuzzReadArchive(f *testing.F) {
	text := formatLines(1, 3)
	for _, file := range []string{
		createTar("a", text, "b", gzipText(text)), createZip("a", text, "b/c", createTar("d", text)),
		string(compressXZ(text)), gzipText(gzipText(text)), gzipText(createZip("a", text)),
	} {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file string) {
		log := newTestLog(t, ledger.NewInMemory(), file)
		first, firstErrors := log.readMembers()
		log.Rollback()
		second, secondErrors := log.readMembers()
		if !maps.Equal(first, second) || len(firstErrors) != len(secondErrors) {
			t.Errorf("read %q with errors %v, and then %q with %v", first, firstErrors, second, secondErrors)
		}
	})
}
