package geoip

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"weir/internal/testutil/must"
)

const (
	currentMonthPath  = "/free/dbip-country-lite-2025-03.mmdb.gz"
	previousMonthPath = "/free/dbip-country-lite-2025-02.mmdb.gz"
)

func compressGzip(t *testing.T, data []byte) []byte {
	t.Helper()
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	must.Get(w.Write(data))
	must.Succeed(t, w.Close())
	return file.Bytes()
}

func buildCountryDatabase(t *testing.T, code string) []byte {
	t.Helper()
	return buildDatabase(t, "DBIP-Country-Lite", records{"1.0.0.0/24": {"country": newCodeRecord(code)}})
}

// startFileServer serves files on a local port, and returns UpdateOptions that use it.
// A nil entry of files responds with status 503.
func startFileServer(t *testing.T, files map[string][]byte) UpdateOptions {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch data, ok := files[r.URL.Path]; {
		case !ok:
			http.NotFound(w, r)
		case data == nil:
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			_, _ = w.Write(data)
		}
	}))
	t.Cleanup(server.Close)
	return UpdateOptions{
		BaseURL: server.URL + "/free/",
		Edition: Country,
		Dest:    filepath.Join(t.TempDir(), "geoip", "country.mmdb"),
		Now:     time.Date(2025, time.March, 31, 12, 0, 0, 0, time.UTC), // February has no such day
	}
}

func TestUpdateDownloadsNewestFile(t *testing.T) {
	for expected, files := range map[string]map[string][]byte{
		"SE": {currentMonthPath: compressGzip(t, buildCountryDatabase(t, "SE")), previousMonthPath: compressGzip(t, buildCountryDatabase(t, "NO"))},
		"NO": {previousMonthPath: compressGzip(t, buildCountryDatabase(t, "NO"))},
	} {
		o := startFileServer(t, files)
		must.Succeed(t, Update(t.Context(), o))
		assertLocations(t, []string{o.Dest}, map[string]Location{"1.0.0.1": {Country: expected, Network: cloudflare}})
	}
}

func TestUpdatePreservesOldFileOnFailure(t *testing.T) {
	validFile := compressGzip(t, buildCountryDatabase(t, "SE"))
	for expected, files := range map[string]map[string][]byte{
		"no such file":                  {},
		"status 503":                    {currentMonthPath: nil, previousMonthPath: validFile},
		"invalid header":                {currentMonthPath: []byte("<html>Sign in to this network</html>")},
		"unexpected EOF":                {currentMonthPath: validFile[:len(validFile)-4]},
		"nothing was replaced":          {currentMonthPath: compressGzip(t, []byte("text"))},
		"not a usable country database": {currentMonthPath: compressGzip(t, buildDatabase(t, "GeoLite2-ASN", nil))},
	} {
		o := startFileServer(t, files)
		o.Dest = writeFile(t, []byte("old"))
		if err := Update(t.Context(), o); !strings.Contains(fmt.Sprint(err), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
		if got := must.Get(os.ReadFile(o.Dest)); string(got) != "old" || len(must.Get(os.ReadDir(filepath.Dir(o.Dest)))) != 1 {
			t.Errorf("%s: the destination directory was modified", expected)
		}
	}
}

func TestUpdateFailsOnSizeLimitCancellationAndUnknownEdition(t *testing.T) {
	o := startFileServer(t, map[string][]byte{currentMonthPath: compressGzip(t, make([]byte, 1001))})
	if _, err := downloadGzip(t.Context(), o.buildURL(0), 1000); !strings.Contains(fmt.Sprint(err), "more than 1000 bytes") {
		t.Errorf("oversized file: got %v, expected a size limit error", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := Update(ctx, o); !errors.Is(err, context.Canceled) {
		t.Errorf("canceled update: got %v, expected context.Canceled", err)
	}
	o.Edition = "street"
	if err := Update(t.Context(), o); !strings.Contains(fmt.Sprint(err), "choose country, city or asn") {
		t.Errorf("unknown edition: got %v, expected the list of editions", err)
	}
}
