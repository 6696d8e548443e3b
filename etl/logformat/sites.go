package logformat

import (
	"cmp"
	"strings"
)

// AnyHost is the key of Log.SiteByHost that matches every host.
const AnyHost = "*"

// FindSite returns the site of host in siteByHost, or else host. It applies nginx's precedence:
// the exact name, and then the longest wildcard.
func FindSite(siteByHost map[string]string, host string) string {
	name, _, _ := strings.Cut(host, ":")
	name = strings.TrimSuffix(strings.ToLower(name), ".")
	site := siteByHost[name]
	for site == "" && name != "" {
		_, name, _ = strings.Cut(name, ".")
		site = siteByHost["*."+name]
	}
	return cmp.Or(site, siteByHost[AnyHost], host)
}

// These bound the cache of a siteResolver, whose keys come from clients.
const (
	maxCachedHosts = 1024
	maxHostBytes   = 253 + len(".:65535")
)

// siteResolver is a cached FindSite.
type siteResolver struct {
	siteByHost map[string]string
	cache      map[string][]byte
}

func newSiteResolver(siteByHost map[string]string) siteResolver {
	return siteResolver{siteByHost: siteByHost, cache: map[string][]byte{}}
}

// resolveHost replaces rec.Host with its site.
func (r siteResolver) resolveHost(rec *Record) {
	if len(r.siteByHost) == 0 || len(rec.Host) == 0 || len(rec.Host) > maxHostBytes {
		return
	}
	site, ok := r.cache[string(rec.Host)]
	if !ok {
		if len(r.cache) == maxCachedHosts {
			clear(r.cache)
		}
		host := string(rec.Host)
		site = []byte(FindSite(r.siteByHost, host))
		r.cache[host] = site
	}
	rec.Host = site
}
