package exec

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"weir/ingest"
	"weir/ingest/contracttest"
	"weir/internal/testutil/must"
)

func newShellProperties(commandLine string) ingest.Properties {
	return ingest.Properties{"shell": "/bin/sh -c", "command": commandLine}
}

// collectOutput runs a command until it exits, or stops it after maxLines lines if that is not
// 0.
func collectOutput(t *testing.T, p ingest.Properties, maxLines int) (lines []string, logOutput, errorMessage string, err error) {
	t.Helper()
	var log strings.Builder
	source, err := ingest.Open(new(Settings), p, ingest.Env{Logger: slog.New(slog.NewTextHandler(&log, nil))})
	must.Succeed(t, err)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	err = source.Run(ctx, func(_ context.Context, batches ...*ingest.Batch) error {
		for e := range batches[0].All() {
			lines = append(lines, string(e.Body))
			if len(lines) == maxLines {
				stop()
			}
		}
		return nil
	})
	_, _, errorMessage = source.(ingest.BacklogReporter).Backlog()
	return lines, log.String(), errorMessage, err
}

func createFIFO(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "fifo")
	must.Succeed(t, syscall.Mkfifo(path, 0o600))
	return path
}

func TestSourcesSatisfyContract(t *testing.T) {
	t.Run("exec", func(t *testing.T) {
		contracttest.RunSourceTests(t, func(t *testing.T) contracttest.SourceFixture {
			path := createFIFO(t)
			pipe, err := os.OpenFile(path, os.O_RDWR, 0)
			must.Succeed(t, err)
			t.Cleanup(func() { pipe.Close() })
			return contracttest.SourceFixture{Open: func() ingest.Source {
				source, err := ingest.Open(new(Settings), ingest.Properties{"command": "cat " + path}, contracttest.NewEnv(t))
				must.Succeed(t, err)
				return source
			}, Send: func(bodies []string) error {
				_, err := fmt.Fprintln(pipe, strings.Join(bodies, "\n"))
				return err
			}}
		})
	})
	t.Run("seq", func(t *testing.T) {
		contracttest.RunSourceTests(t, func(t *testing.T) contracttest.SourceFixture {
			return contracttest.SourceFixture{
				Open: func() ingest.Source {
					source, err := ingest.Open(new(SeqSettings), ingest.Properties{"batchSize": "1"}, contracttest.NewEnv(t))
					must.Succeed(t, err)
					return source
				},
				Send:            func([]string) error { return nil },
				GetExpectedBody: func(body string) string { return fmt.Sprint(slices.Index(contracttest.MakeBodies(0, 200), body)) },
			}
		})
	})
}

func TestSeqStopsAfterTotalEvents(t *testing.T) {
	var got []string
	must.Succeed(t, seqSource{SeqConfig{TotalEvents: 11, BatchSize: 4}}.Run(t.Context(), func(_ context.Context, batches ...*ingest.Batch) error {
		for e := range batches[0].All() {
			got = append(got, string(e.Body))
		}
		return nil
	}))
	if strings.Join(got, " ") != "0 1 2 3 4 5 6 7 8 9 10" {
		t.Fatal(got)
	}
}

func TestExecEmitsOutputAndReportsExit(t *testing.T) {
	for name, c := range map[string]struct {
		settings               ingest.Properties
		maxLines               int
		expected, errorMessage string
	}{
		"no shell":        {ingest.Properties{"command": "echo  'a |  $b"}, 0, "'a | $b", ""},
		"line ends":       {newShellProperties(`printf 'a\r\nb\rc\n\nlast'`), 0, "a,b,c,,last", ""},
		"charset":         {ingest.Properties{"command": `printf \326\320`, "charset": "GBK"}, 0, "中", ""},
		"in background":   {newShellProperties("(sleep 0.1; echo late) &"), 0, "late", ""},
		"too long":        {newShellProperties("head -c 2000000 /dev/zero; echo; echo next"), 0, "next", "exceeds the maximum length"},
		"failure":         {newShellProperties("echo a; echo no such >&2; echo file >&2; exit 3"), 0, "a", "exit status 3: no such file"},
		"stop":            {newShellProperties("trap 'echo bye; exit' TERM; printf 'a\\nhalf '; while :; do sleep 0.05; done"), 1, "a,half bye", ""},
		"ignores SIGTERM": {newShellProperties("trap '' TERM; printf 'a\\nhalf'; sleep 100"), 1, "a,half", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			lines, logOutput, errorMessage, err := collectOutput(t, c.settings, c.maxLines)
			if err != nil || strings.Join(lines, ",") != c.expected || !strings.Contains(errorMessage, c.errorMessage) || (errorMessage == "") != (c.errorMessage == "") || !strings.Contains(logOutput, c.errorMessage) {
				t.Fatalf("got lines %q, error %v, status message %q and log %s", lines, err, errorMessage, logOutput)
			}
		})
	}
}

