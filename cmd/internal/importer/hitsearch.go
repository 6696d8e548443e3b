package importer

import (
	"cmp"
	"errors"
	"fmt"
	"os"

	"weir/cmd/internal/accesslog"
	"weir/cmd/internal/store"
	"weir/etl"
	"weir/etl/logformat"
	"weir/ingest"
	"weir/ingest/logfile"
	"weir/ingest/logfile/ledger"
)

// errNoHit means that one input has lines, but no hit.
var errNoHit = errors.New("no line is an access-log line")

// hitSearch is a search for the first hit in a sequence of batches.
type hitSearch struct {
	hasHit         bool
	firstRejection *etl.Sample // nil if no batch without a hit had a rejected line
}

// scanBatch parses batch up to its first hit, unless an earlier batch had one.
func (s *hitSearch) scanBatch(batch *etl.Batch) {
	if !s.hasHit {
		hit, rejection := batch.FindFirstHit()
		s.merge(hitSearch{hasHit: hit != nil, firstRejection: rejection})
	}
}

// readToFirstHit calls readBatch until a batch has a hit, and returns that batch. It releases
// the batches before it. If there is no hit, it returns the error of readBatch, normally io.EOF.
func (s *hitSearch) readToFirstHit(catalog *accesslog.Catalog, readBatch func() (*ingest.Batch, error)) (*ingest.Batch, error) {
	for {
		b, err := readBatch()
		if err != nil {
			return nil, err
		}
		batch := store.NewETLBatch(catalog, b)
		s.scanBatch(&batch)
		if s.hasHit {
			return b, nil
		}
		b.Release()
	}
}

// merge adds the result of a search in later lines.
func (s *hitSearch) merge(later hitSearch) {
	s.hasHit = s.hasHit || later.hasHit
	s.firstRejection = cmp.Or(s.firstRejection, later.firstRejection)
}

// hasOnlyRejections reports whether there were lines, and none was a hit.
func (s *hitSearch) hasOnlyRejections() bool { return !s.hasHit && s.firstRejection != nil }

// Err returns an error that quotes the first line, if there were lines and none was a hit.
func (s *hitSearch) Err() error {
	if !s.hasOnlyRejections() {
		return nil
	}
	hint := `give its format as nginx.conf has it, such as --log-format '$remote_addr [$time_local] "$request" $status', or use --nginx-conf`
	if s.firstRejection.Reason == logformat.ErrAmbiguous.Error() {
		hint = "the format's separator is ambiguous, because its values contain it too: in nginx.conf, quote the variables or separate them with tabs"
	}
	return fmt.Errorf("no line is an access-log line that weir can read; the first is %s (%s):\n  %s\n%s",
		s.firstRejection.SourceLocation, s.firstRejection.Reason, s.firstRejection.Text, hint)
}

// CheckFormat returns an error if the files at paths have lines, but none is a hit. It ignores
// I/O errors, which the source that follows the files reports.
func CheckFormat(catalog *accesslog.Catalog, paths []string) error {
	var search hitSearch
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			continue
		}
		reader := logfile.NewReader(file, path, ledger.NewInMemory())
		b, err := search.readToFirstHit(catalog, func() (*ingest.Batch, error) { return reader.Next(false) })
		file.Close()
		if err == nil {
			b.Release()
			break
		}
	}
	return search.Err()
}
