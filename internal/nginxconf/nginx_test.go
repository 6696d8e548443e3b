//go:build servers

package nginxconf

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"weir/internal/testutil/must"
	"weir/internal/testutil/nginxtest"
)

func concatenateFiles(t *testing.T, paths []string) string {
	t.Helper()
	var content strings.Builder
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must.Succeed(t, err)
		content.Write(text)
	}
	return content.String()
}

func readAllAccessLogs(t *testing.T, dir string) string {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must.Succeed(t, err)
	var paths []string
	for _, e := range entries {
		if e.Type().IsRegular() && e.Name() != "error.log" {
			paths = append(paths, filepath.Join(dir, e.Name()))
		}
	}
	return concatenateFiles(t, paths)
}

func TestSelectedLogsContainEveryLoggedRequest(t *testing.T) {
	for name, tc := range selectionCases {
		t.Run(name, func(t *testing.T) {
			http := strings.ReplaceAll(tc.http, "server {", "server { listen {{listen}};")
			s := nginxtest.Start(t, selectionFormats+strings.ReplaceAll(http, "$host.site", "{{dir}}/$host.site"))
			must.Succeed(t, os.Chmod(s.Dir, 0o777)) // workers create the logs whose paths have variables
			var targets []string
			for _, host := range []string{"a", "b", "c"} {
				for _, path := range []string{"/", "/x", "/x/y"} {
					targets = append(targets, fmt.Sprintf("%s?n=%d.", path, len(targets)))
					must.Succeed(t, s.Get(host, targets[len(targets)-1]))
				}
			}
			s.Stop()

			c, err := DiscoverLogs(t.Context(), s.Conf)
			must.Succeed(t, err)
			if joinLogNames(c) != tc.expectedLogs || c.PIDFile != s.PIDFile {
				t.Errorf("got %+v", c)
			}
			var selected string
			for _, log := range c.Logs {
				files, err := log.ListFiles()
				must.Succeed(t, err)
				selected += concatenateFiles(t, files)
			}
			allLogs := readAllAccessLogs(t, s.Dir)
			for _, target := range targets {
				n := strings.Count(selected, target)
				if tc.exact && n != 1 || n == 0 && strings.Contains(allLogs, target) {
					t.Errorf("%s is in the chosen logs %d times", target, n)
				}
			}
		})
	}
}

func TestParsedTemplatesMatchNginxOutput(t *testing.T) {
	for _, templateStrings := range []string{
		`'$status\t"a" \"b\" \'c\' \\ \\t \x22 \$status'`,
		"'a;{}#'  # it's a comment\r\n \"$status'\"",
		`a#b}c"d${status}e\ f\;g`,
		"'two\nlines $status\\r'",
	} {
		directive := "log_format f " + templateStrings + ";"
		s := nginxtest.Start(t, directive+"access_log {{dir}}/a.log f;")
		must.Succeed(t, s.Get("", "/"))
		f, err := ParseLogFormat(directive)
		must.Succeed(t, err)
		c, err := DiscoverLogs(t.Context(), s.Conf)
		must.Succeed(t, err)
		expected := variablePattern.ReplaceAllString(f.Template, "200") + "\n"
		if got := concatenateFiles(t, []string{c.Logs[0].Path}); got != expected || c.Logs[0].Formats[0] != f {
			t.Errorf("%s: nginx wrote %q, expected %q; discovered %q", directive, got, expected, c.Logs[0].Formats)
		}
	}
}

func TestDiscoverReadsDefaultsFromInstalledNginx(t *testing.T) {
	c, err := DiscoverLogs(t.Context(), writeFiles(t, map[string]string{"nginx.conf": "http { server { } }"})+"/nginx.conf")
	must.Succeed(t, err)
	if joinLogNames(c) != "access.log" || !strings.HasSuffix(c.PIDFile, "/nginx.pid") || len(c.Diagnostics) > 0 {
		t.Errorf("got %+v", c)
	}
}
