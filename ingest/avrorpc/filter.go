package avrorpc

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"
)

// lookupTimeout limits the DNS lookups for one peer.
const lookupTimeout = 5 * time.Second

// IPFilterRules select the peers that may connect. The first matching rule applies, and a
// peer that matches none is allowed.
type IPFilterRules []ipFilterRule

type ipFilterRule struct {
	allow, byName bool
	pattern       *regexp.Regexp
}

// UnmarshalText parses a list such as "allow:ip:10.*, allow:name:localhost, deny:ip:*".
func (rs *IPFilterRules) UnmarshalText(text []byte) error {
	*rs = nil
	for item := range strings.SplitSeq(strings.Trim(string(text), ", "), ",") {
		action, matcher, _ := strings.Cut(strings.ToLower(strings.TrimSpace(item)), ":")
		kind, pattern, _ := strings.Cut(matcher, ":")
		if action != "allow" && action != "deny" || kind != "ip" && kind != "name" || pattern == "" || strings.ContainsAny(pattern, "/ ") {
			return fmt.Errorf("%q is not a rule such as allow:ip:10.1.* or deny:name:*.example.org", strings.TrimSpace(item))
		}
		// As in Flume, other regular expression syntax is also accepted.
		compiled, err := regexp.Compile("^(?:" + strings.NewReplacer(".", `\.`, "*", ".*", "?", ".").Replace(pattern) + ")$")
		if err != nil {
			return fmt.Errorf("%q: %w", pattern, err)
		}
		*rs = append(*rs, ipFilterRule{action == "allow", kind == "name", compiled})
	}
	return nil
}

// isAllowed reports whether peer may connect. It calls getNames only if a rule matches by name.
func (rs IPFilterRules) isAllowed(peer netip.Addr, getNames func() []string) bool {
	var names []string
	for _, r := range rs {
		candidates := formatAddressVariants(peer)
		if r.byName {
			if names == nil {
				names = getNames()
			}
			candidates = names
		}
		if slices.ContainsFunc(candidates, r.pattern.MatchString) {
			return r.allow
		}
	}
	return true
}

// formatAddressVariants returns peer in Go's notation and in Java's, which writes ::1 as 0:0:0:0:0:0:0:1.
func formatAddressVariants(peer netip.Addr) []string {
	peer = peer.WithZone("")
	if peer.Is4() {
		return []string{peer.String()}
	}
	groups := strings.Split(peer.StringExpanded(), ":")
	for i, calls := range groups {
		groups[i] = strings.TrimLeft(calls[:3], "0") + calls[3:]
	}
	return []string{peer.String(), strings.Join(groups, ":")}
}

// lookUpVerifiedNames returns the reverse DNS names of peer that also resolve to peer,
// because the owner of an address controls its reverse record. As in Flume, this host is
// also "localhost", and a peer without a name is matched by its address.
func lookUpVerifiedNames(ctx context.Context, peer netip.Addr) (names []string) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	resolvesToPeer := func(name string) bool {
		addresses, _ := net.DefaultResolver.LookupNetIP(ctx, "ip", name)
		return slices.ContainsFunc(addresses, func(a netip.Addr) bool { return a.Unmap() == peer.WithZone("") })
	}
	reverseNames, _ := net.DefaultResolver.LookupAddr(ctx, peer.String())
	for _, name := range reverseNames {
		if resolvesToPeer(name) {
			names = append(names, strings.ToLower(strings.TrimSuffix(name, ".")))
		}
	}
	if localHostname, _ := os.Hostname(); peer.IsLoopback() || resolvesToPeer(localHostname) {
		names = append(names, "localhost")
	}
	if names == nil {
		return formatAddressVariants(peer)
	}
	return names
}
