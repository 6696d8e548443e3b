// Package accesslog finds a web host's access logs, and determines the format and the
// site of each.
package accesslog

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"weir/etl/logformat"
	"weir/ingest"
	"weir/internal/logname"
	"weir/internal/nginxconf"
)

// maxCachedLogs bounds a Catalog's cache, whose keys may come from the network.
const maxCachedLogs = 4096

// CatalogConfig configures a Catalog.
type CatalogConfig struct {
	// Formats are the values of --log-format. If set, they apply to every file.
	Formats []string
	// Nginx is nil if nginx's configuration was not read.
	Nginx *nginxconf.Config
	// Origin is the label of the host that wrote the logs.
	Origin string
	// Site, if set, is the site of every line, whatever its file and its host.
	Site string
	// FollowedPaths are the live logs from which spool files were rotated.
	FollowedPaths []string
}

// Catalog maps a file or a batch to the format and the site of its log. It is safe for
// concurrent use.
type Catalog struct {
	config      CatalogConfig
	userFormats []formatSpec

	mu    sync.Mutex
	cache map[string]*Log // by live path, or by encoded description
	// notified has the formats that TakeFormatNotices has returned.
	notified map[string]bool
}

// NewCatalog returns an error if one of config.Formats is invalid.
func NewCatalog(config CatalogConfig) (*Catalog, error) {
	c := &Catalog{config: config, cache: map[string]*Log{}}
	for _, value := range config.Formats {
		format, err := parseFormatOption(value, config.Nginx)
		if err != nil {
			return nil, fmt.Errorf("--log-format: %w", err)
		}
		c.userFormats = append(c.userFormats, format)
	}
	return c, nil
}

// DescribeFile returns the log that the file at path is, or was rotated from.
func (c *Catalog) DescribeFile(path string) *Log {
	if path == stdinName || path == "" {
		return c.getOrCreateLog("", "", func() description { return description{Origin: c.config.Origin, Formats: c.userFormats} })
	}
	path, _ = filepath.Abs(path)
	livePath := logname.GetLivePath(path)
	isSpoolSource := func(logPath string) bool { return logname.IsSpooledFrom(filepath.Base(path), logPath) }
	if i := slices.IndexFunc(c.config.FollowedPaths, isSpoolSource); i >= 0 {
		livePath = c.config.FollowedPaths[i]
	}
	nginxLog := findNginxLog(c.config.Nginx, path)
	if nginxLog != nil {
		livePath = path // it is a live log, even if its name looks rotated
	} else {
		nginxLog = findNginxLog(c.config.Nginx, livePath)
	}
	return c.getOrCreateLog(livePath, livePath, func() description {
		if nginxLog == nil && !slices.Contains(c.config.FollowedPaths, livePath) {
			nginxLog = findRelocatedLog(c.config.Nginx, livePath)
		}
		return c.buildDescription(livePath, nginxLog)
	})
}

// DescribeBatch returns the log that b is from, as described by the host that sent b, or
// else by this catalog. The user's formats take precedence in either case.
func (c *Catalog) DescribeBatch(b *ingest.Batch) *Log {
	if b.Log == "" {
		return c.DescribeFile(b.File)
	}
	return c.getOrCreateLog("described "+b.Log, b.File, func() description {
		var d description
		_ = json.Unmarshal([]byte(b.Log), &d) // fields that cannot be decoded stay unset
		if len(c.userFormats) > 0 {
			d.Formats, d.OrAnyFormat = c.userFormats, false
		}
		return d
	})
}

// buildDescription describes the log at livePath. nginxLog is nil if nginx's configuration lacks it.
func (c *Catalog) buildDescription(livePath string, nginxLog *nginxconf.Log) description {
	d := description{Origin: c.config.Origin, Site: logname.InferSite(livePath), Formats: c.userFormats}
	if nginxLog == nil {
		return d
	}
	d.Hosts = slices.Concat(nginxLog.ServerNames, nginxLog.SharedNames)
	for _, domain := range nginxLog.Wildcards {
		d.Hosts = append(d.Hosts, "*."+domain)
	}
	if len(nginxLog.ServerNames) > 0 {
		d.Site = strings.ToLower(nginxLog.ServerNames[0])
	}
	d.SiteByHost = selectAliases(c.config.Nginx.SiteByHost, d.Hosts)
	if host := extractHostFromPath(nginxLog, livePath); host != "" {
		// A log for each host shows that a block's names are separate sites, apart from www.
		d.Site = host
		maps.DeleteFunc(d.SiteByHost, func(name, site string) bool {
			return strings.TrimPrefix(name, "www.") != strings.TrimPrefix(site, "www.")
		})
	}
	d.Site = logformat.FindSite(d.SiteByHost, d.Site)
	if len(c.userFormats) == 0 {
		// The configuration has only the current format. Older lines may be in another.
		d.OrAnyFormat = true
		for _, f := range nginxLog.Formats {
			d.Formats = append(d.Formats, formatSpec{Template: f.Template, Escape: f.Escape})
		}
	}
	return d
}

func (c *Catalog) getOrCreateLog(cacheKey, path string, buildDescription func() description) *Log {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cache[cacheKey] == nil {
		if len(c.cache) == maxCachedLogs {
			clear(c.cache)
		}
		d := buildDescription()
		if site := c.config.Site; site != "" {
			d.Site, d.SiteByHost = site, map[string]string{logformat.AnyHost: site}
		}
		c.cache[cacheKey] = newLog(d)
		c.cache[cacheKey].path = path
	}
	return c.cache[cacheKey]
}
