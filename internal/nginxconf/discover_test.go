package nginxconf

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weir/internal/testutil/must"
)

// writeFiles writes files into a new directory and returns its path, which also replaces
// {{dir}} in their content.
func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		must.Succeed(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must.Succeed(t, os.WriteFile(path, []byte(strings.ReplaceAll(text, "{{dir}}", dir)), 0o755))
	}
	return dir
}

// discoverWithoutNginx reads the configuration at path as on a machine without nginx.
func discoverWithoutNginx(t *testing.T, path string) *Config {
	t.Helper()
	c, err := searchPaths{}.discoverLogs(t.Context(), path)
	must.Succeed(t, err)
	return c
}

func joinLogNames(c *Config) string {
	var out []string
	for _, log := range c.Logs {
		out = append(out, filepath.Base(log.Path))
	}
	slices.Sort(out)
	return strings.Join(out, " ")
}

func assertDiagnostic(t *testing.T, c *Config, expectedText string) {
	t.Helper()
	if diagnostics := strings.Join(c.Diagnostics, "\n"); !strings.Contains(diagnostics, expectedText) {
		t.Errorf("no diagnostic contains %q:\n%s", expectedText, diagnostics)
	}
}

const selectionFormats = `
log_format rich '$remote_addr [$time_local] "$request" $status $body_bytes_sent "$http_referer" "$http_user_agent" $request_time $http_x_forwarded_for';
log_format poor '$remote_addr [$time_local] "$request" $status';
log_format useless '$remote_addr "$request" "$http_user_agent" $host $request_time';
map $uri $odd { default 0; /x 1; }
map $uri $even { default 1; /x 0; }
`

func buildSelectionConf(http string) string { return "http {" + selectionFormats + http + "}" }

// The servers are a, b and c, and the locations /x and /x/y. nginx_test.go also runs these
// cases on a real nginx, where exact means that each request must be in the logs once.
var selectionCases = map[string]struct {
	http, expectedLogs, expectedDiagnostic string
	exact                                  bool
}{
	"inherited": {
		`access_log all; server { server_name a; location /x { } } server { server_name b; access_log b; }`,
		"all b", "", true},
	"never inherited": {
		`access_log all; server { server_name a; access_log a; }`,
		"a", "of its own", true},
	"highest score": {
		`server { server_name a; access_log p poor; access_log r RICH; access_log c; access_log u useless; }`,
		"r", "fewer useful fields", true},
	"per-site files preferred to a shared file": {
		`server { server_name a; access_log all; access_log a; } server { server_name b; access_log all; access_log b; }`,
		"a b", "chose", true},
	"exact cover preferred to a higher score": {
		`server { server_name a; access_log all poor; access_log a rich; } server { server_name b; access_log all poor; }`,
		"all", "counted once", true},
	"highest score requires backtracking": {
		`server { server_name a; access_log y rich; access_log x; } server { server_name b; access_log x; access_log z; }
		 server { server_name c; access_log y rich; access_log z; access_log w poor; }`,
		"w x", "", true},
	"nested blocks": {
		`server { server_name a; access_log a; location /x { access_log x; location /x/y { if ($uri) { access_log y; } } } }`,
		"a x y", "", true},
	"extra log in a location": {
		`server { server_name a; access_log a; location /x { access_log a; access_log x rich; } }`,
		"a", "", true},
	"unconditional preferred to conditional": {
		`server { server_name a; access_log odd rich if=$odd; access_log a poor if=1; access_log never rich if=0; }`,
		"a", "only some", true},
	"split by conditions": {
		`server { server_name a; access_log odd combined if=$odd; access_log even combined buffer=1k if=$even; access_log p poor if=$odd; }`,
		"even odd", "only conditional", true},
	"device and syslog": {
		`access_log /dev/null rich; access_log syslog:server=unix:{{dir}}/syslog rich; access_log a poor; server { server_name a; }`,
		"a", "device", true},
	"variables": {
		`server { server_name a b c; root {{dir}}; access_log $host.site; }`,
		"*.site", "variables", true},
	"off cancels its block": {
		`access_log all; server { server_name a; } server { server_name b; access_log b; access_log off; location /x { access_log x; } }`,
		"all x", "is off", false},
	"no exact cover": {
		`server { server_name a; access_log a; location /x { access_log x; location /x/y { access_log a; access_log x; } } }`,
		"a x", "more than once", false},
}

