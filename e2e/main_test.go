// Package e2e tests the built binaries as users run them. Tests that need a real nginx or
// Chromium have the build tag "servers"; those that need Java servers, "cluster" or "stores".
package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// The binaries under test.
var weirPath, agentPath string

func TestMain(m *testing.M) {
	exitCode, err := buildAndRunTests(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		exitCode = 1
	}
	os.Exit(exitCode)
}

func buildAndRunTests(m *testing.M) (exitCode int, err error) {
	binDir, err := os.MkdirTemp("", "weir-e2e-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(binDir)
	err = os.Chmod(binDir, 0o755) // some tests run the binaries as another user
	if err != nil {
		return 0, err
	}
	weirPath, agentPath = filepath.Join(binDir, "weir"), filepath.Join(binDir, "weir-agent")
	for _, path := range []string{weirPath, agentPath} {
		output, err := exec.Command("../deploy/package/compile", filepath.Base(path), path).CombinedOutput()
		if err != nil {
			return 0, fmt.Errorf("building %s: %w\n%s", filepath.Base(path), err, output)
		}
	}
	return m.Run(), nil
}

// registerSourcesWithTestCache makes a cached test result depend on the sources of the binaries.
// The cache tracks only the files that the test process opens during m.Run, not those that a
// subprocess compiles. Opening a directory registers the size and modification time of each entry.
var registerSourcesWithTestCache = sync.OnceValue(func() error {
	const pathsTemplate = `{{if and .Module .Module.Main}}{{println .Dir}}{{range .EmbedFiles}}{{$.Dir}}/{{println .}}{{end}}{{end}}`
	output, err := exec.Command("go", "list", "-deps", "-f", pathsTemplate, "../cmd/weir", "../cmd/weir-agent").Output()
	if err != nil {
		return fmt.Errorf("listing the sources of the binaries: %w", err)
	}
	paths := strings.FieldsFunc(string(output), func(r rune) bool { return r == '\n' })
	for _, path := range append(paths, "../go.mod", "../go.sum", "../deploy/package/compile", "../deploy/package/linker") {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		file.Close()
	}
	return nil
})
