package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// formatSites returns the sorted sites of r with their hits.
func formatSites(r report) string {
	var sites []string
	for _, site := range r.Sites {
		sites = append(sites, fmt.Sprint(site.Site, ":", site.Hits))
	}
	slices.Sort(sites)
	return strings.Join(sites, " ")
}

func TestControlPanelLogsHaveTheirSites(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeFile(t, dir, "cpanel/a.example", formatRequestLine(1))
	writeFile(t, dir, "cpanel/a.example-ssl_log", formatRequestLine(2))
	writeFile(t, dir, "cpanel/a.example-bytes_log", "1741608000 512 .\n")
	writeFile(t, dir, "cpanel/a.example-ssl_log-Feb-2025.gz", compressText(t, ".gz", formatRequestLine(3)+formatRequestLine(2)))
	// The archive comes first, and ends with a copy of the live log.
	if r := runReport(t, dir+"/cpanel/a.example-ssl_log-Feb-2025.gz", dir+"/cpanel"); formatSites(r) != "a.example:3" || r.Lines.Rejected != 0 {
		t.Errorf("cPanel: got the sites %s and %+v", formatSites(r), r.Lines)
	}

	log := writeFile(t, dir, "bt/b.example.log", formatRequestLine(1))
	writeFile(t, dir, "bt/b.example.log_2025-03-09_000001.log.gz", compressText(t, ".gz", formatRequestLine(2)))
	conf := writeFile(t, dir, "nginx.conf", "server { server_name www.b.example; access_log "+log+"; }")
	if sites := formatSites(runReport(t, conf)); sites != "www.b.example:2" {
		t.Errorf("BT panel: got the sites %s", sites)
	}
}

func TestServerNamesAreOneSiteInEveryRotation(t *testing.T) {
	t.Parallel()
	dir, dataDir := t.TempDir(), t.TempDir()
	formatLines := func(hosts ...string) (lines string) {
		for _, host := range hosts {
			lines += "200;1741608000.000;" + host + "\n"
		}
		return lines
	}
	writeFile(t, dir, "logs/all.log", formatLines("shop.example", "WWW.shop.example", "eu.shop.example", "blog.example", "other.example"))
	conf := writeFile(t, dir, "nginx.conf", `http { log_format short '$status;$msec;$host';
		access_log "pipe:rollback `+dir+`/logs/all.log interval=1d" short;
		server { server_name shop.example *.shop.example store.example; } server { server_name blog.example; } }`)
	runWeir(t, "import", "--data", dataDir, conf)
	runWeir(t, "import", "--data", dataDir, "--nginx-conf", conf, writeFile(t, dir, "backup/all.log-20250309", formatLines("store.example")))
	if sites := formatSites(runReport(t, "--data", dataDir)); sites != "blog.example:1 other.example:1 shop.example:4" {
		t.Errorf("got the sites %s", sites)
	}
}

func TestImportSiteNamesBackfill(t *testing.T) {
	t.Parallel()
	dir, dataDir := t.TempDir(), t.TempDir()
	backfill := writeFile(t, dir, "old.log", formatRequestLine(1)+"www.a.example:443 "+formatRequestLine(2))
	runWeir(t, "import", "--data", dataDir, "--site", "Shop.example", backfill)
	config := writeFile(t, dir, "weir.toml", `site = "filter.example"`)
	runWeir(t, "import", "--data", dataDir, "--config", config, writeFile(t, dir, "blog.log", formatRequestLine(3)))
	if sites := formatSites(runReport(t, "--data", dataDir)); sites != "blog:1 shop.example:2" {
		t.Errorf("got the sites %s", sites)
	}
	if result := runCommand(t, newWeirCommand(t, "import", "--data", dataDir, "--site", "https://a.example/", backfill)); !strings.Contains(result.stderr, "is not a site name") {
		t.Errorf("got %+v for a URL as the site", result)
	}
}

func TestRebuildRenamesAndMergesSites(t *testing.T) {
	t.Parallel()
	dir, dataDir := t.TempDir(), t.TempDir()
	for n, name := range []string{"access.log", "shop.example.log", "blog.log"} {
		writeFile(t, dir, name, formatRequestLine(n))
	}
	runWeir(t, "import", "--data", dataDir, dir)
	runWeir(t, "jobs", "--data", dataDir) // the rollups must not retain the old names
	for value, expectedError := range map[string]string{"typo=a.example": "no stored hit", "blog": "OLD=NEW", "blog=": "not a site name"} {
		if result := runCommand(t, newWeirCommand(t, "rebuild", "--data", dataDir, "--rename-site", value)); !strings.Contains(result.stderr, expectedError) {
			t.Errorf("%s: got %+v, expected an error with %q", value, result, expectedError)
		}
	}
	runWeir(t, "rebuild", "--data", dataDir, "--rename-site", "default=Shop.example", "--rename-site", "blog=default")
	if r := runReport(t, "--data", dataDir, "--site", "shop.example"); formatSites(r) != "shop.example:2" || r.Totals.Visits != 1 {
		t.Errorf("got the sites %s and %+v, expected one visit with both hits", formatSites(r), r.Totals)
	}
	if sites := formatSites(runReport(t, "--data", dataDir)); sites != "default:1 shop.example:2" {
		t.Errorf("got the sites %s", sites)
	}
}