func TestDiscoverSelectsLogs(t *testing.T) {
	for name, tc := range selectionCases {
		t.Run(name, func(t *testing.T) {
			c := discoverWithoutNginx(t, writeFiles(t, map[string]string{"nginx.conf": buildSelectionConf(tc.http)})+"/nginx.conf")
			if got := joinLogNames(c); got != tc.expectedLogs {
				t.Errorf("got logs %s, expected %s", got, tc.expectedLogs)
			}
			assertDiagnostic(t, c, tc.expectedDiagnostic)
		})
	}
}

func TestDiscoverSelectsLogsAmongManySites(t *testing.T) {
	var http strings.Builder
	const sites = 3000
	for i := range sites {
		fmt.Fprintf(&http, "server { server_name s%d; access_log /l/all; access_log /l/s%[1]d; }\n", i)
	}
	// A ring of odd length has no exact cover.
	for i := range 201 {
		fmt.Fprintf(&http, "server { access_log /l/r%d; access_log /l/r%d; }\n", i, (i+1)%201)
	}
	c := discoverWithoutNginx(t, writeFiles(t, map[string]string{"nginx.conf": buildSelectionConf(http.String())})+"/nginx.conf")
	if len(c.Logs) != sites+101 {
		t.Errorf("got %d logs, expected %d", len(c.Logs), sites+101)
	}
}

func TestDiscoverResolvesIncludesAndPaths(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"conf/nginx.conf": "\uFEFFpid run/nginx.pid;\r\nerror_log logs/error.log;\r\n" + `
			stream { include streams/*; server { access_log /l/stream.log; } }
			http {
				include mime.types; include formats; include sites/[!x]*; include none/*.conf;
				# access_log /l/comment.log;
				map $a $b { access_log /l/map.log; include huge.map; }
				access_log /l/shared.log;
			}`,
		"conf/formats":    `log_format j escape=json '{"t":"$msec",' '"s":$status}';`,
		"conf/streams/a":  "{{{",
		"conf/sites/.swp": "{{{",
		"conf/sites/x":    "{{{",
		"conf/sites/a": `server { server_name .A.example *.a.example ~^a; server_name www.a.example; include log; }
			server { server_name www.a.example .a.example *.a.example ~^a; include log; location / { access_log logs/a.log; } }`,
		"conf/log":       "access_log {{dir}}/alias/a.log j;",
		"conf/sites/b":   `server { server_name b.example; } server { server_name _ ""; }`,
		"conf/sites/c":   `server { access_log logs/${host}$1.log; access_log logs/$host.p.log j; } server { access_log logs/out.log; }`,
		"logs/a.log":     "",
		"logs/c.log":     "",
		"logs/c.p.log":   "",
		"logs/error.log": "",
	})
	must.Succeed(t, os.Symlink("logs", dir+"/alias"))
	must.Succeed(t, os.Symlink("/dev/stdout", dir+"/logs/out.log"))
	c := discoverWithoutNginx(t, dir+"/conf/nginx.conf")
	expected := &Config{Path: dir + "/conf/nginx.conf", PIDFile: dir + "/run/nginx.pid", Diagnostics: c.Diagnostics, SiteByHost: c.SiteByHost, Logs: []Log{
		{Path: "/l/shared.log", Formats: []LogFormat{newCombinedFormat()}, ServerNames: []string{"b.example"}},
		{
			Path: dir + "/alias/a.log", ServerNames: []string{"a.example", "www.a.example"}, Wildcards: []string{"a.example"},
			Formats: []LogFormat{newCombinedFormat(), {"j", "json", `{"t":"$msec","s":$status}`}},
		},
		{Path: dir + "/logs/*.log", Glob: true, Formats: []LogFormat{newCombinedFormat()}, ExcludePatterns: c.Logs[2].ExcludePatterns},
	}}
	if diff := cmp.Diff(expected, c); diff != "" {
		t.Error(diff)
	}
	if files, err := c.Logs[2].ListFiles(); err != nil || !slices.Equal(files, []string{dir + "/logs/c.log"}) {
		t.Errorf("got files %v and error %v, expected only c.log", files, err)
	}
	for _, expectedText := range []string{"stream block", "mime.types", "out.log", "prefix"} {
		assertDiagnostic(t, c, expectedText)
	}
}

