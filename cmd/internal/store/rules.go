package store

import (
	"os"

	"weir/cmd/internal/datadir"
	"weir/etl"
	"weir/etl/enrich/geoip"
)

// RuleOptions configure how hits are derived from lines. As in Options, the name tags are
// the flags, and the key tags are the keys of the weir sink in a Flume file.
type RuleOptions struct {
	GeoPaths []string `name:"geoip" key:"geoip" type:"path" placeholder:"FILE" help:"A City, Country or ASN database (.mmdb) to use."`

	// Rules has the fields of etl.RuleSettings, so the compiler rejects a rule without an option.
	// The kong tags hide sep=none from Flume's decoder, which splits those values at spaces.
	Rules struct {
		TrustedProxies []string `name:"trusted-proxy" key:"trustedProxy" sep:"," placeholder:"CIDR" help:"Also trust the forwarded lists of these proxies; none drops the defaults: private addresses, Cloudflare, CloudFront and Fastly."`
		ExcludeIPs     []string `name:"exclude-ip" key:"excludeIP" sep:"," placeholder:"CIDR" help:"Exclude the hits of these clients."`
		ExcludePaths   []string `name:"exclude-path" key:"excludePath" kong:"sep='none'" placeholder:"PATTERN" help:"Exclude the hits of a path, such as /healthz or '/admin/*'."`
		GroupPaths     []string `name:"group-path" key:"groupPath" kong:"sep='none'" placeholder:"PATTERN" help:"Count the paths that match, such as /item/:id, as one."`
		Assets         []string `name:"assets" key:"assets" sep:"," placeholder:"EXT" help:"Change which extensions are assets: +ext adds, -ext removes (as a flag, write --assets=-ext), a bare list replaces."`
		PagePaths      []string `name:"page" key:"page" kong:"sep='none'" placeholder:"PATTERN" help:"Count a path as a page although it looks like an API call, a feed or an asset, such as '/api/v1/docs/*'."`
		NonPagePaths   []string `name:"not-page" key:"notPage" kong:"sep='none'" placeholder:"PATTERN" help:"Never count a path as a page view, such as /cart/summary. Its requests remain hits."`
		OwnHosts       []string `name:"own-host" key:"ownHost" sep:"," placeholder:"HOST" help:"Treat referrers from these hosts as internal."`
		Anonymize      bool     `name:"anonymize" key:"anonymize" default:"false" aliases:"anonymise" help:"Store only the network of each address. Visitors are still distinguished."`
	} `embed:""`
}

// Settings returns the rules in the form that the warehouse records.
func (o RuleOptions) Settings() etl.RuleSettings { return etl.RuleSettings(o.Rules) }

// BuildETLConfig compiles the rules and opens the geo databases. The result has no Warehouse.
// data may be "", in which case only GeoPaths and the embedded database are used.
func (o RuleOptions) BuildETLConfig(data datadir.Dir, query QueryOptions) (config etl.Config, err error) {
	config.Zone, err = query.ParseZone()
	if err != nil {
		return config, err
	}
	config.Rules, err = etl.CompileRules(o.Settings())
	if err != nil {
		return config, err
	}
	if len(o.GeoPaths) > 0 {
		config.Geo, err = geoip.Open(o.GeoPaths...)
	} else {
		config.Geo, err = OpenDefaultGeo(data)
	}
	return config, err
}

// OpenDefaultGeo opens the databases that weir geoip update has stored in data, or else the
// embedded one. data may be "".
func OpenDefaultGeo(data datadir.Dir) (*geoip.DB, error) {
	var paths []string
	for _, edition := range []string{geoip.City, geoip.Country, geoip.ASN} {
		if _, err := os.Stat(data.GetGeoPath(edition)); err == nil && data != "" {
			paths = append(paths, data.GetGeoPath(edition))
		}
	}
	return geoip.Open(paths...)
}
