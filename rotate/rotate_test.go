//go:build linux

package rotate

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"weir/internal/logname"
	"weir/internal/testutil/must"
)

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	must.Succeed(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must.Succeed(t, os.WriteFile(path, []byte(content), 0o644))
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	must.Succeed(t, err)
	return string(content)
}

// listDirectory returns the paths in dir, including hidden ones.
func listDirectory(t *testing.T, dir string) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(dir, "*"))
	must.Succeed(t, err)
	return paths
}

func readDirectoryContents(t *testing.T, dir string) []string {
	t.Helper()
	var contents []string
	for _, path := range listDirectory(t, dir) {
		contents = append(contents, readFile(t, path))
	}
	return contents
}

func expectContents(t *testing.T, dir string, expected ...string) {
	t.Helper()
	if got := readDirectoryContents(t, dir); !slices.Equal(got, expected) {
		t.Errorf("files %v: got contents %q, expected %q", listDirectory(t, dir), got, expected)
	}
}

func expectError(t *testing.T, err error, expectedText string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), expectedText) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got error %v, expected one line with %q", err, expectedText)
	}
}

func statFile(t *testing.T, path string) (st unix.Stat_t) {
	t.Helper()
	must.Succeed(t, unix.Stat(path, &st))
	return st
}

// createDirectoryOnOtherFileSystem returns a new directory on a different file system than referencePath.
func createDirectoryOnOtherFileSystem(t *testing.T, referencePath string) string {
	t.Helper()
	dir, err := os.MkdirTemp("/dev/shm", "weir-test-") //nolint:usetesting // it must be on tmpfs
	must.Succeed(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	if statFile(t, dir).Dev == statFile(t, referencePath).Dev {
		t.Fatal("TMPDIR must not be inside /dev/shm")
	}
	return dir
}

// newIdleLogRotator returns a rotator for a one-line log that no nginx has open.
func newIdleLogRotator(t *testing.T) (r *Rotator, logPath string) {
	t.Helper()
	logPath = filepath.Join(t.TempDir(), "access.log")
	writeFile(t, logPath, "1\n")
	r, err := New(Config{LogPaths: []string{logPath, logPath}, SpoolDirectory: filepath.Join(t.TempDir(), "a", "spool")})
	must.Succeed(t, err)
	return r, logPath
}

func rotateLogs(t *testing.T, r *Rotator) Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	result, err := r.Rotate(ctx)
	must.Succeed(t, err)
	return result
}

func TestRotateSucceedsWithoutRunningNginx(t *testing.T) {
	exited := exec.Command("true")
	must.Succeed(t, exited.Run())
	for name, pid := range map[string]string{"no pid file": "", "empty": "\n", "stale": strconv.Itoa(exited.Process.Pid)} {
		t.Run(name, func(t *testing.T) {
			r, logPath := newIdleLogRotator(t)
			r.pidFile = filepath.Join(t.TempDir(), "nginx.pid")
			if pid != "" {
				writeFile(t, r.pidFile, pid)
			}
			result := rotateLogs(t, r)
			if len(result.Published) != 1 || !logname.IsSpooledFrom(result.Published[0], logPath) {
				t.Errorf("result = %+v", result)
			}
			secondResult := rotateLogs(t, r)
			if len(secondResult.Published) != 0 {
				t.Errorf("an empty log was rotated: %+v", secondResult)
			}
			expectContents(t, r.spoolDirectory, "1\n")
			expectContents(t, filepath.Dir(logPath), "")
		})
	}
}

func TestMasterTitleMatchesForksOfNginx(t *testing.T) {
	for title, expected := range map[string]bool{
		"angie: master process v1.10.3 #1 [/usr/sbin/angie]": true, "nginx: master process nginx": true,
		"angie: worker process #1": false, "grep nginx: master": false,
	} {
		if masterTitlePattern.MatchString(title) != expected {
			t.Errorf("%q: expected a match to be %t", title, expected)
		}
	}
}

