package e2e

import (
	"bytes"
	"debug/elf"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"weir/internal/testutil/must"
)

var glibcLibraryPattern = regexp.MustCompile(`^(lib(c|m|dl|pthread|resolv|rt)|ld-linux[\w-]*)\.so\.\d$`)

// assertNeedsOnlyGlibc fails if the binary at path needs a library or a symbol version that the
// system's glibc does not provide. A compiler with a newer sysroot would cause the latter.
func assertNeedsOnlyGlibc(t *testing.T, path string) {
	t.Helper()
	binary := must.Get(elf.Open(path))
	defer binary.Close()
	for _, library := range must.Get(binary.ImportedLibraries()) {
		if !glibcLibraryPattern.MatchString(library) {
			t.Errorf("%s needs %s, expected only glibc: is libstdc++.a installed?", path, library)
		}
	}
	// A search path would refer to the build machine. Text relocations fail under the
	// systemd units' MemoryDenyWriteExecute.
	for _, tag := range []elf.DynTag{elf.DT_RPATH, elf.DT_RUNPATH, elf.DT_TEXTREL} {
		if len(must.Get(binary.DynValue(tag))) > 0 {
			t.Errorf("%s has a %s entry", path, tag)
		}
	}

	var systemMinor int
	systemVersion := must.Get(exec.Command("getconf", "GNU_LIBC_VERSION").Output())
	must.Get(fmt.Sscanf(string(systemVersion), "glibc 2.%d", &systemMinor))
	for _, symbol := range must.Get(binary.ImportedSymbols()) {
		var requiredMinor int
		_, err := fmt.Sscanf(symbol.Version, "GLIBC_2.%d", &requiredMinor)
		if err != nil || requiredMinor > systemMinor {
			t.Errorf("%s needs %s@%s, expected at most GLIBC_2.%d", path, symbol.Name, symbol.Version, systemMinor)
		}
	}
}

// assertExcludesTPCGenerators searches the binary at path for type names and column names of
// DuckDB's TPC-H and TPC-DS extensions. DuckDB's core has only the extensions' function names.
func assertExcludesTPCGenerators(t *testing.T, path string) {
	t.Helper()
	content := must.Get(os.ReadFile(path))
	for _, marker := range []string{"DBGenWrapper", "l_extendedprice", "DSDGenWrapper", "ss_sold_date_sk"} {
		if bytes.Contains(content, []byte(marker)) {
			t.Errorf("%s contains %q, from a TPC generator", path, marker)
		}
	}
}

func TestWeirNeedsOnlyGlibc(t *testing.T) {
	t.Parallel()
	must.Succeed(t, registerSourcesWithTestCache())
	assertNeedsOnlyGlibc(t, weirPath)
}

func TestAgentIsStaticallyLinked(t *testing.T) {
	t.Parallel()
	must.Succeed(t, registerSourcesWithTestCache())
	binary := must.Get(elf.Open(agentPath))
	defer binary.Close()
	libraries := must.Get(binary.ImportedLibraries())
	if len(libraries) > 0 {
		t.Errorf("weir-agent needs %q, expected no library", libraries)
	}
}

func TestWeirExcludesTPCGenerators(t *testing.T) {
	t.Parallel()
	assertExcludesTPCGenerators(t, weirPath)

	dataDir := t.TempDir()
	runWeir(t, "import", "--data", dataDir, writeFile(t, t.TempDir(), "access.log", formatRequestLine(1)))
	const query = "SELECT extension_name FROM duckdb_extensions() WHERE loaded ORDER BY 1"
	loaded := runWeir(t, "sql", "--data", dataDir, "--format", "csv", query).stdout
	if strings.Contains(loaded, "tpc") || !strings.Contains(loaded, "\nicu\njson\nparquet\n") {
		t.Errorf("got the extensions %q, expected icu, json and parquet, and no TPC generator", loaded)
	}
}
