// Package hdfs is the HDFS client behind storage.FS, whose documentation specifies the
// file operations. It adds reconnection, namenode failover, timeouts and Kerberos
// re-login to github.com/colinmarc/hdfs.
package hdfs

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	hdfsrpc "github.com/colinmarc/hdfs/v2"

	"weir/internal/kerberos"
)

// Modes of new files and directories. HDFS gives them the group of their parent.
const (
	fileMode = 0o640
	dirMode  = 0o750
)

const defaultTimeout = 30 * time.Second

// Options configure a Client. The zero value behaves like Hadoop's own client.
type Options struct {
	Credentials kerberos.Credentials
	// ProxyUser is the user to impersonate.
	ProxyUser string
	// Timeout bounds each wait for a server. The default is 30 seconds.
	Timeout time.Duration
}

// Client accesses one HDFS cluster. It is safe for concurrent use.
type Client struct {
	authority      string
	rpcOptions     hdfsrpc.ClientOptions
	credentials    kerberos.Credentials
	proxyUser      string
	useKerberos    bool
	canFailOver    bool
	timeout        time.Duration
	replicaCount   int64 // 0 selects the namenode's default
	blockSizeBytes int64 // 0 selects the namenode's default
	pipelineHealth pipelineHealth
	// lifetime is canceled by Close, which closes every connection.
	lifetime context.Context
	cancel   context.CancelFunc

	connectMu       sync.Mutex // acquired before mu; guards the next two fields
	connectErr      error
	connectFailedAt time.Time

	mu             sync.Mutex
	addresses      []string
	currentSession *session
}

// NewClient returns a client for authority, which is a nameservice in conf or a
// namenode's address. The client connects on first use.
func NewClient(conf Conf, authority string, options Options) (*Client, error) {
	addresses, addressErr := conf.resolveNamenodes(authority)
	replicaCount, replicaErr := conf.parseNumber("dfs.replication")
	blockSizeBytes, blockSizeErr := conf.parseNumber("dfs.blocksize")
	if err := cmp.Or(addressErr, replicaErr, blockSizeErr, options.Credentials.Validate()); err != nil {
		return nil, err
	}
	c := &Client{
		authority:      authority,
		rpcOptions:     hdfsrpc.ClientOptionsFromConf(conf.properties),
		credentials:    options.Credentials,
		proxyUser:      options.ProxyUser,
		canFailOver:    len(addresses) > 1,
		timeout:        cmp.Or(options.Timeout, defaultTimeout),
		replicaCount:   replicaCount,
		blockSizeBytes: blockSizeBytes,
		addresses:      addresses,
	}
	c.useKerberos = c.rpcOptions.KerberosClient != nil || options.Credentials.Keytab != ""
	c.lifetime, c.cancel = context.WithCancel(context.Background())
	c.rpcOptions.User = cmp.Or(options.ProxyUser, options.Credentials.ShortName(), GetUserName())
	c.rpcOptions.DatanodeDialFunc = c.dialDatanode
	return c, nil
}

// HomeDirectory returns the directory against which Hadoop resolves relative paths.
func (c *Client) HomeDirectory() string { return "/user/" + c.rpcOptions.User }

// Namenodes returns the namenode addresses in the order that the next connection tries them.
func (c *Client) Namenodes() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.addresses)
}

// URL returns the hdfs:// URL of path, without escaping it.
func (c *Client) URL(path string) string { return "hdfs://" + c.authority + path }

// Close closes all connections and interrupts pending calls. It is idempotent.
func (c *Client) Close() error {
	c.cancel()
	c.mu.Lock()
	s := c.currentSession
	c.mu.Unlock()
	if s != nil {
		c.retireSession(s)
	}
	return nil
}

// Stat returns the metadata of path.
func (c *Client) Stat(path string) (info fs.FileInfo, err error) {
	err = c.callNamenode("stat", path, idempotent, func(s *session) (err error) {
		info, err = s.Stat(path)
		return err
	})
	return info, err
}

// ReadDir returns the entries of the directory at path, sorted by name.
func (c *Client) ReadDir(path string) (entries []fs.DirEntry, err error) {
	err = c.callNamenode("list", path, idempotent, func(s *session) error {
		infos, err := s.ReadDir(path)
		for _, info := range infos {
			entries = append(entries, fs.FileInfoToDirEntry(info))
		}
		return err
	})
	return entries, err
}

// CountEntries returns the number of entries in directory without a call to the
// namenode. known is false unless directory came from Client.ReadDir with a count.
func CountEntries(directory fs.DirEntry) (count int, known bool) {
	info, err := directory.Info()
	if err != nil {
		return 0, false
	}
	status, ok := info.Sys().(*hdfsrpc.FileStatus)
	if !ok {
		return 0, false
	}
	return int(status.GetChildrenNum()), status.GetChildrenNum() >= 0
}

// MkdirAll creates path and its parents. They are group-writable if the nearest
// existing ancestor is group-writable but not world-writable, which lets an operator
// grant access to a query engine that runs as another user.
func (c *Client) MkdirAll(path string) error {
	return c.callNamenode("mkdir", path, idempotent, func(s *session) error {
		ancestor, err := s.Stat(path)
		if err == nil && ancestor.IsDir() {
			return nil
		}
		for dir := path; errors.Is(err, fs.ErrNotExist) && len(dir) > 1; {
			dir = filepath.Dir(dir)
			ancestor, err = s.Stat(dir)
		}
		if err != nil {
			return err
		}
		if ancestor.Mode()&0o022 == 0o020 {
			return s.MkdirAll(path, dirMode|0o020)
		}
		return s.MkdirAll(path, dirMode)
	})
}

// Rename atomically moves oldPath to newPath.
func (c *Client) Rename(oldPath, newPath string) error {
	return c.callNamenode("rename", oldPath, nonIdempotent, func(s *session) error {
		err := s.Rename(oldPath, newPath)
		remoteErr, ok := errors.AsType[remoteError](err)
		if ok && strings.Contains(remoteErr.Message(), "destination directory is not empty") {
			return fs.ErrExist // Hadoop throws a plain IOException for this
		}
		return err
	})
}

// Remove deletes a file or an empty directory.
func (c *Client) Remove(path string) error {
	return c.callNamenode("remove", path, nonIdempotent, func(s *session) error { return s.Remove(path) })
}

// RemoveAll deletes path recursively.
func (c *Client) RemoveAll(path string) error {
	return c.callNamenode("remove", path, idempotent, func(s *session) error { return s.RemoveAll(path) })
}

// Chtimes sets the modification and access times of path.
func (c *Client) Chtimes(path string, modTime time.Time) error {
	return c.callNamenode("touch", path, idempotent, func(s *session) error { return s.Chtimes(path, modTime, modTime) })
}
