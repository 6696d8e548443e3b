//go:build cluster && linux

package clustertest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"weir/internal/testutil/must"
)

func TestScriptRejectsUnsupportedJava(t *testing.T) {
	for version, expectedMessage := range map[string]string{
		"21":  "is Java 21: install JDK 25",
		"1.8": "is Java 1.8: install JDK 25",
		"":    "is Java of unknown version: install JDK 25",
	} {
		javaHome := t.TempDir()
		must.Succeed(t, os.Mkdir(filepath.Join(javaHome, "bin"), 0o755))
		fakeJava := "#!/bin/sh\necho '    java.specification.version = " + version + "' >&2\n"
		must.Succeed(t, os.WriteFile(filepath.Join(javaHome, "bin", "java"), []byte(fakeJava), 0o755))

		// No package has this name, so nothing is downloaded if the check is missing.
		cmd := newCluster(t).newCommand("fetch", "unknown")
		cmd.Env = append(cmd.Env, "JAVA_HOME="+javaHome)
		output, err := cmd.CombinedOutput()
		if err == nil || !strings.Contains(string(output), expectedMessage) {
			t.Errorf("got error %v and output %q, expected a failure with %q", err, output, expectedMessage)
		}
	}
}
