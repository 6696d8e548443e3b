package dailyreport

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"weir/analytics"
	"weir/etl/warehouse"
	"weir/internal/durable"
)

// watermarkFile holds the date up to which every report was written. An older report
// that is absent was deleted on purpose, or predates the first start.
const watermarkFile = ".caught-up"

// Config configures a Directory.
type Config struct {
	Dir          string
	QueryService *analytics.QueryService
	// Formats maps a file extension to the function that encodes a report in that format.
	Formats map[string]func(io.Writer, *analytics.Report) error
	// HistoryDays is how many of the newest days get reports even if they ended
	// before the directory was initialized.
	HistoryDays int
	// MaxSites is the maximum number of per-site reports for one day.
	MaxSites int
	Logger   *slog.Logger
}

// Directory holds the daily reports. It is not safe for concurrent use, but any number
// of processes may share its path.
type Directory struct {
	config Config
	// upToDateDays is the last list of due days that needed no write, or nil.
	upToDateDays []Day
}

// Open creates config.Dir if it does not exist, and checks that it is writable.
func Open(config Config) (*Directory, error) {
	if err := durable.MkdirAll(config.Dir); err != nil {
		return nil, err
	}
	lock, err := os.OpenFile(filepath.Join(config.Dir, lockFile), os.O_CREATE|os.O_WRONLY, durable.FileMode)
	if err != nil {
		return nil, err
	}
	return &Directory{config: config}, lock.Close()
}

// WriteNext writes the newest of dueDays whose reports are missing or stale, and
// reports whether there was one.
func (d *Directory) WriteNext(ctx context.Context, dueDays []Day, today warehouse.Day) (wrote bool, err error) {
	if d.upToDateDays != nil && slices.Equal(d.upToDateDays, dueDays) {
		return false, nil
	}
	watermark, hasWatermark, err := d.readWatermark(today)
	if err != nil {
		return false, err
	}
	for i, day := range slices.Backward(dueDays) {
		dayStamp, err := d.readStamp(day.Date)
		if err != nil {
			return false, err
		}
		needsReports := dayStamp.Fingerprint != "" || day.Date > watermark || i >= len(dueDays)-d.config.HistoryDays
		if needsReports && dayStamp.Fingerprint != day.formatFingerprint() {
			return true, d.Write(ctx, day)
		}
	}
	newest := watermark
	if len(dueDays) > 0 {
		newest = max(watermark, dueDays[len(dueDays)-1].Date)
	}
	if newest > watermark || !hasWatermark {
		if err := d.writeFile(filepath.Join(d.config.Dir, watermarkFile), []byte(newest.String()+"\n")); err != nil {
			return false, err
		}
	}
	d.upToDateDays = append([]Day{}, dueDays...)
	return false, nil
}

// readWatermark reads watermarkFile. If that does not exist, the watermark is the day before today.
func (d *Directory) readWatermark(today warehouse.Day) (day warehouse.Day, exists bool, err error) {
	path := filepath.Join(d.config.Dir, watermarkFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return today - 1, false, nil
	} else if err != nil {
		return 0, false, err
	}
	date, err := time.Parse(time.DateOnly, strings.TrimSpace(string(content)))
	if err != nil {
		return 0, false, fmt.Errorf("%s does not contain a valid date: delete it", path)
	}
	return warehouse.TruncateToDay(date), true, nil
}

func (d *Directory) writeFile(path string, content []byte) error {
	if err := durable.WriteFile(path, content); err != nil {
		return err
	}
	return d.inheritMode(path, 0o644)
}

func (d *Directory) createDir(path string) error {
	if err := durable.MkdirAll(path); err != nil {
		return err
	}
	return d.inheritMode(path, 0o755|fs.ModeSetgid)
}

// inheritMode gives path the mode of Config.Dir, limited to modeMask, so that an
// operator grants access to all reports with one chmod.
func (d *Directory) inheritMode(path string, modeMask fs.FileMode) error {
	root, err := os.Stat(d.config.Dir)
	if err != nil {
		return err
	}
	return os.Chmod(path, (root.Mode()|durable.DirMode)&modeMask)
}
