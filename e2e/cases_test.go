package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/maxmind/mmdbwriter"
	"github.com/maxmind/mmdbwriter/mmdbtype"

	"weir/internal/testutil/must"
)

// Each testdata/cases/NAME.expected.json has the input files and options of a report,
// and its expected metrics. An import of the same files must give the same metrics.
func TestReportAndImportMatchExpectedMetrics(t *testing.T) {
	t.Parallel()
	paths, err := filepath.Glob("testdata/cases/*.expected.json")
	if err != nil || len(paths) == 0 {
		t.Fatal("no cases", err)
	}
	database := writeGeoDatabase(t, map[string]string{
		"81.2.69.0/24": "GB", "89.160.20.0/24": "SE", "216.160.83.0/24": "US", "2001:218::/32": "JP",
	})
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".expected.json"), func(t *testing.T) {
			t.Parallel()
			var c struct {
				Files, Args []string
				Expected    map[string]int64
			}
			must.Succeed(t, json.Unmarshal([]byte(readFile(t, path)), &c))
			if i := slices.Index(c.Args, "CITY_DATABASE"); i >= 0 {
				c.Args[i] = database
			}
			for _, file := range c.Files {
				c.Args = append(c.Args, filepath.Join(filepath.Dir(path), file))
			}
			dataDir := t.TempDir()
			runWeir(t, append([]string{"import", "--data", dataDir}, c.Args...)...)
			for commandName, r := range map[string]report{"report": runReport(t, c.Args...), "import": runReport(t, "--data", dataDir)} {
				got := r.getMetrics()
				for metric, expected := range c.Expected {
					if got[metric] != expected {
						t.Errorf("%s: %s = %d, expected %d", commandName, metric, got[metric], expected)
					}
				}
			}
		})
	}
}

// getMetrics returns the numbers of the report by name.
func (r report) getMetrics() map[string]int64 {
	metrics := map[string]int64{
		"read": r.Lines.Read, "counted": r.Lines.Counted, "excluded": r.Lines.Excluded, "rejected": r.Lines.Rejected,
		"hits": r.Totals.Hits, "bytes": r.Totals.Bytes, "pv": r.Totals.PV, "uv": r.Totals.UV, "ips": r.Totals.IPs, "visits": r.Totals.Visits,
	}
	for _, d := range r.Days {
		metrics["day "+d.Date+" hits"], metrics["day "+d.Date+" pv"], metrics["day "+d.Date+" uv"] = d.Hits, d.PV, d.UV
	}
	for _, s := range r.Statuses {
		metrics[fmt.Sprint("status ", s.Status)] = s.Hits
	}
	for _, c := range r.Countries {
		metrics["country "+c.Code] = c.Hits
	}
	for _, p := range r.Pages {
		metrics["page "+p.Path] = p.PV
	}
	for _, c := range r.Channels {
		metrics["channel "+c.Kind] = c.Visits
	}
	for _, c := range r.BotCategories {
		metrics["bot category "+c.Category] = c.Hits
	}
	for _, s := range r.Sites {
		metrics["site "+s.Site] = s.Hits
	}
	return metrics
}

// assertMetrics reports each metric of r that differs from expected.
func (r report) assertMetrics(t *testing.T, expected map[string]int64) {
	t.Helper()
	got := r.getMetrics()
	for metric, expectedValue := range expected {
		if got[metric] != expectedValue {
			t.Errorf("%s = %d, expected %d; all: %v", metric, got[metric], expectedValue, got)
		}
	}
}

// writeGeoDatabase writes a City database that maps each CIDR in countries to its country code, and returns its path.
func writeGeoDatabase(t *testing.T, countries map[string]string) string {
	t.Helper()
	tree, err := mmdbwriter.New(mmdbwriter.Options{DatabaseType: "GeoLite2-City"})
	must.Succeed(t, err)
	for cidr, code := range countries {
		_, network, _ := net.ParseCIDR(cidr)
		must.Succeed(t, tree.Insert(network, mmdbtype.Map{"country": mmdbtype.Map{"iso_code": mmdbtype.String(code)}}))
	}
	var content strings.Builder
	if _, err := tree.WriteTo(&content); err != nil {
		t.Fatal(err)
	}
	return writeFile(t, t.TempDir(), "city.mmdb", content.String())
}
