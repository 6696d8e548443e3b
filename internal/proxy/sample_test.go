package proxy

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"
)

func TestSampleWarnsWhenMostClientsAreProxies(t *testing.T) {
	ownProxy := Trust{Ranges: []netip.Prefix{netip.MustParsePrefix("203.0.113.0/24")}}
	// In peer and forwardedList, %d is the number of the visitor.
	for _, c := range []struct {
		peer, forwardedList string
		trust               Trust
		expectedKind        string
	}{
		{peer: "162.158.0.%d", expectedKind: "Cloudflare"},
		{peer: "162.158.0.%d", forwardedList: "192.0.2.%d"},
		{peer: "162.158.0.%d", forwardedList: "192.0.2.%d", trust: Trust{ExcludeDefaults: true}, expectedKind: Untrusted},
		{peer: "100.64.0.%d", forwardedList: "167.82.0.%d", expectedKind: "Fastly"},
		{peer: "203.0.113.%d", forwardedList: "192.0.2.%d", expectedKind: Untrusted},
		{peer: "203.0.113.%d", forwardedList: "192.0.2.%d", trust: ownProxy},
		{peer: "192.0.2.%d", forwardedList: "192.0.2.%d, 203.0.113.1"}, // after the realip module
		{peer: "10.0.0.1:40%d", expectedKind: Private},
		{peer: "10.0.0.%d"}, // an intranet
	} {
		sample := Sample{Trust: c.trust}
		for n := range 20 {
			var forwardedList []byte
			if c.forwardedList != "" {
				forwardedList = fmt.Appendf(nil, c.forwardedList, n)
			}
			sample.AddHit(fmt.Appendf(nil, c.peer, n), forwardedList, fmt.Append(nil, "agent ", n))
		}
		var kind string
		if warning := sample.FindWarning(); warning != nil {
			kind = warning.Kind
		}
		if kind != c.expectedKind {
			t.Errorf("%+v: got a warning of the kind %q", c, kind)
		}
	}
}

func TestFindWarningNeedsMoreThanHalfOfHits(t *testing.T) {
	usages := []Usage{{Kind: Untrusted, Hits: 50, TopAddress: "203.0.113.1"}}
	if warning := FindWarning(usages, 100); warning != nil {
		t.Errorf("got %+v for half of the hits", warning)
	}
	if warning := FindWarning(usages, 99); warning == nil || warning.NginxLines[0] != "set_real_ip_from 203.0.113.1;" {
		t.Errorf("got %+v, expected the directive for the proxy", warning)
	}
}

func TestWarningSaysToReplaceAccessLogDirective(t *testing.T) {
	warning := FindWarning([]Usage{{Kind: "Cloudflare", Hits: 1}}, 1)
	if !strings.Contains(warning.String(), "# Change the existing access_log") {
		t.Errorf("got %q, expected a comment that prevents a second access_log", warning)
	}
}
