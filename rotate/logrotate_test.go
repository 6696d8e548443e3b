//go:build linux

package rotate

import (
	"os"
	"strings"
	"testing"

	"weir/internal/testutil/must"
)

func TestFindCompetingRuleParsesLogrotateConfiguration(t *testing.T) {
	root := t.TempDir()
	for path, text := range map[string]string{
		"/etc/logrotate.conf": "weekly\ninclude /etc/logrotate.d\ninclude /etc/logrotate.conf\ninclude /opt/rules\n/srv/main.log {\n}\n",
		"/etc/logrotate.d/nginx": "# /srv/comment.log\n/var/log/nginx/*.log {\n\tolddir /srv/old\n\tpostrotate\n" +
			"\t\t/usr/bin/touch /srv/script.log\n\tendscript\n}\n\"/srv/my site/a.log\" /srv/b.log\r\n/srv/c[!x].log{\n}\n",
		"/etc/logrotate.d/site.disabled":  "/srv/disabled.log {\n}\n",
		"/etc/logrotate.d/nginx.dpkg-old": "/srv/disabled.log {\n}\n",
		"/opt/rules/more":                 "/srv/*/more.log {\n}\n",
		"/var/log/nginx/linked.log":       "",
	} {
		writeFile(t, root+path, text)
	}
	must.Succeed(t, os.Symlink("var/log/nginx", root+"/logs"))
	for logPath, expected := range map[string]string{
		"/var/log/nginx/access.log": "/etc/logrotate.d/nginx",
		"/logs/linked.log":          "/etc/logrotate.d/nginx",
		"/srv/my site/a.log":        "/etc/logrotate.d/nginx",
		"/srv/b.log":                "/etc/logrotate.d/nginx",
		"/srv/c1.log":               "/etc/logrotate.d/nginx",
		"/srv/main.log":             "/etc/logrotate.conf",
		"/srv/x/more.log":           "/opt/rules/more",
		"/var/log/nginx/access_log": "",
		"/var/log/nginx/a/b.log":    "",
		"/srv/comment.log":          "",
		"/srv/script.log":           "",
		"/srv/disabled.log":         "",
		"/srv/old":                  "",
	} {
		if got, ok := findCompetingRuleUnder(root, logPath); strings.TrimPrefix(got, root) != expected || ok != (expected != "") {
			t.Errorf("%s: got %q, %v, expected %q", logPath, got, ok, expected)
		}
	}
}
