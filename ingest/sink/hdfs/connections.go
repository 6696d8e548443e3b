package hdfs

import (
	"slices"
	"sync"

	"weir/internal/storage"
)

// connectionCount is the number of concurrent file uploads. Each has its own
// connection, since a connection carries one call at a time.
const connectionCount = 8

// outputDir is a directory and the connections to its file system.
type outputDir struct {
	storage.FS  // connections[0]
	connections []storage.FS
	path        string
}

// resolveOutputDir resolves url without connecting. Each connection opens on first use.
func resolveOutputDir(url string, access storage.Options) (dir outputDir, err error) {
	dir.connections = make([]storage.FS, connectionCount)
	for i := range dir.connections {
		dir.connections[i], dir.path, err = storage.Resolve(url, access)
		if err != nil {
			return dir, err
		}
	}
	dir.FS = dir.connections[0]
	return dir, nil
}

func (d outputDir) closeConnections() {
	for _, connection := range d.connections {
		connection.Close()
	}
}

// connectionAllocator allocates indexes into outputDir.connections.
type connectionAllocator struct {
	semaphore chan struct{}
	mu        sync.Mutex
	inUse     [connectionCount]bool
}

// acquireIndex blocks until an index is free. It returns the lowest, so that a sink
// with little traffic opens only one connection.
func (a *connectionAllocator) acquireIndex() int {
	a.semaphore <- struct{}{}
	a.mu.Lock()
	defer a.mu.Unlock()
	index := slices.Index(a.inUse[:], false)
	a.inUse[index] = true
	return index
}

func (a *connectionAllocator) releaseIndex(index int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.inUse[index] = false
	<-a.semaphore
}
