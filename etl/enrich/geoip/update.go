package geoip

import (
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"weir/internal/durable"
)

// DefaultBaseURL is the URL under which DB-IP publishes its free monthly files.
const DefaultBaseURL = "https://download.db-ip.com/free"

// updateTimeout aborts a stalled download, so that a cron job always terminates.
const updateTimeout = 30 * time.Minute

var errNotPublished = errors.New("no such file")

// UpdateOptions specifies which file Update downloads, and its destination.
type UpdateOptions struct {
	BaseURL string    // DefaultBaseURL if empty
	Edition string    // Country, City or ASN
	Dest    string    // the file to create or replace
	Now     time.Time // selects the month; the current time if zero
}

// Update downloads this month's DB-IP Lite file, or last month's if this month's is not
// published yet. It replaces options.Dest atomically, and only with a valid database.
func Update(ctx context.Context, options UpdateOptions) error {
	if options.Edition != Country && options.Edition != City && options.Edition != ASN {
		return fmt.Errorf("unknown GeoIP edition %q; choose %s, %s or %s", options.Edition, Country, City, ASN)
	}
	if options.Now.IsZero() {
		options.Now = time.Now()
	}
	if err := durable.MkdirAll(filepath.Dir(options.Dest)); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, updateTimeout)
	defer cancel()

	url := options.buildURL(0)
	data, err := downloadGzip(ctx, url, maxDatabaseBytes)
	if errors.Is(err, errNotPublished) {
		url = options.buildURL(1)
		data, err = downloadGzip(ctx, url, maxDatabaseBytes)
	}
	if err != nil {
		return fmt.Errorf("fetch %s: %w; try again later, or download the file manually and pass it with --geoip", url, err)
	}
	if d, err := openDatabase(data); err != nil || d.edition != options.Edition {
		return fmt.Errorf("fetch %s: not a usable %s database, so nothing was replaced; try again later", url, options.Edition)
	}
	return durable.WriteFile(options.Dest, data)
}

func (o UpdateOptions) buildURL(monthsAgo time.Month) string {
	year, month, _ := o.Now.UTC().Date()
	releaseDate := time.Date(year, month-monthsAgo, 1, 0, 0, 0, 0, time.UTC)
	base := strings.TrimSuffix(cmp.Or(o.BaseURL, DefaultBaseURL), "/")
	return fmt.Sprintf("%s/dbip-%s-lite-%s.mmdb.gz", base, o.Edition, releaseDate.Format("2006-01"))
}

// downloadGzip returns the decompressed content of the gzip file at url. It fails if
// the content exceeds maxBytes.
func downloadGzip(ctx context.Context, url string, maxBytes int64) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("User-Agent", "weir")
	req.Header.Set("Accept-Encoding", "identity") // otherwise net/http may decompress the body itself
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, errors.Unwrap(err) // a *url.Error, which repeats the URL
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusNotFound {
		return nil, errNotPublished
	}
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server responded with status %d", resp.StatusCode)
	}
	decompressor, err := gzip.NewReader(resp.Body)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(decompressor, maxBytes+1))
	if int64(len(data)) > maxBytes {
		return nil, fmt.Errorf("the file decompresses to more than %d bytes", maxBytes)
	}
	return data, err
}