func TestDiscoverGroupsServerNamesBySite(t *testing.T) {
	// Each case maps server blocks to the expected ServerNames, SharedNames and Wildcards.
	for blocks, expected := range map[string]string{
		"shop.com | shop.com www.shop.com":                                     "[shop.com www.shop.com] [] []",
		"www.shop.com; return 301 / | shop.com; root /s":                       "[shop.com www.shop.com] [] []",
		"a.com | b.com | a.com b.com; root /s":                                 "[a.com b.com] [] []",
		"_; root /d; return 444 | shop.com":                                    "[shop.com] [] []",
		"_; root /s | shop.com; root /s":                                       "[shop.com] [] []",
		"_; location /.well-known/ { root /c; } listen 80 | shop.com; root /s": "[shop.com] [] []",
		"_; location / { proxy_pass http://app; } listen 80 | admin.com":       "[] [admin.com] []",
		"a.com b.com; return 301 / | a.com; root /a | b.com; root /b":          "[] [a.com b.com] []",
		"a.com; root /a | b.com":                                               "[] [a.com b.com] []",
		"a.com | ~^b":                                                          "[] [a.com] []",
		"a.com | *.a.com":                                                      "[] [a.com] [a.com]",
		"*.Shop.com mail.* | .shop.com *.shop.net":                             "[shop.com] [] [shop.com shop.net]",
	} {
		conf := "access_log /l/a.log; server { server_name " + strings.ReplaceAll(blocks, " | ", "; } server { server_name ") + "; }"
		log := discoverWithoutNginx(t, writeFiles(t, map[string]string{"site": conf})+"/site").Logs[0]
		if got := fmt.Sprint(log.ServerNames, log.SharedNames, log.Wildcards); got != expected {
			t.Errorf("%s: got %s, expected %s", blocks, got, expected)
		}
	}
}

func TestDiscoverMapsHostsToSites(t *testing.T) {
	for blocks, expected := range map[string]string{
		"a.com www.a.com b.org *.a.com":                                "*.a.com:a.com a.com:a.com b.org:a.com www.a.com:a.com",
		"www.a.com; return 301 / | a.com; root /a":                     "a.com:a.com www.a.com:a.com",
		"a.com b.com; root /s | b.com a.com c.com; root /s":            "a.com:a.com b.com:a.com c.com:a.com",
		"a.com b.com c.com; root /d | a.com; root /a | b.com; root /b": "a.com:a.com b.com:b.com c.com:c.com",
		"*.a.com | ~^b | _":                                            "",
	} {
		conf := "access_log /l/a.log; server { server_name " + strings.ReplaceAll(blocks, " | ", "; } server { server_name ") + "; }"
		siteByHost := discoverWithoutNginx(t, writeFiles(t, map[string]string{"site": conf})+"/site").SiteByHost
		if got := fmt.Sprint(siteByHost); got != "map["+expected+"]" {
			t.Errorf("%s: got %s, expected %s", blocks, got, expected)
		}
	}
}

