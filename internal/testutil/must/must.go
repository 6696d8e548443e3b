// Package must provides the assertions and the polling loop that tests share. A failed
// assertion ends the test.
package must

import (
	"errors"
	"strings"
	"testing"
	"time"
)

// Timeout bounds a wait for something that normally happens immediately. It is long
// so that tests pass on a loaded machine.
const Timeout = time.Minute

const pollInterval = 10 * time.Millisecond

// Succeed fails the test if err is not nil.
func Succeed(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Get returns value, and panics if err is not nil. It wraps a call with two results,
// which leaves no parameter for the test: must.Get(os.ReadFile(path)).
func Get[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// FailWith fails the test unless err is an error whose message contains expectedText.
func FailWith(t testing.TB, err error, expectedText string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), expectedText) {
		t.Fatalf("got error %v, expected one that contains %q", err, expectedText)
	}
}

// WaitUntil polls condition until it is true, and fails the test after Timeout.
// description names the awaited state in the failure message.
func WaitUntil(t testing.TB, description string, condition func() bool) {
	t.Helper()
	RetryUntilSuccess(t, func() error {
		if condition() {
			return nil
		}
		return errors.New("waiting for " + description)
	})
}

// RetryUntilSuccess calls operation until it returns nil. After Timeout it fails the
// test with the last error.
func RetryUntilSuccess(t testing.TB, operation func() error) {
	t.Helper()
	deadline := time.Now().Add(Timeout)
	for err := operation(); err != nil; err = operation() {
		if time.Now().After(deadline) {
			t.Fatalf("timed out after %s: %v", Timeout, err)
		}
		time.Sleep(pollInterval)
	}
}
