package geoip

import (
	"encoding/binary"
	"net/netip"
	"slices"
)

// maxCachedRecords limits a Locator's memory to a few megabytes per database.
const maxCachedRecords = 1 << 15

// A Locator looks up addresses and caches the records that it has decoded.
// It is not safe for concurrent use.
type Locator struct {
	locations, networks, provinces databaseChain
	// blockCache holds the location of each IPv4 /16 block that is known to have only one.
	// Equal locations are interned, so that the few distinct values stay in the CPU cache.
	blockCache  [1 << 16]*Location
	interned    map[Location]*Location
	coversBlock bool // whether the current lookup's results apply to the address's entire /16
}

// NewLocator returns a Locator that is valid until db is closed.
func (db *DB) NewLocator() *Locator {
	l := &Locator{locations: newDatabaseChain(db.locations...), networks: newDatabaseChain(db.networks...), interned: map[Location]*Location{}}
	if db.provinces != nil {
		l.provinces = newDatabaseChain(db.provinces)
	}
	return l
}

// LookUp returns the location where addr is used, not where its network is registered.
// It returns the zero value for private, reserved and invalid addresses.
func (l *Locator) LookUp(addr netip.Addr) Location {
	addr = addr.Unmap().WithZone("")
	location := l.lookUpWithBlockCache(addr)
	// The embedded networks bypass blockCache, because they split many blocks that have one
	// country. Only a public address has a country, so isPublic is rarely called.
	if len(l.networks) == 0 && (location.Country != "" || isPublic(addr)) {
		location.Network = lookUpEmbeddedNetwork(addr)
	}
	return location
}

// lookUpEmbeddedNetwork returns the network of the public address addr. As in .mmdb files,
// a 6to4 address has the network of the IPv4 address that it contains, not that of a relay.
func lookUpEmbeddedNetwork(addr netip.Addr) string {
	if sixToFour.Contains(addr) {
		octets := addr.As16()
		addr = netip.AddrFrom4([4]byte(octets[2:]))
		if !isPublic(addr) {
			return ""
		}
	}
	return embeddedNetworks.LookUp(addr)
}

func (l *Locator) lookUpWithBlockCache(addr netip.Addr) Location {
	l.coversBlock = addr.Is4()
	if !l.coversBlock {
		return l.lookUpInDatabases(addr)
	}
	octets := addr.As4()
	block := &l.blockCache[binary.BigEndian.Uint16(octets[:])]
	if *block != nil {
		return **block
	}
	location := l.lookUpInDatabases(addr)
	if l.coversBlock && !slices.ContainsFunc(reservedIPv4, netip.PrefixFrom(addr, 16).Overlaps) {
		if l.interned[location] == nil {
			l.interned[location] = new(location)
		}
		*block = l.interned[location]
	}
	return location
}

func (l *Locator) lookUpInDatabases(addr netip.Addr) Location {
	if !isPublic(addr) {
		return Location{}
	}
	location := l.queryChain(l.locations, addr)
	if location.Country == china && location.Region == "" {
		location.Region = l.queryChain(l.provinces, addr).Region
	}
	location.Network = l.queryChain(l.networks, addr).Network
	return location
}

// A databaseChain is a list of databases that are queried in order.
type databaseChain []cachedDatabase

type cachedDatabase struct {
	*database
	locationsByOffset map[uintptr]Location
}

func newDatabaseChain(databases ...*database) databaseChain {
	var c databaseChain
	for _, d := range databases {
		c = append(c, cachedDatabase{d, map[uintptr]Location{}})
	}
	return c
}

func (l *Locator) queryChain(c databaseChain, addr netip.Addr) Location {
	for _, d := range c {
		result := d.tree.Lookup(addr)
		l.coversBlock = l.coversBlock && result.Prefix().Bits() <= 16
		if !result.Found() {
			continue
		}
		location, ok := d.locationsByOffset[result.Offset()]
		if !ok {
			if len(d.locationsByOffset) == maxCachedRecords {
				clear(d.locationsByOffset)
			}
			location = d.decode(addr)
			d.locationsByOffset[result.Offset()] = location
		}
		if location != (Location{}) {
			return location
		}
	}
	return Location{}
}

// The special-purpose ranges that netip has no predicate for. Some databases
// nevertheless assign them a country.
var (
	reservedIPv4 = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),       // this network
		netip.MustParsePrefix("100.64.0.0/10"),   // carrier-grade NAT
		netip.MustParsePrefix("192.0.0.0/24"),    // protocol assignments
		netip.MustParsePrefix("192.0.2.0/24"),    // documentation
		netip.MustParsePrefix("198.18.0.0/15"),   // benchmarks
		netip.MustParsePrefix("198.51.100.0/24"), // documentation
		netip.MustParsePrefix("203.0.113.0/24"),  // documentation
		netip.MustParsePrefix("240.0.0.0/4"),     // future use
	}
	reservedIPv6 = []netip.Prefix{
		netip.MustParsePrefix("2001::/23"),     // protocol assignments, including Teredo
		netip.MustParsePrefix("2001:db8::/32"), // documentation
		netip.MustParsePrefix("3fff::/20"),     // documentation
	}
	globalIPv6 = netip.MustParsePrefix("2000::/3")
	sixToFour  = netip.MustParsePrefix("2002::/16")
)

func isPublic(addr netip.Addr) bool {
	containsAddr := func(p netip.Prefix) bool { return p.Contains(addr) }
	if addr.Is4() {
		return addr.IsGlobalUnicast() && !addr.IsPrivate() && !slices.ContainsFunc(reservedIPv4, containsAddr)
	}
	return globalIPv6.Contains(addr) && !slices.ContainsFunc(reservedIPv6, containsAddr)
}