func TestExecRestartsCommand(t *testing.T) {
	p := newShellProperties("echo a; echo oops >&2; exit 1")
	p["restart"], p["restartThrottle"], p["logStdErr"] = "true", "0", "true"
	lines, logOutput, _, err := collectOutput(t, p, 3)
	if err != nil || len(lines) < 3 || !strings.Contains(logOutput, "stderr=oops") {
		t.Fatal(lines, logOutput, err)
	}
}

func TestExecFailsWhenCommandIsNotFound(t *testing.T) {
	_, err := ingest.Open(new(Settings), ingest.Properties{"command": "no-such-command x"}, contracttest.NewEnv(t))
	if settingErr, ok := errors.AsType[*ingest.SettingError](err); !ok || settingErr.Key != "command" {
		t.Error(err)
	}
	_, _, _, err = collectOutput(t, newShellProperties("no-such-command x"), 0)
	must.FailWith(t, err, "not found")
}

func TestExecSettingsRejectArgumentsAfterScriptFlag(t *testing.T) {
	for shell, isValid := range map[string]bool{
		"": true, "/bin/bash -c": true, "bash -lc": true, "bash -c --": true, "bash -c -o pipefail": true, "bash": true,
		"kubectl exec pod -c app -- sh -c": true, "/bin/bash -c some prose": false, "sh -ec 脚本": false,
	} {
		settingErr, _ := errors.AsType[*ingest.SettingError](ingest.Properties{"command": "true", "shell": shell}.Decode(new(Settings)))
		if (settingErr == nil) != isValid || settingErr != nil && settingErr.Key != "shell" {
			t.Errorf("%s: %v", shell, settingErr)
		}
	}
}

// The test binary re-executes itself as the agent. The FIFO reaches EOF when the command's
// last descendant exits.
func TestNoProcessOutlivesTheAgent(t *testing.T) {
	if path := os.Getenv("EXEC_TEST_FIFO"); path != "" {
		_, _, _, err := collectOutput(t, newShellProperties("exec 3>"+path+"; sleep 600 & sleep 0.2; echo started >&3; "+os.Getenv("EXEC_TEST_THEN")), 1)
		must.Succeed(t, err)
		return
	}
	for name, finalCommand := range map[string]string{"stopped": "echo enough; wait", "killed": "wait"} {
		t.Run(name, func(t *testing.T) {
			path := createFIFO(t)
			agent := exec.Command(os.Args[0], "-test.run=^TestNoProcessOutlivesTheAgent$")
			agent.Env = append(os.Environ(), "EXEC_TEST_FIFO="+path, "EXEC_TEST_THEN="+finalCommand)
			must.Succeed(t, agent.Start())
			pipe, err := os.Open(path)
			must.Succeed(t, err)
			defer pipe.Close()
			_, err = bufio.NewReader(pipe).ReadString('\n')
			must.Succeed(t, err)
			if name == "killed" {
				must.Succeed(t, agent.Process.Kill())
			}
			err = agent.Wait()
			if (err != nil) != (name == "killed") {
				t.Fatal(err)
			}
			must.Succeed(t, pipe.SetReadDeadline(time.Now().Add(30*time.Second)))
			_, err = io.ReadAll(pipe)
			must.Succeed(t, err)
		})
	}
}
