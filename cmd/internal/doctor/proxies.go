package doctor

import (
	"fmt"

	"weir/cmd/internal/accesslog"
	"weir/etl/logformat"
	"weir/internal/proxy"
)

// CheckProxies warns of each of logs whose last hits are mostly attributed to proxies.
func (r *Report) CheckProxies(logs accesslog.Selection, catalog *accesslog.Catalog, trust proxy.Trust) {
	for _, path := range logs.Paths {
		lines, _, _ := accesslog.ReadLastLines(path) // CheckLogs reports an error
		parser := catalog.DescribeFile(path).NewParser()
		sample := proxy.Sample{Trust: trust}
		var rec logformat.Record
		for _, line := range lines {
			if parser.ParseMore(line, &rec) == nil {
				sample.AddHit(rec.Peer, rec.Forwarded, rec.Agent)
			}
			parser.Release()
		}
		if warning := sample.FindWarning(); warning != nil {
			r.PrintWarning("proxy", "%s: %s", path, warning.Describe())
			for _, line := range warning.NginxLines {
				fmt.Fprintf(r.Output, "%*s%s\n", messageColumn, "", line)
			}
		}
	}
}
