package hdfs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"syscall"
	"testing"

	hdfsrpc "github.com/colinmarc/hdfs/v2"

	"weir/internal/testutil/must"
)

// fakeException is a remoteError whose value is the Java class name.
type fakeException string

func (e fakeException) Error() string     { return string(e) }
func (e fakeException) Exception() string { return string(e) }
func (fakeException) Method() string      { return "mkdirs" }
func (fakeException) Desc() string        { return "ERROR_APPLICATION" }
func (fakeException) Message() string     { return "message\n\tat the stack trace" }

func wrapNoNamenode(cause error) error { return fmt.Errorf("no available namenodes: %w", cause) }

func TestErrorClassification(t *testing.T) {
	const standbyErr = fakeException("org.apache.hadoop.ipc.StandbyException")
	for _, test := range []struct {
		cause                                   error
		expectedDefinitive, expectedUndelivered bool
	}{
		{fs.ErrNotExist, true, false},
		{syscall.ENOTDIR, true, false},
		{hdfsrpc.ErrErasureCoded, true, false},
		{fakeException("java.io.IOException"), true, false},
		{io.ErrUnexpectedEOF, false, false},
		{standbyErr, false, true},
		{wrapNoNamenode(standbyErr), false, true},
		{wrapNoNamenode(fs.ErrNotExist), false, true},
	} {
		err := &fs.PathError{Op: "mkdir", Path: "/p", Err: test.cause}
		if isDefinitive(err) != test.expectedDefinitive || isUndelivered(err) != test.expectedUndelivered {
			t.Errorf("%v: got definitive %v and undelivered %v, expected %v and %v",
				err, isDefinitive(err), isUndelivered(err), test.expectedDefinitive, test.expectedUndelivered)
		}
	}
}

func TestWrapErrorTranslatesLibraryErrors(t *testing.T) {
	client := &Client{authority: "prod"}
	must.FailWith(t, client.wrapError("create", "/p", hdfsrpc.ErrErasureCoded), "hdfs ec -setPolicy")
	const expected = "mkdir hdfs://prod/p: message"
	if err := client.wrapError("mkdir", "/p", fakeException("java.io.IOException")); err.Error() != expected {
		t.Errorf("got %q, expected %q", err, expected)
	}
	if err := client.wrapError("stat", "/p", wrapNoNamenode(fs.ErrNotExist)); errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the connection error %q matches fs.ErrNotExist", err)
	}
}
