package e2e

import (
	"strings"
	"testing"
)

func TestDoctorWarnsOfProxiesAsClients(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	cdnLog := writeFile(t, dir, "cdn.log", formatPageView("172.64.0.1", "12:00:00", "/"))
	proxyLog := writeFile(t, dir, "lb.log", appendForwardedFor(formatPageView("203.0.113.9", "12:00:00", "/"), "192.0.2.1"))
	assertFindings(t, runDoctor(t, "--data", dir+"/data", cdnLog, proxyLog), 0,
		`warn +proxy .*cdn.log: 100% .* Cloudflare with no forwarded list`, ` +'.*"\$http_x_forwarded_for"';`,
		`warn +proxy .*lb.log: 100% .* --trusted-proxy`, ` +set_real_ip_from 203.0.113.9;`)
	if output := runDoctor(t, "--data", dir+"/data", "--trusted-proxy", "203.0.113.0/24", proxyLog).stdout; strings.Contains(output, "real_ip") {
		t.Errorf("doctor warns of a trusted proxy:\n%s", output)
	}
}

func TestReportWarnsOfProxiesUntilTheyAreTrusted(t *testing.T) {
	t.Parallel()
	dir, dataDir := t.TempDir(), t.TempDir()
	log := writeFile(t, dir, "lb.log", formatPageView("203.0.113.9", "12:00:00", "/")+
		appendForwardedFor(formatPageView("203.0.113.9", "12:00:01", "/"), "192.0.2.1")+
		appendForwardedFor(formatPageView("203.0.113.9", "12:00:02", "/"), "192.0.2.2"))
	runWeir(t, "import", "--data", dataDir, log)
	runWeir(t, "jobs", "--data", dataDir)
	for source, r := range map[string]report{"file": runReport(t, log), "rollup": runReport(t, "--data", dataDir)} {
		if w := r.ProxyWarning; w.Kind != "untrusted" || w.Percent != 66 || w.Address != "203.0.113.9" || r.Totals.UV != 1 || r.Totals.IPs != 1 {
			t.Errorf("%s: got the warning %+v and the totals %+v", source, w, r.Totals)
		}
	}
	runWeir(t, "rebuild", "--data", dataDir, "--trusted-proxy", "203.0.113.9")
	if r := runReport(t, "--data", dataDir); r.ProxyWarning.Kind != "" || r.Totals.IPs != 3 {
		t.Errorf("after the rebuild: got the warning %+v and the totals %+v", r.ProxyWarning, r.Totals)
	}
	text := runWeir(t, "report", writeFile(t, dir, "cdn.log", formatPageView("172.64.0.1", "12:00:00", "/"))).stdout
	if !strings.Contains(text, "through Cloudflare") || !strings.Contains(text, "$http_x_forwarded_for") {
		t.Errorf("the text report has no warning:\n%s", text)
	}
}
