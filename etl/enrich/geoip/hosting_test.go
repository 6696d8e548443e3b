package geoip

import (
	"net/netip"
	"slices"
	"strings"
	"testing"

	"weir/internal/testutil/must"
)

var expectedHostingByNetwork = map[string]bool{
	// By number, whatever name the database gives.
	"AS16509 Amazon.com, Inc.":                          true,
	"AS16509 AMAZON-02":                                 true,
	"AS16509":                                           true,
	"AS63949 Akamai Technologies, Inc.":                 true,
	"AS398324 Censys, Inc.":                             true,
	"AS23724 IDC, China Telecommunications Corporation": true,

	// By keyword.
	"AS64500 Example Hosting Ltd":      true,
	"AS64500 EXAMPLE-VPS":              true,
	"AS64500 Example.Cloud LLC":        true,
	"AS64500 Example Data Centre":      true,
	"AS4200000000 Example Hosting Ltd": true,
	"Example Hosting Ltd":              true,

	// A keyword inside a word.
	"AS64500 Ghosting Ltd":    false,
	"AS64500 The Observer":    false,
	"AS64500 Hosté SA":        false,
	"AS64500 Data Centerline": false,

	// A keyword in the name of an ISP or an institution.
	"AS41012 The Cloud Networks Limited":                    false,
	"AS135756 VPS Broadband And Telecommunications Pvt Ltd": false,
	"AS20367 CITY OF ST. CLOUD":                             false,

	// CDNs, relays and gateways.
	cloudflare:                          false,
	"AS54113 Fastly, Inc.":              false,
	"AS20940 Akamai International B.V.": false,
	"AS36183 Akamai Technologies, Inc.": false,
	"AS714 Apple Inc.":                  false,
	"AS22616 ZSCALER, INC.":             false,
	"AS55256 Netskope Inc":              false,
	"AS39832 Opera Software AS":         false,

	// ISPs.
	chinanet:                    false,
	"AS29518 Bredband2 AB":      false,
	"AS16591 Google Fiber Inc.": false,
	"AS14593 Space Exploration Technologies Corporation": false,

	"":         false,
	"AS":       false,
	"AS-1 x":   false,
	"AS1650":   false,
	"\xff\x00": false,
}

func TestIsHostingNetwork(t *testing.T) {
	for network, expected := range expectedHostingByNetwork {
		if got := IsHostingNetwork(network); got != expected {
			t.Errorf("IsHostingNetwork(%q) = %t, expected %t", network, got, expected)
		}
	}
}

func TestIsHostingNetworkDoesNotAllocate(t *testing.T) {
	for network := range expectedHostingByNetwork {
		if count := testing.AllocsPerRun(10, func() { IsHostingNetwork(network) }); count != 0 {
			t.Errorf("IsHostingNetwork(%q) made %v allocations, expected 0", network, count)
		}
	}
}

func TestIsHostingNetworkWithEmbeddedNetworks(t *testing.T) {
	locator := must.Get(Open()).NewLocator()
	for address, expected := range map[string]bool{
		"3.80.0.1":      true,  // Amazon
		"159.89.0.1":    true,  // DigitalOcean
		"2a01:4f8::1":   true,  // Hetzner
		"47.92.0.1":     true,  // Alibaba
		"73.0.0.1":      false, // Comcast
		"113.64.0.1":    false, // Chinanet
		"104.28.0.1":    false, // Cloudflare
		"172.224.226.1": false, // iCloud Private Relay
		"10.0.0.1":      false,
	} {
		network := locator.LookUp(netip.MustParseAddr(address)).Network
		if got := IsHostingNetwork(network); got != expected {
			t.Errorf("%s in %q: got %t, expected %t", address, network, got, expected)
		}
	}
}

// An AS number that an update of the embedded table drops may be reassigned to an ISP.
func TestListedASNsAreUniqueAndInEmbeddedTable(t *testing.T) {
	isUnmatched := map[uint32]bool{}
	for _, asn := range slices.Concat(hostingASNs, accessASNs) {
		if isUnmatched[asn] {
			t.Errorf("AS%d is listed twice", asn)
		}
		isUnmatched[asn] = true
	}
	// The table starts with its names, each preceded by its length. The first name is empty.
	for names := string(embeddedNetworks[1:]); strings.HasPrefix(names[1:], "AS"); names = names[1+int(names[0]):] {
		asn, _ := parseNetwork(names[1:][:names[0]])
		delete(isUnmatched, asn)
	}
	for asn := range isUnmatched {
		t.Errorf("AS%d is not in the embedded table", asn)
	}
}
