// Package clitest compares a program's command line with a golden file.
package clitest

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"weir/cmd/internal/cli"
	"weir/internal/testutil/must"
)

const goldenPath = "testdata/options.txt"

// Update is the -update flag, with which tests rewrite their golden files.
var Update = flag.Bool("update", false, "rewrite the golden files")

// CompareOptions fails the test unless the commands, flags, variables, defaults and help
// groups of program equal those in testdata/options.txt. A flag's name is also its TOML key.
func CompareOptions(t *testing.T, program cli.Program) {
	t.Helper()
	actual := listOptions(must.Get(program.NewParser()).Model.Node)
	if *Update {
		must.Succeed(t, os.WriteFile(goldenPath, []byte(strings.Join(actual, "\n")+"\n"), 0o644))
	}
	expected := strings.Split(strings.TrimSpace(string(must.Get(os.ReadFile(goldenPath)))), "\n")
	for _, line := range expected {
		if !slices.Contains(actual, line) {
			t.Errorf("removed or changed, although users depend on it: %s", line)
		}
	}
	for _, line := range actual {
		if !slices.Contains(expected, line) {
			t.Errorf("not in %s (add it with go test -update): %s", goldenPath, line)
		}
	}
}

// listOptions returns one line for node, for each of its flags, and likewise for its subcommands.
func listOptions(node *kong.Node) []string {
	command := node.FullPath()
	lines := []string{command}
	for _, f := range node.Flags {
		var line strings.Builder
		line.WriteString(command + " --" + f.Name)
		if f.Short != 0 {
			line.WriteString(" -" + string(f.Short))
		}
		for _, alias := range f.Aliases {
			line.WriteString(" --" + alias)
		}
		for _, variable := range f.Envs {
			if variable != "-" {
				line.WriteString(" $" + variable)
			}
		}
		if f.HasDefault {
			fmt.Fprintf(&line, " default=%q", f.Default)
		}
		if f.IsSlice() && f.Tag.Sep != -1 {
			fmt.Fprintf(&line, " separator=%q", f.Tag.Sep)
		}
		if f.Group != nil {
			fmt.Fprintf(&line, " group=%q", f.Group.Key)
		}
		lines = append(lines, line.String())
	}
	if node.Passthrough { // the command parses its own flags
		for _, f := range cli.DescribeCommand(node).Flags {
			lines = append(lines, strings.TrimSuffix(command+" --"+f.Long+" -"+f.Short, " -"))
		}
	}
	for _, child := range node.Children {
		lines = append(lines, listOptions(child)...)
	}
	return lines
}
