package etl

import (
	"encoding/binary"
	"strings"

	"github.com/dchest/siphash"

	"weir/etl/enrich/geoip"
	"weir/etl/enrich/hitkind"
	"weir/etl/enrich/referrer"
	"weir/etl/enrich/useragent"
)

// dictionaries holds each distinct string that a transformer has seen, with all values
// that are derived from it.
type dictionaries struct {
	rules        *Rules
	locator      *geoip.Locator
	visitorKey   [2]uint64
	sizeBytes    int
	prefetchSink int32 // prevents the compiler from eliminating the prefetching reads

	times                                       timeDictionary
	tokens                                      stringDictionary // origins, methods and protocols
	lastSite, lastForwarded                     lastValueCache
	headers                                     stringDictionary // the values of Sec-Fetch-Dest, Sec-Purpose and Content-Type
	lastFetchDest, lastPurpose, lastContentType lastValueCache
	sites                                       struct {
		stringDictionary
		hostIDs []int32 // the ID of each site's name in referrers.host
	}
	peers, forwarded addressDictionary
	clients          struct {
		stringDictionary
		attributes attributeSet[Client]
		metadata   []clientEntry
		unlocated  []unlocatedClient // the last entries, which attributes lacks
	}
	visitors struct {
		idByClientAndAgent map[[2]int32]int32 // only for clients with several agents
		idByStoredHash     map[int64]int32    // only in a rebuild
		hashes             []int64
	}
	targets struct {
		stringDictionary
		attributes attributeSet[Target]
		metadata   []targetEntry
	}
	referrers struct {
		stringDictionary
		attributes     attributeSet[Referrer]
		host, kind     attribute
		internalKindID int32
	}
	agents struct {
		stringDictionary
		attributes attributeSet[Agent]
		hashes     []uint64
	}
}

type clientEntry struct {
	hash            uint64
	exclusionNumber int32 // the 1-based number of the rule that excludes the client, or 0
	// Most clients have one agent, so caching the last visitor avoids a map lookup.
	lastAgentID, lastVisitorID int32
}

type targetEntry struct {
	kind            hitkind.Kind
	isKindFromRules bool
	// campaignKindID is the ID in referrers.kind of the channel that the query implies, or noCampaignKindID.
	campaignKindID  uint8
	exclusionNumber int32
}

const (
	// unloggedAgentID is the agent of a hit whose format has no such field. It is not a bot.
	unloggedAgentID int32 = 0
	// noAgentID is the lastAgentID of a client that has no hit yet.
	noAgentID int32 = -1
	// noCampaignKindID is the ID of the empty kind.
	noCampaignKindID = 0
)

func newDictionaries(s *settings, locator *geoip.Locator) *dictionaries {
	d := &dictionaries{rules: s.rules, locator: locator, visitorKey: s.visitorKey}
	d.times = timeDictionary{zone: s.zone, location: s.location, ids: map[minuteKey]int32{}, dayIDs: map[int64]int32{}}
	d.visitors.idByClientAndAgent, d.visitors.idByStoredHash = map[[2]int32]int32{}, map[int64]int32{}
	for _, dictionary := range []*stringDictionary{
		&d.tokens, &d.headers, &d.sites.stringDictionary, &d.peers.stringDictionary, &d.forwarded.stringDictionary,
		&d.clients.stringDictionary, &d.targets.stringDictionary, &d.agents.stringDictionary,
		&d.referrers.stringDictionary, &d.referrers.host.stringDictionary, &d.referrers.kind.stringDictionary,
	} {
		*dictionary = newStringDictionary(&d.sizeBytes)
	}
	d.clients.attributes = newAttributeSet(s.attributes.Client, &d.sizeBytes)
	d.agents.attributes = newAttributeSet(s.attributes.Agent, &d.sizeBytes)
	d.targets.attributes = newAttributeSet(s.attributes.Target, &d.sizeBytes)
	d.referrers.attributes = newAttributeSet(s.attributes.Referrer, &d.sizeBytes)

	for _, token := range commonTokens {
		d.tokens.intern(token)
	}
	d.internHeader(nil)
	d.referrers.kind.intern("")
	d.referrers.internalKindID = d.referrers.kind.intern(referrer.Internal)
	d.internReferrer(d.referrers.hashKey(nil), nil) // This makes ID 0 valid, which peekID may return.
	d.agents.appendValue("")
	d.addAgentAttributes(Agent{})
	return d
}

// estimateBytes returns the approximate memory use of the dictionaries.
func (d *dictionaries) estimateBytes() int {
	return d.sizeBytes + entryOverheadBytes*(len(d.visitors.hashes)+len(d.times.ids))
}

// commonTokens have their indexes as their IDs.
var commonTokens = [...]string{"GET", "HTTP/1.1", "HTTP/2.0"}

func (d *dictionaries) internToken(logged []byte) int32 {
	switch string(logged) { // A comparison with a constant needs no call.
	case "GET":
		return 0
	case "HTTP/1.1":
		return 1
	case "HTTP/2.0":
		return 2
	}
	return internLogged(&d.tokens, logged)
}

func (d *dictionaries) internHeader(logged []byte) int32 { return internLogged(&d.headers, logged) }

func internLogged(dictionary *stringDictionary, logged []byte) int32 {
	id, key, ok := dictionary.findBytes(logged)
	if !ok {
		id = dictionary.add(key, escapeUnprintable(string(logged), `\x`))
	}
	return id
}

