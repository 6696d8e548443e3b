//go:build linux

package clustertest

import (
	"path/filepath"
	"strconv"
	"testing"
)

// SecureHDFSCluster is two namenodes behind a nameservice, and one datanode. It requires
// Kerberos, and encrypts both RPCs and data transfer. Namenode 0 is active when a test
// begins.
type SecureHDFSCluster struct {
	URL     string // hdfs://NAMESERVICE
	ConfDir string // for HADOOP_CONF_DIR

	Krb5Conf  string // for KRB5_CONFIG
	Principal string // a superuser, who may also impersonate any other user
	Keytab    string // Principal's keys
	CCache    string // Principal's ticket from kinit, for KRB5CCNAME

	cluster
	activeIndex int
}

// StartSecureHDFS returns the shared cluster with Kerberos and high availability, and
// starts it if necessary.
func StartSecureHDFS(t testing.TB) *SecureHDFSCluster {
	t.Helper()
	servers, settings := startService(t, "secure-hdfs")
	confDirectory := settings["SECURE_HDFS_CONF_DIR"]
	h := &SecureHDFSCluster{
		URL: "hdfs://secure", ConfDir: confDirectory, Krb5Conf: filepath.Join(confDirectory, "krb5.conf"), Principal: "weir@WEIR.TEST",
		Keytab: filepath.Join(confDirectory, "weir.keytab"), CCache: filepath.Join(confDirectory, "weir.ccache"), cluster: servers,
	}
	t.Cleanup(func() {
		if h.activeIndex != 0 {
			h.SwapNamenodes()
		}
	})
	return h
}

// GenerateDirectoryPath returns a unique absolute path, to append to URL. It does not
// create the directory.
func (h *SecureHDFSCluster) GenerateDirectoryPath() string { return "/" + generateUniqueName(h.t) }

// RunDFS runs Hadoop's "hdfs dfs" as Principal, and returns its output.
func (h *SecureHDFSCluster) RunDFS(args ...string) string {
	h.t.Helper()
	return h.runTool("secure-dfs", args...)
}

// SwapNamenodes swaps the active and the standby namenode.
func (h *SecureHDFSCluster) SwapNamenodes() {
	h.t.Helper()
	h.runTool("secure-haadmin", "-failover", "nn"+strconv.Itoa(h.activeIndex), "nn"+strconv.Itoa(1-h.activeIndex))
	h.activeIndex = 1 - h.activeIndex
}

// KillActiveNamenode sends SIGKILL to the active namenode, which stays down until the end
// of the test, and makes the standby active.
func (h *SecureHDFSCluster) KillActiveNamenode() {
	h.t.Helper()
	h.killProcess("secure-namenode" + strconv.Itoa(h.activeIndex))
	h.SwapNamenodes()
}

// RunWithoutActiveNamenode calls action while both namenodes are in standby, as they are
// during a failover, and then makes the previously active namenode active again.
func (h *SecureHDFSCluster) RunWithoutActiveNamenode(action func()) {
	h.t.Helper()
	namenodeID := "nn" + strconv.Itoa(h.activeIndex)
	h.runTool("secure-haadmin", "-transitionToStandby", namenodeID)
	defer h.runTool("secure-haadmin", "-transitionToActive", namenodeID)
	action()
}
