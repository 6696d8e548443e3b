package accesslog

import (
	"log/slog"
	"slices"
	"testing"
	"time"

	"weir/ingest"
	"weir/internal/logname"
	"weir/internal/nginxconf"
	"weir/internal/testutil/must"
)

const shopLogPath = "/logs/shop.log"

func newTestCatalog() *Catalog {
	conf := &nginxconf.Config{Logs: []nginxconf.Log{
		{Path: "/logs/*.log", Glob: true},
		{Path: shopLogPath, ServerNames: []string{"Shop.Example", "store.example"}},
	}}
	return must.Get(NewCatalog(CatalogConfig{Nginx: conf, Origin: "web1", FollowedPaths: []string{shopLogPath}}))
}

func TestCatalogFindsSiteOfFile(t *testing.T) {
	catalog := newTestCatalog()
	for path, expected := range map[string]string{
		shopLogPath:           "shop.example",
		shopLogPath + ".2.gz": "shop.example",
		"/spool/" + logname.FormatSpoolName(shopLogPath, time.Unix(1741608000, 0)): "shop.example",
		"/logs/Blog.Example.log":             "blog.example",
		"/other/docs.example.com.access.log": "docs.example.com",
		stdinName:                            "",
	} {
		if actual := catalog.DescribeFile(path).Site; actual != expected {
			t.Errorf("%s: got the site %q, expected %q", path, actual, expected)
		}
	}
}

func TestCatalogFindsLogOfRelocatedRotation(t *testing.T) {
	conf := &nginxconf.Config{Logs: []nginxconf.Log{
		{Path: "/logs/main.log", ServerNames: []string{"main.example"}},
		{Path: "/srv/a/access.log", ServerNames: []string{"a.example"}},
		{Path: "/srv/b/access.log", ServerNames: []string{"b.example"}},
		{Path: "/logs/c.example.log", ServerNames: []string{"www.c.example"}},
		{Path: "/logs/d.example.log", ServerNames: []string{"www.d.example"}},
		{Path: "/logs/d.example-ssl.log", ServerNames: []string{"secure.d.example"}},
		{Path: "/hosts/*_log", Glob: true, ServerNames: []string{"e.example", "f.example"}},
	}}
	catalog := must.Get(NewCatalog(CatalogConfig{Nginx: conf, FollowedPaths: []string{"/live/main.log"}}))
	for path, expected := range map[string]string{
		"/backup/main.log-20250310.xz":                      "main.example",
		"/backup/march.tar.gz/logs/main.log.1":              "main.example",
		"/srv/b/old/access.log.1":                           "b.example",
		"/backup/a/access.log.2.gz":                         "a.example",
		"/backup/c.example_access_2025-03-10_000001.log.gz": "www.c.example",
		"/backup/d.example.log.1":                           "www.d.example",
		"/backup/d.example-ssl.log.1":                       "secure.d.example",
		"/backup/f.example_log.1":                           "f.example",
		"/backup/access.log.1":                              "",
		"/srv/a/other.example/access.log.1":                 "other.example",
		"/live/main.log.1":                                  "",
	} {
		if actual := catalog.DescribeFile(path).Site; actual != expected {
			t.Errorf("%s: got the site %q, expected %q", path, actual, expected)
		}
	}
}

func TestCatalogUsesDescriptionOfSendingHost(t *testing.T) {
	collectorCatalog := must.Get(NewCatalog(CatalogConfig{Origin: "collector", Formats: []string{"combined"}}))
	for maxBytes, expectedHostCount := range map[int]int{0: 2, 10: 0} {
		b := &ingest.Batch{File: shopLogPath}
		interceptor := DescriptionInterceptor{Catalog: newTestCatalog(), MaxBytes: maxBytes, Logger: slog.New(slog.DiscardHandler)}
		interceptor.Intercept(b)
		log := collectorCatalog.DescribeBatch(b)
		if log.Origin != "web1" || log.Site != "shop.example" || len(log.Hosts) != expectedHostCount {
			t.Errorf("MaxBytes %d: got %+v, expected web1's description with %d hosts", maxBytes, log, expectedHostCount)
		}
		if len(log.Formats) != 1 || log.OrAnyFormat {
			t.Errorf("MaxBytes %d: got %+v, expected only the collector's format", maxBytes, log)
		}
	}
}

func TestNewCatalogRejectsUnknownFormatName(t *testing.T) {
	_, err := NewCatalog(CatalogConfig{Formats: []string{"custom"}})
	must.FailWith(t, err, `--log-format: "custom" has no $variables`)
}

func TestTimeParserReadsRequestTime(t *testing.T) {
	parseTime := newTestCatalog().NewTimeParserFactory()(&ingest.Batch{File: shopLogPath})
	var actual []int64
	for _, line := range []string{`192.0.2.1 - - [10/Mar/2025:13:00:00 +0100] "GET / HTTP/1.1" 200 1`, "no hit"} {
		if millis, ok := parseTime([]byte(line)); ok {
			actual = append(actual, millis)
		}
	}
	if expected := []int64{1741608000000}; !slices.Equal(actual, expected) {
		t.Errorf("got %v, expected %v", actual, expected)
	}
}
