package warehousesink

import (
	"testing"

	"weir/cmd/internal/cli"
	"weir/cmd/internal/datadir"
	"weir/cmd/internal/store"
	"weir/etl"
	"weir/etl/warehouse"
	"weir/ingest"
	"weir/ingest/contracttest"
	"weir/internal/testutil/must"
)

// The suite's lines match no log format, so the warehouse stores them unchanged as rejected lines.
func TestWarehouseSinkContract(t *testing.T) {
	contracttest.RunSinkTests(t, func(t *testing.T) contracttest.SinkFixture {
		data := datadir.Dir(t.TempDir())
		return contracttest.SinkFixture{
			Deduplicates: true,
			Open: func() ingest.Sink {
				sink, err := ingest.Open(&flumeSettings{agentData: data}, nil, contracttest.NewEnv(t))
				if err != nil {
					t.Fatal(err)
				}
				return sink
			},
			GetDeliveredBodies: func() []string { return readRejectedLines(t, data) },
		}
	})
}

func readRejectedLines(t *testing.T, data datadir.Dir) (lines []string) {
	w, err := warehouse.Open(warehouse.Config{DataDir: string(data)})
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	snapshot, err := w.Snapshot()
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range snapshot.ListTableFiles(warehouse.Rejects) {
		err := w.Files.ReadRejects(t.Context(), file, func(rejects []warehouse.Reject) error {
			for _, reject := range rejects {
				lines = append(lines, string(reject.Text))
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return lines
}

func TestFlumeKeysSetStoreAndRuleOptions(t *testing.T) {
	var settings flumeSettings
	must.Succeed(t, ingest.Properties{
		"warehouse": "/srv/weir", "kerberosPrincipal": "weir", "kerberosKeytab": "weir.keytab", "tz": "+08:00", "geoip": "a.mmdb b.mmdb",
		"trustedProxy": "none,192.0.2.0/24", "excludeIP": "192.0.2.1", "excludePath": "/none /a,b", "groupPath": "/item/:id",
		"assets": "+rss,-pdf", "ownHost": "example.org", "anonymize": "true",
	}.Decode(&settings))
	expectedStore := store.Options{
		Query:     store.QueryOptions{TimeZone: "+08:00"},
		Warehouse: store.WarehouseOptions{URL: "/srv/weir", Hadoop: cli.HadoopOptions{Principal: "weir", Keytab: "weir.keytab"}},
	}
	if settings.Store != expectedStore {
		t.Errorf("got %+v, expected %+v", settings.Store, expectedStore)
	}
	expectedRules := etl.RuleSettings{
		TrustedProxies: []string{"none", "192.0.2.0/24"}, ExcludeIPs: []string{"192.0.2.1"}, ExcludePaths: []string{"/none", "/a,b"},
		GroupPaths: []string{"/item/:id"}, Assets: []string{"+rss", "-pdf"}, OwnHosts: []string{"example.org"}, Anonymize: true,
	}
	if settings.Rules.Settings().String() != expectedRules.String() || len(settings.Rules.GeoPaths) != 2 {
		t.Errorf("got %+v, expected %v and two geo databases", settings.Rules, expectedRules)
	}
}
