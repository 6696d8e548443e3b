package logname

import (
	"path/filepath"
	"strings"
	"testing"
	"time"
)

var rotationTime = time.Date(2025, 3, 10, 8, 4, 5, 123456000, time.FixedZone("", 8*3600))

func TestRotatedNamesResolveToLiveName(t *testing.T) {
	for live, names := range map[string][]string{
		"access.log": {
			"access.log.0", "access.log.1", "access.log.2.gz", "access.log.365.zst", "access.log.1200", "access.log.bz2",
			"access.log-20250310", "access.log20250310", "access.log.2025-03-10.gz", "access.log.2025.03.10",
			"access.log-2025031023", "access.log-20250310-23", "access.log-20250310-1741564800.gz", "access.log.1741564800",
			"access.log.2025-03-10.2", "access.log-202503", "access.log-10-03-2025", "access.log.2025-03-10T23:59:59Z",
			"access.1.log", "access.12.log.gz", "access-2025-03-10.log", "access_20250310.log", "access.2025-03-10_000001.log",
			"access-2025-03-10T23-59-59.123.log.gz", "access-2025-03-10.log.1", "access.log.COMPLETED", "access.log.1.gz.COMPLETED",
			FormatRenamedPath("access.log", rotationTime), FormatSpoolName("/a/access.log", rotationTime), FormatSpoolName("/a/access.log", rotationTime) + ".COMPLETED.gz",
		},
		"access_ssl_log": {"access_ssl_log.processed", "access_ssl_log.processed.1.gz"},
		"a.com-ssl_log":  {"a.com-ssl_log-Mar-2025.gz", "a.com-ssl_log-Mar-2025_NGINX.gz", "a.com-ssl_log.bkup"},
		"a.com.log": {
			"a.com.log_2025-03-10_000001.log.gz", "a.com.log-20250310.xz", "a.com.log.1.zip", "a.com.log-20250310.tar.gz", "a.com.log.1.tgz",
		},
		"access_log":    {"access_log.1", "access_log-20250310.gz"},
		"web1.log":      {"web1.log.1", "web1-20250310.log"},
		"web1":          {"web1.1", "web1-20250310"},
		"site-8080.log": {"site-8080.log.1", "site-8080-2025-03-10.log"},
		"10.0.0.1.log":  {"10.0.0.1.log.1", "10.0.0.1_20250310.log", "10.0.0.1.20250310.log"},
		"access.json":   {"access.json.1", "access-20250310.json"},
		"a\nb.log":      {"a\nb.log.1.gz", "a\nb.1.log", "a\nb.log-20250310", FormatRenamedPath("a\nb.log", rotationTime)},
	} {
		for _, name := range names {
			if got := GetLivePath("/var/log.1/" + name); got != "/var/log.1/"+live {
				t.Errorf("%s: got live path %s, expected %s", name, got, live)
			}
			if !IsRotation(name, live) || IsRotation(live, name) || IsRotation(name, "other.log") {
				t.Errorf("IsRotation returned a wrong result for %s and %s", name, live)
			}
		}
	}
}

func TestUnrotatedNamesAreUnchanged(t *testing.T) {
	for _, name := range []string{
		"", "-", ".gz", "access.log", "web1.log", "web-2.log", "site-8080.log", "site.8080.log", "example.com.443.log",
		"proxy-host-1_access.log", "10.0.0.1.log", "10.0.0.1", "access.log.10.0.0.1", "access.log.old.swp", "access.log.1.swp",
		"access.log.8080", "php7.4.log", "shop-2025.log", "order-20251399.log", "20250310.log", "163.com.log",
	} {
		if got := GetLivePath(name); got != name || IsRotation(name, name) {
			t.Errorf("%q: got live path %q, expected the same name", name, got)
		}
	}
}

// nginx itself can write a compressed or dated file.
func TestIsRotationAcceptsLiveNameThatLooksRotated(t *testing.T) {
	for _, live := range []string{"access.log.gz", "access-2025-03-10.log"} {
		if !IsRotation(live+".1", live) || !IsRotation(FormatRenamedPath(live, rotationTime), live) || IsRotation("access.log.1", live) {
			t.Errorf("IsRotation returned a wrong result for %s", live)
		}
	}
}

