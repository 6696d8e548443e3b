package e2e

import (
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"weir/internal/testutil/must"
	"weir/internal/testutil/testport"
)

// assertFindings fails unless result has expectedExitCode, and a stdout line that matches each pattern.
func assertFindings(t *testing.T, result commandResult, expectedExitCode int, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)^" + pattern).MatchString(result.stdout) {
			t.Errorf("no line matches %q:\n%s%s", pattern, result.stdout, result.stderr)
		}
	}
	if result.exitCode != expectedExitCode {
		t.Errorf("got exit code %d, expected %d:\n%s%s", result.exitCode, expectedExitCode, result.stdout, result.stderr)
	}
}

func runDoctor(t *testing.T, args ...string) commandResult {
	t.Helper()
	cmd := newWeirCommand(t, append([]string{"doctor"}, args...)...)
	cmd.Env = append(cmd.Env, "WEIR_LISTEN=127.0.0.1:0")
	return runCommand(t, cmd)
}

// snapshotTree returns the size, mode and modification time of each path under dir.
func snapshotTree(t *testing.T, dir string) map[string]string {
	tree := map[string]string{}
	must.Succeed(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil {
			tree[path] = fmt.Sprint(info.Size(), info.Mode(), info.ModTime())
		}
		return err
	}))
	return tree
}

func TestDoctorPassesHealthyHostAndModifiesNoFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	log := writeFile(t, dir, "shop.log", strings.Repeat("an older format\n", 50)+formatRequestLines(1, 3000))
	conf := writeFile(t, dir, "nginx.conf", "pid "+dir+"/nginx.pid; http { server { server_name shop.example.com; access_log "+log+"; } }")
	runWeir(t, "import", log, "--data", dir+"/data")
	before := snapshotTree(t, dir)

	broker := startFakeKafka(t, testport.ReservePort(t))
	args := []string{"--nginx-conf", conf, "--rotate", "@daily", "--kafka", broker, "--hdfs", "file://" + dir + "/archive/%Y"}
	assertFindings(t, runDoctor(t, append(args, "--data", dir+"/data")...), 0,
		`ok +nginx .* 1 access log`, `ok +log .*site shop.example.com.* 1000 of the last 1000`, `ok +rotation +weir can rotate`,
		`ok +warehouse +3,000 hits stored, 50 lines rejected`, `\w+ +disk`, `\w+ +geo .* 20\d\d-`, `ok +dashboard .* free`,
		`ok +kafka .* no topic weir yet`, `ok +hdfs`)
	assertFindings(t, runCommand(t, newAgentCommand(t, slices.Concat([]string{"doctor", "--data", dir + "/new"}, args)...)), 0,
		`ok +data .* will be created`, `ok +kafka .* no topic weir yet`)
	if after := snapshotTree(t, dir); !maps.Equal(before, after) {
		t.Errorf("doctor changed the files from\n%v\nto\n%v", before, after)
	}
}

func TestDoctorReportsEachFailureWithHint(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	log, closedAddress := writeFile(t, dir, "access.log", formatRequestLines(1, 10)), testport.ReserveAddress(t)
	unrelatedServer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/healthz" || r.Header.Get("Authorization") != "" {
			t.Errorf("doctor requested %s, with %v", r.URL, r.Header)
		}
		fmt.Fprintln(w, "ok")
	}))
	defer unrelatedServer.Close()
	unresponsiveListener, err := net.Listen("tcp", "127.0.0.1:0")
	must.Succeed(t, err)
	defer unresponsiveListener.Close()
	config := writeFile(t, dir, "weir.toml", `password = "s3cret"
webhook = "`+unrelatedServer.URL+`/s3cret"
engine = "spark://`+closedAddress+`/;token=s3cret"
warehouse = "hdfs://alice:s3cret@`+closedAddress+`/weir"`)
	must.Succeed(t, os.Chmod(config, 0o644))

	result := runDoctor(t, log, writeFile(t, dir, "other.log", "token=s3cret\n"), writeFile(t, dir, "mixed.log", formatRequestLines(1, 3)+"s3cret\n"),
		"--config", config, "--data", log+"/data", "--listen", unrelatedServer.Listener.Addr().String(), "--retain", "soon", "--rotate", "@daily",
		"--pid-file", writeFile(t, dir, "pid", "none"), "--kafka", closedAddress, "--hdfs", "hdfs://"+unresponsiveListener.Addr().String()+"/logs")
	assertFindings(t, result, 1,
		`warn +config .* chmod o-r`, `FAIL +setup +--retain soon`, `FAIL +data .* --data`, `ok +log .*access.log`,
		`FAIL +log .*other.log.* 0 of .* --log-format`, `warn +log .*mixed.log.* 3 of the last 4`, `FAIL +rotation .* --pid-file`,
		`FAIL +dashboard .* --listen`, `FAIL +kafka .* refused`, `FAIL +hdfs .* --hdfs`, `FAIL +warehouse`, `FAIL +spark .* --engine`)
	unquoted := runDoctor(t, "--config", writeFile(t, dir, "bad.toml", "\npassword = secret"))
	if output := result.stdout + result.stderr; strings.Contains(output, "s3cret") {
		t.Errorf("the output contains a secret:\n%s", output)
	}
	if !strings.Contains(unquoted.stderr, "bad.toml:2") || strings.Contains(unquoted.stderr, "secret") {
		t.Errorf("unquoted password: got %q, expected the line number but not the value", unquoted.stderr)
	}
}

func TestDoctorRecognizesWeirOnListenAddress(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	log := writeFile(t, dir, "access.log", formatRequestLines(1, 10))
	address := strings.TrimPrefix(startWeir(t, "run", log, "--data", dir+"/data").URL, "http://")
	assertFindings(t, runDoctor(t, log, "--data", dir+"/data", "--listen", address), 0, `ok +data .* weir run is using it`, `ok +dashboard +weir is serving`)
	assertFindings(t, runDoctor(t, log, "--data", dir+"/other", "--listen", address), 1, `FAIL +dashboard`)
}