func TestRotateDoesNotSignalUnrelatedProcess(t *testing.T) {
	for _, title := range []string{"sleep", "nginx: master process"} {
		unrelated := exec.Command("sleep", "60")
		unrelated.Args[0] = title
		must.Succeed(t, unrelated.Start())
		r, logPath := newIdleLogRotator(t)
		r.pidFile = filepath.Join(t.TempDir(), "nginx.pid")
		writeFile(t, r.pidFile, fmt.Sprintln(unrelated.Process.Pid))
		_, err := r.Rotate(t.Context())
		expectError(t, err, "not an nginx master")
		expectContents(t, filepath.Dir(logPath), "1\n")
		must.Succeed(t, unrelated.Process.Kill())
		err = unrelated.Wait()
		if unrelated.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
			t.Errorf("%s: got exit status %v, expected SIGKILL", title, err)
		}
	}
}

func TestRotateRejectsLogOfAnotherProgram(t *testing.T) {
	r, logPath := newIdleLogRotator(t)
	writer, err := os.OpenFile(logPath, os.O_WRONLY|os.O_APPEND, 0)
	must.Succeed(t, err)
	defer writer.Close()
	_, err = r.Rotate(t.Context())
	expectError(t, err, "--pid-file")
	r.pidFile = filepath.Join(t.TempDir(), "nginx.pid")
	writeFile(t, r.pidFile, "nginx")
	_, err = r.Rotate(t.Context())
	expectError(t, err, "no process id")
	expectContents(t, filepath.Dir(logPath), "1\n")
}

func TestRotatePreservesLogPermissionsAndRestrictsSpool(t *testing.T) {
	r, logPath := newIdleLogRotator(t)
	must.Succeed(t, os.Chmod(logPath, 0o640))
	owner := uint32(os.Geteuid())
	if owner == 0 {
		owner = 1234
		must.Succeed(t, os.Chown(logPath, 33, 4))
		must.Succeed(t, os.Chown(r.spoolDirectory, int(owner), -1))
	}
	// user::rw-, user:1234:r--, group::---, mask::r--, other::---
	acl, err := binary.Append(nil, binary.LittleEndian, []uint32{2, 6<<16 | 1, ^uint32(0), 4<<16 | 2, 1234, 4, ^uint32(0), 4<<16 | 16, ^uint32(0), 32, ^uint32(0)})
	must.Succeed(t, err)
	hasACL := unix.Setxattr(logPath, "system.posix_acl_access", acl, 0) == nil
	before := statFile(t, logPath)
	spooled := statFile(t, rotateLogs(t, r).Published[0])
	if after := statFile(t, logPath); after.Mode != before.Mode || after.Uid != before.Uid || after.Gid != before.Gid {
		t.Errorf("the new log is %o %d:%d, expected %o %d:%d", after.Mode, after.Uid, after.Gid, before.Mode, before.Uid, before.Gid)
	}
	got := make([]byte, len(acl))
	if _, err := unix.Getxattr(logPath, "system.posix_acl_access", got); hasACL && !slices.Equal(got, acl) {
		t.Errorf("the new log's ACL is %v (%v), expected %v", got, err, acl)
	}
	if dir := statFile(t, r.spoolDirectory); spooled.Mode&0o777 != 0o600 || spooled.Uid != owner || dir.Mode&0o777 != 0o700 {
		t.Errorf("the spool is %o, its file %o of user %d", dir.Mode, spooled.Mode, spooled.Uid)
	}
}

func TestRotateSeparatesLogsWithSameBaseName(t *testing.T) {
	dir := t.TempDir()
	logs := []string{dir + "/a/access.log", dir + "/b/access.log", dir + "/removed/access.log", dir + "/link/other.log"}
	must.Succeed(t, os.Symlink("a", dir+"/link"))
	for _, logPath := range logs {
		writeFile(t, logPath, logPath)
	}
	r, err := New(Config{LogPaths: logs, SpoolDirectory: dir + "/spool"})
	must.Succeed(t, err)
	must.Succeed(t, os.RemoveAll(dir+"/removed"))
	result, err := r.Rotate(t.Context())
	expectError(t, err, "/removed/access.log")
	if len(result.Published) != 3 {
		t.Errorf("one failure stopped other logs: %+v", result)
	}
	for _, path := range result.Published {
		for _, logPath := range logs {
			if logname.IsSpooledFrom(path, logPath) != (readFile(t, path) == logPath) {
				t.Errorf("%s contains %s", path, readFile(t, path))
			}
		}
	}
}