func TestInferSiteFromFileName(t *testing.T) {
	for expected, names := range map[string][]string{
		"example.com": {
			"example.com.access.log", "example.com-access.log.1.gz", "access_example.com.log", "example.com_20250310.log",
			"example.com-access_log", "Example.COM.log", "example.com-ssl_log", "example.com.ssl.access.log", "example.com",
			"nginx-access-example.com.log", "access.log.example.com", "example.com_access_2025-03-10_000001.log",
			FormatSpoolName("/a/example.com.log", rotationTime),
			"example.com-Mar-2025.gz", "example.com-ssl_log-Mar-2025.gz", "accesslog_example.com_3_9_2025.gz", "sslaccesslog_example.com_12_10_2025.gz",
			"example.com.log_2025-03-10_000001.log.gz", "example.com/logs/proxy_access_ssl_log", "example.com/statistics/logs/access_log.processed.1.gz",
			"example.com/logs/access_log.webstat", "example.com-20250310.tar.gz/logs/access.log",
		},
		"": {
			"access.log", "access_log", "access.log.2.gz", "ssl_access_log", "nginx-access.log", "access.json", "accesslog",
			"host.access.log", "other_vhosts_access.log", "access2.log", "access.log.old", "20250310.log", "-", "0.log",
			"access (1).log", "access(2).log", "access - Copy.log", "access - Copy (2).log", "access copy 2.log", "access.log.2 (1).gz",
			strings.Repeat("3f", 32) + "-json.log", strings.Repeat("3f", 32) + "-json.log.1", "fallback_http_access.log", "default-host_access.log",
		},
		"shop": {
			"shop.log", "shop_access.log", "shop (1).log", "shop - Copy.log", "shop copy 2.log", "shop copy.log", "shop.log (3)",
			"shop - Copy - Copy.log", "shop (another copy).log", "Copy of shop.log", "shop - 副本.log", "shop.log-20250310 (1).gz",
		},
		"copy.example":       {"copy.example.log"},
		"blog":               {"blog.log", "blog"},
		"nginx.org":          {"nginx.org.log", "nginx.org.access.log", "access.nginx.org.log"},
		"access.example.com": {"access.example.com.access.log"},
		"accessories.shop":   {"accessories.shop.log"},
		"proxy-host-1":       {"proxy-host-1_access.log"},
		"10.0.0.1":           {"10.0.0.1.log"},
	} {
		for _, name := range names {
			if got := InferSite("/var/log/" + name); got != expected {
				t.Errorf("%s: got site %q, expected %q", name, got, expected)
			}
		}
	}
}

func TestInferSiteFromDirectory(t *testing.T) {
	for expected, directories := range map[string][]string{
		"a.com":       {"/var/log/nginx/a.com", "/var/www/a.com/logs", "/var/www/A.com/Log", "a.com", "a.com/logs/access.log-20250310.tar.gz", "a.com/march.zip/logs"},
		"b.co.uk":     {"/srv/b.co.uk"},
		"c.github.io": {"/srv/c.github.io"},
		"shop.test":   {"/srv/shop.test"},
		"nginx.org":   {"/srv/nginx.org"},
		"": {
			"conf.d", "nginx.old", "v1.2", "weir.tmp", "tmp.Ab3dE9xQ", "2025.03.10", "/home/a/.io", "co.uk", "march.zip", "nginx.prod",
			"/a.com/other", "/a.com/logs/old", "logs", ".", "",
		},
	} {
		for _, directoryName := range directories {
			if got := InferSite(directoryName + "/access.log.1"); got != expected {
				t.Errorf("%s: got site %q, expected %q", directoryName, got, expected)
			}
		}
	}
	if got := InferSite("/var/www/a.com/shop.log"); got != "shop" {
		t.Errorf("got site %q, expected the file name to take precedence over the directory", got)
	}
}

func TestPanelFilesHaveTheirRoles(t *testing.T) {
	for name, expected := range map[string][3]bool{ // another log, a statistics copy, a concatenation
		"error_log": {true}, "a.com-bytes_log": {true}, "ftp.a.com-ftp_log": {true}, "xferlog.processed": {true, false, false},
		"terror.com.log": {}, "error.example.com.access.log": {}, "proxy_access_log": {},
		"access_log.webstat": {false, true}, "access_ssl_log.stat.1": {false, true},
		"access_log.processed.2.gz": {false, false, true}, "a.com-Mar-2025.gz": {false, false, true},
	} {
		if got := [3]bool{IsOtherLog(name), IsStatisticsCopy(name), IsConcatenation(name)}; got != expected {
			t.Errorf("%s: got %v, expected %v", name, got, expected)
		}
	}
}

func TestRenamedAndSpoolNamesRoundTrip(t *testing.T) {
	const log = "/a/access.log"
	renamed, spooled := FormatRenamedPath(log, rotationTime), FormatSpoolName(log, rotationTime)
	if expected := log + ".weir-20250310T000405.123456Z"; renamed != expected || !strings.HasPrefix("/a/"+spooled, expected+"-") {
		t.Fatalf("got names %s and %s, expected both to start with %s", renamed, spooled, expected)
	}
	if got, ok := ParseRenameTime(filepath.Base(renamed), log); !ok || !got.Equal(rotationTime) {
		t.Errorf("ParseRenameTime = %v, %v", got, ok)
	}
	if _, ok := ParseRenameTime(spooled, log); ok || IsSpooledFrom(renamed, log) {
		t.Error("a spool name parsed as a renamed log, or the reverse")
	}
	if got, ok := ParseSpoolTimeForLog(spooled+".gz.COMPLETED", log); !ok || !got.Equal(rotationTime) {
		t.Errorf("ParseSpoolTimeForLog = %v, %v", got, ok)
	}
	if IsSpooledFrom(spooled, "/b/access.log") || IsSpooledFrom("."+spooled+".1.tmp", log) {
		t.Error("IsSpooledFrom accepts another log's file or a temporary copy")
	}
	dir := t.TempDir()
	t.Chdir(dir)
	if !IsSpooledFrom(FormatSpoolName("./access.log", rotationTime), filepath.Join(dir, "access.log")) {
		t.Error("the relative and the absolute path have different hashes")
	}
}
