package analytics

import "weir/internal/proxy"

var proxiesMetric = &metric{
	name: "proxies", template: "proxies.sql", orderBy: "proxy", columns: []string{"proxy", "hits", "visitors", "addresses", "address"},
}

// findProxyWarning returns the warning, if any, for table, the result of proxiesMetric over totalHits hits.
func findProxyWarning(table *Table, totalHits int64) *proxy.Warning {
	usages := make([]proxy.Usage, len(table.Rows))
	for row := range usages {
		usages[row] = proxy.Usage{
			Kind: table.GetText(row, "proxy"), Hits: table.GetInt(row, "hits"), TopAddress: table.GetText(row, "address"),
			VisitorCount: table.GetInt(row, "visitors"), AddressCount: table.GetInt(row, "addresses"),
		}
	}
	return proxy.FindWarning(usages, totalHits)
}
