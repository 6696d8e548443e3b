//go:build linux

// Package nginxtest runs a real nginx for a test, in a temporary directory and
// on a reserved loopback port.
package nginxtest

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"weir/internal/testutil/must"
	"weir/internal/testutil/testport"
)

const workerCount = 3

const confTemplate = `daemon off;
worker_processes %d;
pid {{dir}}/nginx.pid;
error_log {{dir}}/error.log notice;
events {}
http {
client_body_temp_path {{dir}}/tmp;
proxy_temp_path {{dir}}/tmp;
fastcgi_temp_path {{dir}}/tmp;
scgi_temp_path {{dir}}/tmp;
uwsgi_temp_path {{dir}}/tmp;
%s
}
`

// Server is a running nginx.
type Server struct {
	URL     string // such as http://127.0.0.1:41234
	Dir     string // the prefix; it contains error.log and an empty logs directory
	Conf    string
	PIDFile string
	PID     int // of the master

	t      testing.TB
	exited chan struct{}
}

// Start runs nginx with several workers until the test ends. It has logged no
// request when Start returns.
//
// httpBlock is the content of the http block. In it {{dir}} expands to Dir and
// {{listen}} to the address. Without {{listen}}, a server that answers 200 to
// everything is added; without any access_log, one to {{dir}}/access.log. Every
// server must have an access_log, its own or inherited, or nginx opens the
// system's.
func Start(t testing.TB, httpBlock string) *Server {
	t.Helper()
	if !strings.Contains(httpBlock, "access_log") {
		httpBlock += "\naccess_log {{dir}}/access.log;"
	}
	if !strings.Contains(httpBlock, "{{listen}}") {
		httpBlock += "\nserver { listen {{listen}}; return 200 'ok'; }"
	}
	dir, err := os.MkdirTemp("", "nginx-") //nolint:usetesting // root's workers cannot enter t.TempDir
	must.Succeed(t, err)
	t.Cleanup(func() { must.Succeed(t, os.RemoveAll(dir)) })
	must.Succeed(t, os.Mkdir(filepath.Join(dir, "logs"), 0o755))
	must.Succeed(t, os.Chmod(filepath.Join(dir, "logs"), 0o755))
	must.Succeed(t, os.Chmod(dir, 0o755))

	addr := testport.ReserveAddress(t)
	s := &Server{
		URL: "http://" + addr, Dir: dir, t: t, exited: make(chan struct{}),
		Conf: filepath.Join(dir, "nginx.conf"), PIDFile: filepath.Join(dir, "nginx.pid"),
	}
	conf := strings.NewReplacer("{{dir}}", dir, "{{listen}}", addr).Replace(fmt.Sprintf(confTemplate, workerCount, httpBlock))
	must.Succeed(t, os.WriteFile(s.Conf, []byte(conf), 0o644))
	s.startProcess()
	return s
}

func (s *Server) startProcess() {
	s.t.Helper()
	binary, _ := exec.LookPath("nginx") // sbin is not on every user's PATH
	cmd := exec.Command(cmp.Or(binary, "/usr/sbin/nginx"), "-p", s.Dir, "-c", s.Conf, "-e", filepath.Join(s.Dir, "error.log"))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	if err := cmd.Start(); err != nil {
		s.t.Fatalf("this test needs nginx installed: %v", err)
	}
	s.PID = cmd.Process.Pid
	go func() {
		_ = cmd.Wait() // failures are reported from the error log
		close(s.exited)
	}()
	s.t.Cleanup(func() {
		// The group includes stopped workers and the master of an upgrade.
		if len(s.findProcesses("nginx: ")) > 0 {
			_ = syscall.Kill(-s.PID, syscall.SIGKILL)
		}
		_ = cmd.Process.Kill()
		<-s.exited
	})
	s.WaitUntil("its workers to start", func() bool {
		select {
		case <-s.exited:
			s.t.Fatalf("nginx did not start:\n%s", s.ErrorLog())
		default:
		}
		return len(s.ListWorkers()) == workerCount
	})
}

// WaitUntil polls condition until it is true. After must.Timeout it fails the test with the error log.
func (s *Server) WaitUntil(description string, condition func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(must.Timeout); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("timed out waiting for %s; nginx error log:\n%s", description, s.ErrorLog())
		}
	}
}

// Stop shuts nginx down gracefully, so that every answered request is in its log.
func (s *Server) Stop() {
	s.t.Helper()
	must.Succeed(s.t, syscall.Kill(s.PID, syscall.SIGQUIT))
	select {
	case <-s.exited:
	case <-time.After(must.Timeout):
		s.t.Fatalf("nginx did not stop:\n%s", s.ErrorLog())
	}
}

// Get sends one request, on a new connection, and returns once nginx has closed
// it, which nginx does after logging. If host is empty, the Host header is the address. Get may be
// called from any goroutine.
func (s *Server) Get(host, target string) error {
	conn, err := net.DialTimeout("tcp", strings.TrimPrefix(s.URL, "http://"), must.Timeout)
	if err != nil {
		return err
	}
	defer conn.Close()
	req, err := http.NewRequest(http.MethodGet, s.URL+target, nil)
	if err != nil {
		return err
	}
	req.Host, req.Close = cmp.Or(host, req.Host), true
	if err := conn.SetDeadline(time.Now().Add(must.Timeout)); err != nil {
		return err
	}
	if err := req.Write(conn); err != nil {
		return err
	}
	n, err := io.Copy(io.Discard, conn)
	if n == 0 {
		return cmp.Or(err, io.ErrUnexpectedEOF)
	}
	return err
}

// ListWorkers returns the pids of the worker processes.
func (s *Server) ListWorkers() []int { return s.findProcesses("nginx: worker") }

// findProcesses returns the pids in nginx's process group whose title starts with titlePrefix.
func (s *Server) findProcesses(titlePrefix string) []int {
	entries, err := os.ReadDir("/proc")
	must.Succeed(s.t, err)
	var pids []int
	for _, e := range entries {
		pid, err := strconv.Atoi(e.Name())
		if err != nil {
			continue
		}
		if group, _ := syscall.Getpgid(pid); group != s.PID {
			continue
		}
		if cmdline, _ := os.ReadFile("/proc/" + e.Name() + "/cmdline"); strings.HasPrefix(string(cmdline), titlePrefix) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// ErrorLog returns the content of error.log, including notices.
func (s *Server) ErrorLog() string {
	content, _ := os.ReadFile(filepath.Join(s.Dir, "error.log"))
	return string(content)
}