func TestDiscoverFindsFileOfPipedLog(t *testing.T) {
	for command, expected := range map[string]string{
		"rollback /l/a.log interval=1d baknum=7":              "/l/a.log []",
		"/usr/sbin/cronolog -S /l/link /l/%Y/%m%d-access.log": "/l/*/*-access.log []",
		"cronolog /l/%F.log":                                  "/l/*.log [/l/*-error.log]",
		"rotatelogs -l /l/a.log 86400":                        "/l/a.log []",
		"logger -t nginx":                                     "",
	} {
		conf := `error_log "pipe:cronolog /l/%F-error.log"; server { access_log "pipe:` + command + `"; }`
		c := discoverWithoutNginx(t, writeFiles(t, map[string]string{"site": conf})+"/site")
		if expected == "" {
			assertDiagnostic(t, c, "skipped pipe:"+command)
		} else if got := fmt.Sprint(c.Logs[0].Path, " ", c.Logs[0].ExcludePatterns); got != expected || !c.Logs[0].IsPiped {
			t.Errorf("%s: got %+v, expected the piped log %s", command, c.Logs[0], expected)
		}
	}
}

func TestAngieHasItsOwnDefaultPaths(t *testing.T) {
	paths := parseBuildPaths("Angie version: Angie/1.10.3\nconfigure arguments: --with-http_ssl_module")
	if paths.confPath != "/usr/local/angie/conf/angie.conf" || paths.pidFile != "/usr/local/angie/logs/angie.pid" {
		t.Errorf("got %+v", paths)
	}
}

func TestDiscoverAcceptsSiteFragment(t *testing.T) {
	c := discoverWithoutNginx(t, writeFiles(t, map[string]string{"site": "server { server_name a; access_log /l/a.log main; }"})+"/site")
	if diff := cmp.Diff([]Log{{Path: "/l/a.log", ServerNames: []string{"a"}}}, c.Logs); diff != "" || c.PIDFile != "" {
		t.Error(diff, c.PIDFile)
	}
	assertDiagnostic(t, c, "no log_format main")
}

func TestDiscoverReadsDefaultsFromBinary(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"other":                  "#!/bin/sh\necho 'configure arguments:' >&2",
		"nginx":                  "#!/bin/sh\necho \"configure arguments: --with-cc-opt='-g -O2' --prefix='{{dir}}/my ng' --pid-path=/run/n.pid\" >&2",
		"my ng/conf/nginx.conf":  "http { server { } server { access_log logs/b.log; } }",
		"elsewhere/a/nginx.conf": "",
	})
	conf := dir + "/my ng/conf/nginx.conf"
	for confPath, binaries := range map[string][]string{"": {dir + "/none", dir + "/nginx"}, conf: {dir + "/other", dir + "/nginx"}} {
		c, err := searchPaths{binaries: binaries}.discoverLogs(t.Context(), confPath)
		must.Succeed(t, err)
		if c.Path != conf || c.PIDFile != "/run/n.pid" || joinLogNames(c) != "access.log b.log" ||
			c.Logs[0].Path != dir+"/my ng/logs/access.log" || c.Logs[1].Path != dir+"/my ng/logs/b.log" {
			t.Errorf("got %+v", c)
		}
	}
	c, err := searchPaths{confPaths: []string{dir + "/none", dir + "/elsewhere/a/nginx.conf"}}.discoverLogs(t.Context(), "")
	must.Succeed(t, err)
	assertDiagnostic(t, c, "no http block")
}

func TestDiscoverRejectsInvalidConfig(t *testing.T) {
	files := map[string]string{
		"cycle": "http { include again; }", "again": "include cyc*;",
		"broken": "http { include bad; }", "bad": "\nserver {", "empty": "http { access_log; }",
		"fork0": "",
	}
	for i := range 8 {
		files[fmt.Sprint("fork", i+1)] = strings.Repeat(fmt.Sprintf("include fork%d;", i), 10) + strings.Repeat("a;", 1000)
	}
	dir := writeFiles(t, files)
	for path, expectedText := range map[string]string{
		"": "--nginx-conf", dir + "/none": "no such file", dir: "is a directory", dir + "/cycle": "includes itself",
		dir + "/broken": "bad:2", dir + "/empty": "no value", dir + "/fork8": "add up",
	} {
		if _, err := (searchPaths{}).discoverLogs(t.Context(), path); err == nil || !strings.Contains(err.Error(), expectedText) {
			t.Errorf("%s: got %v, expected %q", path, err, expectedText)
		}
	}
}
