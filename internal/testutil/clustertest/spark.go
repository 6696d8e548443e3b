//go:build linux

package clustertest

import "testing"

// StartSpark returns the HOST:PORT of the shared Spark Connect server, and starts it if
// necessary. The server reads local files by path and HDFS files by full URL.
func StartSpark(t testing.TB) string {
	t.Helper()
	_, settings := startService(t, "spark")
	return settings["SPARK_CONNECT"]
}
