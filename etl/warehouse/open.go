package warehouse

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"weir/etl/warehouse/filecache"
	"weir/etl/warehouse/schema"
	"weir/internal/storage"
)

// privateDirName is the subdirectory of a data directory for a warehouse that has no URL.
const privateDirName = "warehouse"

// ErrNoWarehouse means that a directory contains no warehouse.
var ErrNoWarehouse = errors.New("no warehouse")

var errInvalidURL = errors.New("the warehouse location must be hdfs://HOST:PORT/PATH, or an absolute local path")

// Config locates a warehouse.
type Config struct {
	// DataDir contains the warehouse, unless URL is set. It always contains what stays on
	// this host: rejected lines, files staged for upload, and the cache.
	DataDir string
	// URL locates a warehouse that several collectors may share: an hdfs:// or file:// URL,
	// or an absolute local path.
	URL    string
	Hadoop storage.Options
	// CacheBytes limits the local copies of the files of a warehouse on HDFS.
	CacheBytes int64
	// Schema defaults to schema.Hits.
	Schema *schema.Table
}

// ValidateURL rejects a URL such as namenode:8020/weir, which would otherwise be created
// as a relative local directory. It accepts the empty URL.
func ValidateURL(url string) error {
	if url != "" && !storage.IsURL(url) && !filepath.IsAbs(url) {
		return errInvalidURL
	}
	return nil
}

// Open opens an existing warehouse. The caller must close it.
func Open(config Config) (*Warehouse, error) {
	return connectWarehouse(config, (*Warehouse).checkExists)
}

// Create opens a warehouse, and initializes it if it does not exist. The caller must close it.
func Create(config Config) (*Warehouse, error) {
	return connectWarehouse(config, (*Warehouse).initializeIfMissing)
}

// CreateTemporary initializes a warehouse for one report in dataDir. It syncs nothing.
func CreateTemporary(dataDir string) (*Warehouse, error) {
	w := newPrivateWarehouse(dataDir, localDisk{skipsSync: true}, schema.Hits)
	return w, w.initialize()
}

// connectWarehouse resolves config to a file system, and calls prepare on the warehouse there.
func connectWarehouse(config Config, prepare func(*Warehouse) error) (*Warehouse, error) {
	if err := ValidateURL(config.URL); err != nil {
		return nil, err
	}
	dataDir, err := filepath.Abs(config.DataDir)
	if err != nil {
		return nil, err
	}
	config.DataDir = dataDir
	if config.URL == "" {
		w := newPrivateWarehouse(dataDir, localDisk{}, cmp.Or(config.Schema, schema.Hits))
		if err := prepare(w); err != nil {
			return nil, err
		}
		return w, nil
	}
	url := config.URL
	if !storage.IsURL(url) {
		url = storage.Local{}.URL(url)
	}
	fsys, dir, err := storage.Resolve(url, config.Hadoop)
	if err != nil {
		return nil, err
	}
	return connectShared(fsys, filepath.Clean(dir), config, prepare)
}

func newPrivateWarehouse(dataDir string, disk localDisk, table *schema.Table) *Warehouse {
	files := &FileStore{fs: disk, dir: filepath.Join(dataDir, privateDirName), disk: disk, rejectsDir: filepath.Join(dataDir, Rejects)}
	return newWarehouse(files, table)
}

func newWarehouse(files *FileStore, table *schema.Table) *Warehouse {
	files.format = table.Format
	log := &commitLog{fs: files.fs, dir: filepath.Join(files.dir, logDirName), disk: files.disk, isRemote: files.IsRemote(), format: table.Format}
	log.lastSnapshot.Store(new(Snapshot))
	return &Warehouse{Files: files, Schema: table, log: log}
}

// connectShared takes ownership of fsys, and calls prepare on the warehouse in its directory dir.
func connectShared(fsys storage.FS, dir string, config Config, prepare func(*Warehouse) error) (*Warehouse, error) {
	files := &FileStore{fs: localDisk{}, dir: dir, isShared: true}
	if _, isLocal := fsys.(storage.Local); !isLocal {
		files.fs = fsys
		files.remote = &remoteFiles{
			fs:         fsys,
			dir:        dir,
			stagingDir: filepath.Join(config.DataDir, "staging"),
			cache:      filecache.New(filepath.Join(config.DataDir, "cache"), config.CacheBytes),
		}
	}
	w := newWarehouse(files, cmp.Or(config.Schema, schema.Hits))
	err := prepare(w)
	if err == nil {
		err = files.disk.MkdirAll(config.DataDir)
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	// Each warehouse has its own rejects directory, named independently of its URL.
	// Otherwise the garbage collection of one would delete the rejects of another.
	id := sha256.Sum256(w.LastSnapshot().VisitorKey)
	files.rejectsDir = filepath.Join(config.DataDir, fmt.Sprintf("%s-%x", Rejects, id[:4]))
	return w, nil
}

// checkExists returns ErrNoWarehouse if the commit log is empty.
func (w *Warehouse) checkExists() error {
	snapshot, err := w.Snapshot()
	if err == nil && snapshot.Version == 0 {
		return ErrNoWarehouse
	}
	return err
}

func (w *Warehouse) initializeIfMissing() error {
	// The directory is listed first, because another process may initialize it at any time.
	entries, _ := w.Files.fs.ReadDir(w.Files.dir) // checkExists reports any error.
	if err := w.checkExists(); !errors.Is(err, ErrNoWarehouse) {
		return err
	}
	location := w.log.formatPath(w.Files.dir)
	switch {
	case slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == Hits }):
		return fmt.Errorf("warehouse directory %s has hits but no commit log: restore the data directory from a backup", location)
	case w.Files.isShared && slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() != logDirName }):
		return fmt.Errorf("warehouse directory %s is not empty and has no commit log: set --warehouse to an empty directory", location)
	}
	if err := w.initialize(); err != nil && !errors.Is(err, ErrConflict) {
		return err
	}
	return w.checkExists()
}

// initialize writes the first commit, which sets a random visitor key.
func (w *Warehouse) initialize() error {
	if err := w.log.createDir(); err != nil {
		return err
	}
	visitorKey := make([]byte, 16)
	rand.Read(visitorKey)
	return w.Commit(Change{VisitorKey: visitorKey})
}
