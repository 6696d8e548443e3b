package dailyreport

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"weir/analytics"
	"weir/etl/warehouse"
)

const (
	// allSites is the site name of the combined report, as in analytics.Query.Site.
	allSites  = ""
	stampFile = ".written"
	lockFile  = ".lock"

	lockPollInterval = 100 * time.Millisecond
)

// stamp records the input of a day's reports. It is written after them, so an
// interrupted day is written again.
type stamp struct {
	Fingerprint string   `json:"basis"`
	Sites       []string `json:"sites"`
}

func (d *Directory) getDayDir(date warehouse.Day) string {
	return filepath.Join(d.config.Dir, date.String())
}

// readStamp returns an empty stamp for a day that has not been written.
func (d *Directory) readStamp(date warehouse.Day) (s stamp, err error) {
	content, err := os.ReadFile(filepath.Join(d.getDayDir(date), stampFile))
	if errors.Is(err, fs.ErrNotExist) || err == nil && json.Unmarshal(content, &s) != nil {
		return stamp{}, nil
	}
	return s, err
}

// Write writes the reports of day, even if they are up to date.
func (d *Directory) Write(ctx context.Context, day Day) error {
	dir := d.getDayDir(day.Date)
	if err := d.createDir(dir); err != nil {
		return err
	}
	// Without the lock, one process could stamp the older files of another.
	lock := flock.New(filepath.Join(d.config.Dir, lockFile))
	if _, err := lock.TryLockContext(ctx, lockPollInterval); err != nil {
		return err
	}
	defer lock.Close()

	previousStamp, err := d.readStamp(day.Date)
	if err != nil {
		return err
	}
	sites, err := d.selectSites(ctx, day)
	if err != nil {
		return err
	}
	for _, site := range sites {
		if err := d.writeSiteReport(ctx, day.Date, site); err != nil {
			return err
		}
	}
	// Late lines can remove a site from the selection, which would leave its files stale.
	for _, site := range slices.DeleteFunc(previousStamp.Sites, func(site string) bool { return slices.Contains(sites, site) }) {
		for extension := range d.config.Formats {
			if err := os.RemoveAll(filepath.Join(dir, encodeFileName(site)+extension)); err != nil {
				return err
			}
		}
	}
	content, _ := json.Marshal(stamp{day.formatFingerprint(), sites}) // strings always marshal
	if err := d.writeFile(filepath.Join(dir, stampFile), content); err != nil {
		return err
	}
	d.config.Logger.Info("wrote daily reports", "directory", dir, "reports", len(sites))
	return nil
}

// selectSites returns the sites that get a report for day. A client can forge any Host
// header, so a site needs a PV or 1% of the hits, and must rank in the top MaxSites.
func (d *Directory) selectSites(ctx context.Context, day Day) (sites []string, err error) {
	date := day.Date.String()
	report, err := d.config.QueryService.Report(ctx, analytics.Query{From: date, To: date, Tables: []string{"sites"}, Limit: analytics.MaxLimit})
	if err != nil {
		return nil, err
	}
	table := report.FindTable("sites")
	for row := range table.Rows {
		if table.GetInt(row, "pv") > 0 || 100*table.GetInt(row, "hits") >= day.Hits {
			sites = append(sites, table.GetText(row, "site"))
		}
	}
	if maxSites := d.config.MaxSites; len(sites) > maxSites {
		d.config.Logger.Info("only the busiest sites get a daily report; --report-sites sets how many", "day", date, "sites", len(sites))
		sites = sites[:maxSites]
	}
	if len(table.Rows) > 1 || len(sites) == 0 {
		sites = append(sites, allSites)
	}
	return sites, nil
}

func (d *Directory) writeSiteReport(ctx context.Context, date warehouse.Day, site string) error {
	cachedReport, err := d.config.QueryService.Report(ctx, analytics.Query{
		From: date.String(), To: date.String(), Site: site, Compare: analytics.CompareWeek,
	})
	if err != nil {
		return err
	}
	report := *cachedReport
	if site != allSites {
		// A site's report must not disclose the other sites or their log files.
		report.Sites, report.Lines.Exclusions, report.Lines.Rejections = []string{site}, []analytics.Cause{}, []analytics.Cause{}
	}
	for extension, write := range d.config.Formats {
		var content bytes.Buffer
		if err := write(&content, &report); err != nil {
			return err
		}
		if err := d.writeFile(filepath.Join(d.getDayDir(date), encodeFileName(site)+extension), content.Bytes()); err != nil {
			return err
		}
	}
	return nil
}

var (
	safeNamePattern    = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]{0,99}$`)
	unsafeCharsPattern = regexp.MustCompile(`[^a-z0-9]+`)
)

// encodeFileName returns a safe base name for site that is unique even on a case-insensitive file system.
func encodeFileName(site string) string {
	switch {
	case site == allSites:
		return "_all"
	case safeNamePattern.MatchString(site):
		return site
	}
	hash := sha256.Sum256([]byte(site))
	return fmt.Sprintf("%.60s~%x", unsafeCharsPattern.ReplaceAllString(site, "_"), hash[:12])
}
