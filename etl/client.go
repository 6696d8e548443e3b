package etl

import (
	"net/netip"
	"strings"

	"weir/internal/proxy"
)

// noClientID marks a forwarded list that contains no address.
const noClientID int32 = -1

// maxRetainedClients is the number of clients that may stay in the dictionaries after a flush.
const maxRetainedClients = 8 << 10

// addressDictionary is the dictionary of peers, or of forwarded lists.
type addressDictionary struct {
	stringDictionary
	clientIDs []int32
	isTrusted []bool // for peers: whether their forwarded list is trusted
	// forwarderIDs has, for each peer, its client as an untrusted proxy, or noClientID until it is one.
	forwarderIDs []int32
}

func (a *addressDictionary) reset() {
	a.stringDictionary.reset()
	a.clientIDs, a.isTrusted, a.forwarderIDs = a.clientIDs[:0], a.isTrusted[:0], a.forwarderIDs[:0]
}

// evictClients removes all clients if there are more than maxRetainedClients. No row may be
// buffered. Few clients return, and deriving those again is cheaper than looking up every line
// in dictionaries that exceed the CPU cache.
func (d *dictionaries) evictClients() {
	c := &d.clients
	if len(c.values) <= maxRetainedClients {
		return
	}
	d.peers.reset()
	d.forwarded.reset()
	d.lastForwarded = lastValueCache{}
	c.reset()
	c.metadata = c.metadata[:0]
	c.attributes.removeEntries()
	clear(d.visitors.idByClientAndAgent)
	clear(d.visitors.idByStoredHash)
	d.visitors.hashes = d.visitors.hashes[:0]
}

// resolveClient returns the IDs of a line's peer, its forwarded list, and the client that they
// determine.
func (d *dictionaries) resolveClient(peerKey dictionaryKey, loggedPeer, loggedForwarded []byte) (peer, forwardedID, client int32) {
	peer, ok := d.peers.findKey(peerKey)
	if !ok {
		peer = d.addPeer(peerKey, string(loggedPeer))
	}
	forwardedID = d.lastForwarded.getID(loggedForwarded, d.internForwardedList)
	switch listedClient := d.forwarded.clientIDs[forwardedID]; {
	case listedClient == noClientID:
	case d.peers.isTrusted[peer]:
		return peer, forwardedID, listedClient
	case proxy.IsForwarder(loggedPeer, loggedForwarded):
		return peer, forwardedID, d.internForwarder(peer, loggedPeer)
	}
	return peer, forwardedID, d.peers.clientIDs[peer]
}

// internForwarder returns the client for the hits in which peer, which is not trusted, sent a forwarded list.
func (d *dictionaries) internForwarder(peer int32, loggedPeer []byte) int32 {
	id := &d.peers.forwarderIDs[peer]
	if *id == noClientID {
		*id = d.peers.clientIDs[peer]
		logged := string(loggedPeer)
		if addr, ok := proxy.ParseAddress(logged); ok {
			*id = d.addClientByAddress(addr, logged, proxy.Untrusted)
		}
	}
	return *id
}

func (d *dictionaries) addPeer(key dictionaryKey, logged string) int32 {
	stored := escapeUnprintable(logged, `\x`)
	var client int32
	var trusted bool
	if addr, ok := proxy.ParseAddress(logged); ok {
		client, trusted = d.addClientByAddress(addr, logged, proxy.ClassifyAddress(addr)), d.rules.trust.Contains(addr)
	} else {
		// nginx logs "unix:" for a proxy on a local socket.
		client, trusted = d.addClientByName(stored), logged == "" || strings.HasPrefix(logged, "unix:")
	}
	if d.rules.anonymize {
		stored = d.clients.values[client]
	}
	d.peers.clientIDs, d.peers.isTrusted = append(d.peers.clientIDs, client), append(d.peers.isTrusted, trusted)
	d.peers.forwarderIDs = append(d.peers.forwarderIDs, noClientID)
	return d.peers.add(key, stored)
}

func (d *dictionaries) internForwardedList(loggedForwarded []byte) int32 {
	id, key, ok := d.forwarded.findBytes(loggedForwarded)
	if ok {
		return id
	}
	logged := string(loggedForwarded)
	hops, client := proxy.ParseList(logged), noClientID
	if len(hops) > 0 {
		addr := d.rules.trust.FindClient(hops)
		client = d.addClientByAddress(addr, logged, proxy.ClassifyAddress(addr))
	}
	stored := escapeUnprintable(logged, `\x`)
	if d.rules.anonymize {
		masked := make([]string, len(hops))
		for i, addr := range hops {
			masked[i] = anonymizeAddress(addr)
		}
		stored = strings.Join(masked, ", ")
	}
	d.forwarded.clientIDs = append(d.forwarded.clientIDs, client)
	return d.forwarded.add(key, stored)
}

func (d *dictionaries) addClientByAddress(addr netip.Addr, logged, proxyKind string) int32 {
	name := logged // It is usually canonical, which avoids an allocation.
	if canonical := addr.AppendTo(make([]byte, 0, 64)); string(canonical) != name {
		name = string(canonical)
	}
	stored := name
	if d.rules.anonymize {
		stored = anonymizeAddress(addr)
	}
	return d.addClient(name, stored, addr, proxyKind)
}

// addClientByName adds a client whose peer was logged as a host name.
func (d *dictionaries) addClientByName(name string) int32 {
	name = strings.ToLower(name)
	if host, port, ok := strings.Cut(name, ":"); ok && port != "" && strings.Trim(port, "0123456789") == "" {
		name = host
	}
	stored := name
	if labels := strings.Split(name, "."); d.rules.anonymize && name != "" {
		stored = strings.Join(append([]string{"*"}, labels[max(len(labels)-2, 1):]...), ".")
	}
	return d.addClient(name, stored, netip.Addr{}, "")
}

// addClient appends a client with no lookup. Two spellings of one address get different IDs,
// but the same name and hash.
func (d *dictionaries) addClient(name, stored string, addr netip.Addr, proxyKind string) int32 {
	d.clients.unlocated = append(d.clients.unlocated, unlocatedClient{addr, proxyKind})
	d.clients.metadata = append(d.clients.metadata, clientEntry{
		hash: d.hashBytes([]byte(name)), exclusionNumber: d.rules.findAddressExclusion(addr), lastAgentID: noAgentID,
	})
	return d.clients.appendValue(stored)
}

// unlocatedClient is a client whose attributes are not yet derived.
type unlocatedClient struct {
	addr      netip.Addr
	proxyKind string
}

// locateClients derives the attributes of all new clients. Doing so in one loop keeps the
// geo data in the CPU cache.
func (d *dictionaries) locateClients() {
	for _, client := range d.clients.unlocated {
		d.clients.attributes.appendEntry(Client{d.locator.LookUp(client.addr), client.proxyKind})
	}
	d.clients.unlocated = d.clients.unlocated[:0]
}

// anonymizeAddress returns the network prefix of addr: 24 bits of IPv4, or 48 of IPv6.
func anonymizeAddress(addr netip.Addr) string {
	bits := 48
	if addr.Is4() {
		bits = 24
	}
	return netip.PrefixFrom(addr, bits).Masked().Addr().String()
}
