package writers

import (
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"

	"weir/internal/testutil/must"
)

// openReaderAndWriter returns a reader and a writer of one new file.
func openReaderAndWriter(t testing.TB) (reader, writer *os.File) {
	t.Helper()
	writer, err := os.Create(filepath.Join(t.TempDir(), "access.log"))
	must.Succeed(t, err)
	reader, err = os.Open(writer.Name())
	must.Succeed(t, err)
	t.Cleanup(func() { reader.Close(); writer.Close() })
	return reader, writer
}

func expectState(t *testing.T, scenario string, got, expected State) {
	t.Helper()
	if got != expected {
		t.Errorf("%s: got %v, expected %v", scenario, got, expected)
	}
}

func TestProbeDetectsWriterUntilClose(t *testing.T) {
	reader, writer := openReaderAndWriter(t)
	must.Succeed(t, os.Rename(writer.Name(), writer.Name()+".1"))
	expectState(t, "with a writer", Probe(reader), Present)
	writer.Close()
	expectState(t, "with readers only", Probe(reader), None)
	if lease, err := unix.FcntlInt(reader.Fd(), unix.F_GETLEASE, 0); err != nil || lease != unix.F_UNLCK {
		t.Errorf("lease after Probe = %d, %v", lease, err)
	}
	reader.Close()
	expectState(t, "closed", Probe(reader), Unknown)
}

func TestLeaseBreakDoesNotTerminateProcess(t *testing.T) {
	reader, writer := openReaderAndWriter(t)
	writer.Close()
	_, err := unix.FcntlInt(reader.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
	must.Succeed(t, err)
	if _, err := unix.Open(writer.Name(), unix.O_WRONLY|unix.O_NONBLOCK, 0); err != unix.EWOULDBLOCK {
		t.Fatalf("the open did not break the lease: %v", err)
	}
}

func TestProbeProcessDistinguishesWriterFromReader(t *testing.T) {
	reader, writer := openReaderAndWriter(t)
	info, err := reader.Stat()
	must.Succeed(t, err)
	expectState(t, "with a writer", ProbeProcess(os.Getpid(), info), Present)
	if scanProcesses(info) == None {
		t.Error("scanProcesses missed the writer")
	}
	writer.Close()
	expectState(t, "with a reader", ProbeProcess(os.Getpid(), info), None)
	if scanProcesses(info) == Present {
		t.Error("scanProcesses reported a reader as a writer")
	}
}

func TestProbeHandlesFileOfAnotherUser(t *testing.T) {
	if os.Geteuid() != 0 {
		reader, err := os.Open("/etc/passwd")
		must.Succeed(t, err)
		defer reader.Close()
		expectState(t, "without privilege", Probe(reader), Unknown)
		return
	}
	reader, writer := openReaderAndWriter(t)
	must.Succeed(t, reader.Chown(65534, 65534))
	// Drop the capabilities that a container lacks, on a thread that ends with the test.
	runtime.LockOSThread()
	header, caps := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, [2]unix.CapUserData{}
	must.Succeed(t, unix.Capget(&header, &caps[0]))
	caps[0].Effective &^= 1<<unix.CAP_LEASE | 1<<unix.CAP_SYS_PTRACE
	must.Succeed(t, unix.Capset(&header, &caps[0]))
	expectState(t, "with a writer", Probe(reader), Present)
	writer.Close()
	expectState(t, "with readers only", Probe(reader), None)
	if uid, _ := unix.SetfsuidRetUid(-1); uid != 0 {
		t.Errorf("file-system user after Probe = %d", uid)
	}
}

// For a user who is not root this measures the path that returns Unknown.
func BenchmarkProbe(b *testing.B) {
	reader, err := os.Open("/etc/passwd")
	must.Succeed(b, err)
	defer reader.Close()
	for b.Loop() {
		Probe(reader)
	}
}
