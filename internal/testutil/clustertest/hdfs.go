//go:build linux

package clustertest

import (
	"strconv"
	"testing"
)

// HDFSCluster is a namenode and the datanodes 0 and 1, with two replicas of each
// block. Its superuser is the user who runs the tests.
type HDFSCluster struct {
	URL      string // hdfs://HOST:PORT
	Namenode string // HOST:PORT
	ConfDir  string // for HADOOP_CONF_DIR

	cluster
}

// StartHDFS returns the shared cluster, and starts it if necessary.
func StartHDFS(t testing.TB) *HDFSCluster {
	t.Helper()
	servers, settings := startService(t, "hdfs")
	namenode := settings["HDFS_NAMENODE"]
	return &HDFSCluster{URL: "hdfs://" + namenode, Namenode: namenode, ConfDir: settings["HDFS_CONF_DIR"], cluster: servers}
}

// GenerateDirectoryPath returns a unique absolute path, to append to URL. It does not
// create the directory.
func (h *HDFSCluster) GenerateDirectoryPath() string { return "/" + generateUniqueName(h.t) }

// RunDFS runs Hadoop's "hdfs dfs", as in RunDFS("-text", path), and returns its output.
func (h *HDFSCluster) RunDFS(args ...string) string {
	h.t.Helper()
	return h.runTool("dfs", args...)
}

// KillDatanode sends SIGKILL to a datanode, which stays down until RestartDatanode or the
// end of the test. The namenode marks it stale after about 3 seconds.
func (h *HDFSCluster) KillDatanode(index int) {
	h.t.Helper()
	h.killProcess("datanode" + strconv.Itoa(index))
}

// RestartDatanode starts a datanode with its previous port and blocks.
func (h *HDFSCluster) RestartDatanode(index int) {
	h.t.Helper()
	h.runScript("start", "datanode"+strconv.Itoa(index))
}
