package proxy

import (
	"bytes"
	"fmt"
	"net/netip"
	"strings"
)

// These and the names of CDNs are the kinds of proxy that a hit's client may be.
const (
	// Untrusted is a peer that sent a forwarded list, which was ignored.
	Untrusted = "untrusted"
	// Private is a local address: a load balancer, or a client in an intranet.
	Private = "private"
)

// minVisitorsPerPrivateAddress distinguishes a load balancer from the computers of an intranet.
const minVisitorsPerPrivateAddress = 10

// ClassifyAddress returns the kind of proxy that client may be by its address, or "".
func ClassifyAddress(client netip.Addr) string {
	if isLocal(client) {
		return Private
	}
	return findCDN(client)
}

// IsForwarder reports whether peer sent forwardedList on behalf of others. If the list contains
// peer, then nginx's realip module has taken peer from it.
func IsForwarder(peer, forwardedList []byte) bool { return !bytes.Contains(forwardedList, peer) }

// Usage summarizes the hits whose client is one kind of proxy.
type Usage struct {
	Kind                             string
	Hits, VisitorCount, AddressCount int64
	// TopAddress is the client with the most hits.
	TopAddress string
}

// Warning says that most hits are attributed to proxies instead of to their clients.
type Warning struct {
	Kind    string `json:"kind"`
	Percent int64  `json:"percent"` // of all hits
	Address string `json:"address"` // of the proxy with the most hits
	// NginxLines are the directives that correct the log from then on.
	NginxLines []string `json:"nginx"`
}

// FindWarning returns a Warning if one of usages has more than half of totalHits, and otherwise nil.
func FindWarning(usages []Usage, totalHits int64) *Warning {
	for _, u := range usages {
		if u.Hits*2 <= totalHits || u.Kind == Private && u.VisitorCount < minVisitorsPerPrivateAddress*u.AddressCount {
			continue
		}
		return &Warning{Kind: u.Kind, Percent: u.Hits * 100 / totalHits, Address: u.TopAddress, NginxLines: formatNginxLines(u)}
	}
	return nil
}

func formatNginxLines(u Usage) []string {
	if u.Kind == Untrusted {
		return []string{"set_real_ip_from " + u.TopAddress + ";", "real_ip_header X-Forwarded-For;", "real_ip_recursive on;"}
	}
	return []string{
		`log_format forwarded '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '`,
		`    '"$http_referer" "$http_user_agent" "$http_x_forwarded_for"';`,
		"# Change the existing access_log. A second one would log each request twice.",
		"access_log /var/log/nginx/access.log forwarded;",
	}
}

// Describe returns the problem and its fix, as a sentence that introduces NginxLines.
func (w *Warning) Describe() string {
	const effect = "so visitors and locations are wrong"
	if w.Kind == Untrusted {
		return fmt.Sprintf("%d%% of the hits came through proxies that are not trusted, such as %s, %s. If they are yours, "+
			"give their ranges as --trusted-proxy, to weir rebuild too for stored hits, or list them in nginx.conf:", w.Percent, w.Address, effect)
	}
	source := w.Kind
	if w.Kind == Private {
		source = "a local proxy, such as " + w.Address + ","
	}
	return fmt.Sprintf("%d%% of the hits came through %s with no forwarded list in the log, %s. Log that list in nginx.conf:", w.Percent, source, effect)
}

// String returns the description, followed by the indented NginxLines.
func (w *Warning) String() string { return w.Describe() + "\n  " + strings.Join(w.NginxLines, "\n  ") }
