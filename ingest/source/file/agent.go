package file

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/zeebo/xxh3"

	"weir/ingest"
	"weir/ingest/logfile/ledger"
	"weir/internal/durable"
)

// agentSource is a tailer that has exclusive use of its ledger.
type agentSource struct {
	*tailer
	bindings *bindingTracker
	lock     *flock.Flock
}

// getLedgerDirectory returns the source's subdirectory of ledgerRoot, which several
// sources may share.
func getLedgerDirectory(ledgerRoot string, env ingest.Env) string {
	return filepath.Join(ledgerRoot, fmt.Sprintf("%016x", xxh3.HashString(env.StateDir)))
}

func newOwnerLock(ledgerDirectory string) *flock.Flock {
	return flock.New(filepath.Join(ledgerDirectory, "owner"))
}

// openAgentSource locks and opens the ledger in ledgerDirectory, and sets bindings as
// the tracker of base.
func openAgentSource(base *tailer, bindings *bindingTracker, ledgerDirectory string) (*agentSource, error) {
	if err := durable.MkdirAll(ledgerDirectory); err != nil {
		return nil, err
	}
	lock := newOwnerLock(ledgerDirectory)
	locked, err := lock.TryLock()
	if err != nil {
		return nil, err
	}
	if !locked {
		return nil, fmt.Errorf("%s is in use: this agent is running already", ledgerDirectory)
	}
	bindings.ledger, err = ledger.Open(ledgerDirectory)
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	bindings.cursor, bindings.logger = &ledger.Cursor{Ledger: bindings.ledger, Name: "agent"}, base.logger
	base.tracker = bindings
	return &agentSource{base, bindings, lock}, nil
}

// Close implements io.Closer.
func (s *agentSource) Close() error {
	closeErr := s.bindings.ledger.Close()
	return errors.Join(closeErr, s.lock.Unlock())
}

// withOpenFile opens selected for the duration of visit. It skips a file that no longer
// exists, and an unreadable one, which the tailer reports later.
func withOpenFile(selected selectedFile, visit func(file *tailedFile) error) error {
	file, err := openSelectedFile(selected)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.file.Close()
	file.id = getFileID(file)
	return visit(file)
}

// predatesRecord reports whether file was created before Flume last wrote the state file
// that recordInfo describes. If not, file only reuses a name or inode recorded there.
func predatesRecord(file *tailedFile, recordInfo fs.FileInfo) bool {
	return file.id.BirthTime <= recordInfo.ModTime().UnixNano()
}

// resolveExistingDirectory returns the absolute form of path, which must be a directory.
func resolveExistingDirectory(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(path)
	if err == nil && !info.IsDir() {
		return "", fmt.Errorf("%s is not a directory", path)
	}
	return path, err
}
