package logfile

import (
	"os"

	"golang.org/x/text/transform"

	"weir/ingest/logfile/ledger"
)

// Verbatim configures a Reader that detects no encoding and discards no bytes. It only
// decompresses, and splits a line that is too long for a batch across batches.
// A file is one stream, so zip and tar archives are unsupported. If the file diverges from its
// stream, Next returns ErrRewritten.
type Verbatim struct {
	ResolveStream ledger.StreamResolver
	// NewDecoder, if set, returns a transformer that converts the content to UTF-8.
	NewDecoder func() transform.Transformer
}

// NewReader returns a verbatim Reader of file. The caller must close file.
func (v Verbatim) NewReader(file *os.File, name string, l *ledger.Ledger) *Reader {
	r := &Reader{Name: name, file: file, ledger: l, verbatim: &v}
	r.Rollback()
	return r
}