// internLoggedSite returns the site ID of a logged host, or -1 if host is not a host name.
func (d *dictionaries) internLoggedSite(host []byte) int32 {
	id, key, ok := d.sites.findBytes(host)
	if !ok {
		id = d.addSite(key, parseSiteName(string(host)))
	}
	if d.sites.values[id] == "" {
		return -1
	}
	return id
}

// internNamedSite returns the ID of a site whose name comes from a file name or the configuration.
func (d *dictionaries) internNamedSite(name string) int32 {
	id, key, ok := d.sites.findString("\n" + name) // No logged host has this key.
	if !ok {
		id = d.addSite(key, escapeUnprintable(name, `\x`))
	}
	return id
}

func (d *dictionaries) addSite(key dictionaryKey, name string) int32 {
	d.sites.hostIDs = append(d.sites.hostIDs, d.internReferrerHost(name))
	return d.sites.add(key, name)
}

// internReferrerHost returns the ID that the host name has in referrers.host.
func (d *dictionaries) internReferrerHost(name string) int32 {
	return d.referrers.host.intern(strings.TrimPrefix(strings.ToLower(name), "www."))
}

func (d *dictionaries) internTarget(key dictionaryKey, logged []byte) int32 {
	if id, ok := d.targets.findKey(key); ok {
		return id
	}
	target := escapeUnprintable(removeCredentials(string(logged)), "%")
	path, query := splitTarget(target)
	campaign := referrer.ParseCampaign(query)
	entry := targetEntry{exclusionNumber: d.rules.findPathExclusion(path)}
	entry.kind, entry.isKindFromRules = d.rules.classifyTarget(path, query)
	if campaign.Kind != "" {
		entry.campaignKindID = uint8(d.referrers.kind.intern(campaign.Kind))
	}
	d.targets.metadata = append(d.targets.metadata, entry)
	d.targets.attributes.appendEntry(Target{Path: d.rules.groupPath(path), Query: query, Campaign: campaign})
	return d.targets.add(key, target)
}

func (d *dictionaries) internReferrer(key dictionaryKey, logged []byte) int32 {
	if id, ok := d.referrers.findKey(key); ok {
		return id
	}
	url := escapeUnprintable(removeCredentials(string(logged)), "%")
	source := referrer.Classify(url)
	d.referrers.host.push(source.Host)
	d.referrers.kind.push(source.Kind)
	d.referrers.attributes.appendEntry(Referrer{url, source})
	return d.referrers.add(key, url)
}

// resolveChannel returns the ID of a hit's channel, given the IDs of its referrer's kind and of its target.
func (d *dictionaries) resolveChannel(referrerKindID, targetID int32) int32 {
	campaignKindID := d.targets.metadata[targetID].campaignKindID
	if campaignKindID == noCampaignKindID {
		return referrerKindID
	}
	kinds := &d.referrers.kind
	return kinds.intern(referrer.ResolveKind(kinds.values[referrerKindID], kinds.values[campaignKindID]))
}

func (d *dictionaries) internAgent(logged []byte) int32 {
	id, key, ok := d.agents.findBytes(logged)
	if ok {
		return id
	}
	text := escapeUnprintable(string(logged), `\x`)
	if text == "" {
		text = "-" // This distinguishes an absent header from a field that is not logged.
	}
	d.addAgentAttributes(Agent{text, useragent.Classify(text)})
	return d.agents.add(key, text)
}

func (d *dictionaries) addAgentAttributes(agent Agent) {
	d.agents.hashes = append(d.agents.hashes, d.hashBytes([]byte(agent.Text)))
	d.agents.attributes.appendEntry(agent)
}

func (d *dictionaries) internVisitor(clientID, agentID int32) int32 {
	client := &d.clients.metadata[clientID]
	if client.lastAgentID == agentID {
		return client.lastVisitorID
	}
	var id int32
	var isKnown bool
	if client.lastAgentID != noAgentID {
		d.visitors.idByClientAndAgent[[2]int32{clientID, client.lastAgentID}] = client.lastVisitorID
		id, isKnown = d.visitors.idByClientAndAgent[[2]int32{clientID, agentID}]
	}
	if !isKnown {
		id = d.addVisitor(d.hashVisitor(client.hash, agentID))
	}
	client.lastAgentID, client.lastVisitorID = agentID, id
	return id
}

// internStoredVisitor returns the ID of a visitor of whom only the hash is known.
func (d *dictionaries) internStoredVisitor(hash int64) int32 {
	id, ok := d.visitors.idByStoredHash[hash]
	if !ok {
		id = d.addVisitor(hash)
		d.visitors.idByStoredHash[hash] = id
	}
	return id
}

func (d *dictionaries) addVisitor(hash int64) int32 {
	d.visitors.hashes = append(d.visitors.hashes, hash)
	return int32(len(d.visitors.hashes) - 1)
}

func (d *dictionaries) hashVisitor(clientHash uint64, agentID int32) int64 {
	var pair [16]byte
	binary.LittleEndian.PutUint64(pair[:], clientHash)
	binary.LittleEndian.PutUint64(pair[8:], d.agents.hashes[agentID])
	return int64(d.hashBytes(pair[:]))
}

func (d *dictionaries) hashBytes(data []byte) uint64 {
	return siphash.Hash(d.visitorKey[0], d.visitorKey[1], data)
}
