package accesslog

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"weir/etl/logformat"
	"weir/ingest"
	"weir/internal/testutil/must"
)

func TestInferFormatsPreparesForFirstNewLine(t *testing.T) {
	for name, c := range map[string]struct{ content, newLine string }{
		"sampled lines": {
			`1741608000.000 - 192.0.2.1 200 "GET / HTTP/1.1" "curl/8"` + "\n",
			`1741608001.000 502 192.0.2.1 200 "GET / HTTP/1.1" "curl/8"`,
		},
		"directive before the sample": {
			"#Fields: date time c-ip cs-uri cs-bytes sc-status\n" + strings.Repeat("2025-03-10 12:00:00 192.0.2.1 / 404 200\n", 2*maxSampleLines),
			"2025-03-10 12:00:01 192.0.2.1 / 404 200",
		},
	} {
		path := filepath.Join(t.TempDir(), "access.log")
		must.Succeed(t, os.WriteFile(path, []byte(c.content), 0o600))
		catalog := must.Get(NewCatalog(CatalogConfig{}))
		catalog.InferFormats([]string{path})

		batch := &ingest.Batch{File: path}
		(&DescriptionInterceptor{Catalog: catalog}).Intercept(batch)
		var rec logformat.Record
		if err := catalog.DescribeBatch(batch).NewParser().ParseMore([]byte(c.newLine), &rec); err != nil || rec.Status != 200 {
			t.Errorf("%s: got status %d, %v; expected 200", name, rec.Status, err)
		}
		if first, second := catalog.TakeFormatNotices(), catalog.TakeFormatNotices(); len(first) != 1 || first[0].Path != path || len(second) > 0 {
			t.Errorf("%s: got the notices %+v and then %+v, expected one in all", name, first, second)
		}
	}
}