// Each case is the set of files left by a crash at one step of a rotation.
func TestRotateCompletesInterruptedRotation(t *testing.T) {
	rotatedAt := time.Date(2025, 3, 10, 0, 0, 0, 0, time.UTC)
	for name, c := range map[string]struct {
		files    map[string]string
		expected []string
	}{
		"before the rename":     {map[string]string{"live": "1\n", "replacement": ""}, []string{"1\n"}},
		"before the new log":    {map[string]string{"renamed": "1\n", "replacement": ""}, []string{"1\n"}},
		"before the copy":       {map[string]string{"live": "2\n", "renamed": "1\n"}, []string{"1\n", "2\n"}},
		"during the copy":       {map[string]string{"live": "", "renamed": "1\n", "partial": "1"}, []string{"1\n"}},
		"before the removal":    {map[string]string{"live": "", "renamed": "1\n", "spooled": "1\n"}, []string{"1\n"}},
		"copy already consumed": {map[string]string{"live": "", "renamed": "1\n", "completed": "1\n"}, []string{"1\n"}},
		"name collision":        {map[string]string{"live": "", "renamed": "1\n", "spooled": "0\n"}, []string{"0\n", "1\n"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			logPath, spool := dir+"/access.log", createDirectoryOnOtherFileSystem(t, dir)
			spooled := logname.FormatSpoolName(logPath, rotatedAt)
			paths := map[string]string{
				"live": logPath, "replacement": dir + "/.access.log.weir-tmp", "renamed": logname.FormatRenamedPath(logPath, rotatedAt),
				"partial": spool + "/." + spooled + ".weir-tmp", "spooled": spool + "/" + spooled,
				"completed": spool + "/" + spooled + ".COMPLETED",
			}
			for role, content := range c.files {
				writeFile(t, paths[role], content)
			}
			r, err := New(Config{LogPaths: []string{logPath}, SpoolDirectory: spool})
			must.Succeed(t, err)
			rotateLogs(t, r)
			expectContents(t, spool, c.expected...)
			expectContents(t, dir, "")
		})
	}
}

func TestRenameNoReplaceFailsIfTargetExists(t *testing.T) {
	dir := t.TempDir()
	writeFile(t, dir+"/a", "a")
	writeFile(t, dir+"/b", "b")
	expectError(t, renameNoReplace(dir+"/a", dir+"/b"), "exists")
	expectContents(t, dir, "a", "b")
}

func TestNewRejectsInvalidConfig(t *testing.T) {
	dir := t.TempDir()
	logPath, spool := dir+"/logs/access.log", dir+"/spool"
	writeFile(t, logPath, "")
	must.Succeed(t, os.Symlink(logPath, dir+"/link.log"))
	cases := map[string]Config{
		"no log":           {SpoolDirectory: spool},
		"needs a spool":    {LogPaths: []string{logPath}},
		"does not exist":   {LogPaths: []string{logPath + "x"}, SpoolDirectory: spool},
		"a link":           {LogPaths: []string{dir + "/link.log"}, SpoolDirectory: spool},
		"a directory":      {LogPaths: []string{dir}, SpoolDirectory: spool},
		"write to the spo": {LogPaths: []string{logPath}, SpoolDirectory: logPath},
	}
	if os.Geteuid() != 0 {
		writeFile(t, dir+"/readonly/access.log", "")
		must.Succeed(t, os.Chmod(dir+"/readonly", 0o500))
		defer func() { must.Succeed(t, os.Chmod(dir+"/readonly", 0o700)) }()
		cases["who can write"] = Config{LogPaths: []string{dir + "/readonly/access.log"}, SpoolDirectory: spool}
	}
	for expectedText, c := range cases {
		_, err := New(c)
		expectError(t, err, expectedText)
	}
}

func TestRunRotatesOverdueLogAtStart(t *testing.T) {
	yearly, err := ParseSchedule("@every 8760h")
	must.Succeed(t, err)
	for downtime, expected := range map[time.Duration][]string{0: {"0\n"}, 9000 * time.Hour: {"0\n", "1\n"}} {
		r, logPath := newIdleLogRotator(t)
		writeFile(t, logname.FormatRenamedPath(logPath, time.Now()), "0\n")
		r.now = func() time.Time { return time.Now().Add(downtime) }
		ctx, cancel := context.WithCancel(t.Context())
		cancel() // Run still performs its initial rotation
		must.Succeed(t, r.Run(ctx, yearly))
		expectContents(t, r.spoolDirectory, expected...)
	}
}
