// Package powercut simulates crashes in tests. It tracks what a program syncs
// under a directory, and builds the directory tree that a crash would leave.
package powercut

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"weir/internal/durable"
)

// Simulator installs the process-wide durable.InstallWatcher hook, and dispatches it
// to any number of disks. Tests that create a Simulator must not run in parallel.
type Simulator struct{ disks sync.Map }

// New returns a Simulator that is active until the test ends.
func New(t testing.TB) *Simulator {
	s := new(Simulator)
	t.Cleanup(durable.InstallWatcher(func(op durable.Op, path string) (err error) {
		s.disks.Range(func(disk, _ any) bool {
			if d := disk.(*Disk); strings.HasPrefix(path+"/", d.root+"/") {
				err = d.handleOperation(op, path)
			}
			return err == nil
		})
		return err
	}))
	return s
}

// Disk is a directory tree whose durable state the Simulator tracks.
type Disk struct {
	t    testing.TB
	root string
	hook Hook

	mu    sync.Mutex
	nodes map[uint64]*node // by inode
}

// Hook is called before each write, sync and rename, with the path relative to the
// disk's root, and fails the operation by returning an error. While it runs no
// other operation starts, and it may call captureImage for the image that a crash would leave.
type Hook func(op durable.Op, path string, captureImage func(Crash) Image) error

// node is a file or directory as of its last sync.
type node struct {
	file    *os.File // open, so that its inode is not reused
	isDir   bool
	content []byte
	entries map[string]*node
}

// Watch starts tracking root, and calls hook before each operation. The current content counts as durable.
func (s *Simulator) Watch(t testing.TB, root string, hook Hook) *Disk {
	d := &Disk{t: t, root: root, hook: hook, nodes: map[uint64]*node{}}
	d.checkError(filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
		d.recordSync(path)
		return err
	}))
	s.disks.Store(d, nil)
	t.Cleanup(func() {
		s.disks.Delete(d)
		for _, n := range d.nodes {
			n.file.Close()
		}
	})
	return d
}

func (d *Disk) handleOperation(op durable.Op, path string) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if err := d.hook(op, strings.TrimPrefix(path[len(d.root):], "/"), d.captureImage); err != nil {
		return &fs.PathError{Op: string(op), Path: path, Err: err}
	}
	if op == durable.OpSync {
		d.recordSync(path)
	}
	return nil
}

// MarkDurable makes the files or directories at paths durable, as the kernel's writeback
// eventually does, without calling the hook.
func (d *Disk) MarkDurable(paths ...string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, path := range paths {
		d.recordSync(path)
	}
}

func (d *Disk) recordSync(path string) {
	switch n := d.findNode(path); {
	case n == nil:
	case n.isDir:
		n.entries = d.readCurrentEntries(path)
	default:
		n.content = d.readCurrentContent(n)
	}
}

// findNode returns the node of path, or nil if path has just been removed.
func (d *Disk) findNode(path string) *node {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) || !d.checkError(err) {
		return nil
	}
	info, err := file.Stat()
	if !d.checkError(err) {
		return nil
	}
	inode := info.Sys().(*syscall.Stat_t).Ino
	if d.nodes[inode] == nil {
		d.nodes[inode] = &node{file: file, isDir: info.IsDir()}
	} else {
		file.Close()
	}
	return d.nodes[inode]
}

// readCurrentEntries returns the current entries of dir. It retries if a concurrent rename moves an entry.
func (d *Disk) readCurrentEntries(dir string) map[string]*node {
	listed, _ := os.ReadDir(dir) // a removed directory counts as empty
	entries := map[string]*node{}
	for _, entry := range listed {
		child := d.findNode(filepath.Join(dir, entry.Name()))
		if child == nil && !d.t.Failed() {
			return d.readCurrentEntries(dir)
		}
		entries[entry.Name()] = child
	}
	return entries
}

func (d *Disk) readCurrentContent(n *node) []byte {
	content, err := io.ReadAll(io.NewSectionReader(n.file, 0, 1<<62))
	d.checkError(err)
	return content
}

func (d *Disk) checkError(err error) (ok bool) {
	if err != nil {
		d.t.Error("powercut:", err)
	}
	return err == nil
}

// Crash is a kind of crash, which determines how much unsynced data survives.
type Crash string

// The kinds of crash.
const (
	// PowerCut keeps only what was synced.
	PowerCut Crash = "power cut"
	// TornPowerCut also keeps every directory entry and file length. Of the unsynced data
	// appended to a file, it keeps the first half and zeroes the second.
	TornPowerCut Crash = "torn power cut"
	// Kill keeps everything, as killing a process does.
	Kill Crash = "kill"
)

// Image maps each file's path to its content. A directory's path ends in a slash.
type Image map[string][]byte

// CaptureImage returns what a crash would leave now.
func (d *Disk) CaptureImage(crash Crash) Image {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.captureImage(crash)
}

func (d *Disk) captureImage(crash Crash) Image {
	image := Image{}
	var addEntries func(dir string, entries map[string]*node)
	addEntries = func(dir string, entries map[string]*node) {
		if crash != PowerCut {
			entries = d.readCurrentEntries(filepath.Join(d.root, dir))
		}
		for name, n := range entries {
			if n.isDir {
				image[dir+name+"/"] = nil
				addEntries(dir+name+"/", n.entries)
			} else {
				image[dir+name] = d.getSurvivingContent(n, crash)
			}
		}
	}
	addEntries("", d.findNode(d.root).entries)
	return image
}

func (d *Disk) getSurvivingContent(n *node, crash Crash) []byte {
	if crash == PowerCut {
		return n.content
	}
	currentContent := d.readCurrentContent(n)
	if crash == TornPowerCut && bytes.HasPrefix(currentContent, n.content) {
		clear(currentContent[(len(n.content)+len(currentContent))/2:])
	}
	return currentContent
}

// Equal reports whether two images are the same.
func (image Image) Equal(other Image) bool { return maps.EqualFunc(image, other, bytes.Equal) }

// Restore writes the image into a new directory.
func (image Image) Restore(t testing.TB) (root string) {
	t.Helper()
	root = t.TempDir()
	for path, content := range image {
		dir, name := filepath.Split(path)
		err := os.MkdirAll(filepath.Join(root, dir), durable.DirMode)
		if err == nil && name != "" {
			err = os.WriteFile(filepath.Join(root, path), content, durable.FileMode)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}
