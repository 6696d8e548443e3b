package etl

import (
	"cmp"

	"weir/etl/logformat"
)

// hitsPerRun is the number of lines that are parsed before any is looked up. The large
// dictionaries mostly miss the CPU cache, so a tight loop first prefetches the entries of a
// whole run, and their cache misses overlap.
const hitsPerRun = 64

// parsedHit is a parsed line that is not yet buffered.
type parsedHit struct {
	logformat.Record
	line         int64
	origin, site int32 // site applies if the line has no host

	// Whether the values equal those of the previous hit. A page's assets follow it, and a
	// comparison is cheaper than a lookup.
	hasPreviousVisitor, hasPreviousReferrer bool
	keys                                    struct{ peer, target, referrer dictionaryKey }

	row             int
	exclusionNumber int32 // the 1-based number of the rule that excludes the hit, or 0
}

// senderIDs holds the dictionary IDs that identify who sent a request.
type senderIDs struct{ peer, forwarded, client, agent, visitor, exclusionNumber int32 }

// bufferHits buffers the hits of a run that no rule excludes.
func (t *transformer) bufferHits(run []parsedHit, batch *batchContext) {
	dicts, r := t.dictionaries, t.rows
	dicts.prefetchEntries(run)
	var sender senderIDs
	var buffered [hitsPerRun]*parsedHit
	bufferedCount := 0
	for i := range run {
		hit := &run[i]
		if !hit.hasPreviousVisitor {
			sender = dicts.resolveSender(hit)
		}
		target := dicts.internTarget(hit.keys.target, hit.Target)
		metadata := dicts.targets.metadata[target]
		hit.exclusionNumber = cmp.Or(sender.exclusionNumber, metadata.exclusionNumber)
		if hit.exclusionNumber > 0 {
			continue
		}
		site := hit.site
		if len(hit.Host) > 0 {
			if logged := dicts.lastSite.getID(hit.Host, dicts.internLoggedSite); logged >= 0 {
				site = logged
			}
		}
		millis, minuteID := dicts.times.resolveTime(&hit.Record)
		if millis > t.lineCounts.NewestMillis && millis < batch.maxPlausibleMillis {
			t.lineCounts.NewestMillis, t.lineCounts.NewestOffset = millis, dicts.times.localOffset[minuteID]
		}

		row := r.count
		r.count++
		r.millis[row], r.minute[row], r.origin[row], r.site[row] = millis, minuteID, hit.origin, site
		r.client[row], r.agent[row], r.visitor[row] = sender.client, sender.agent, sender.visitor
		r.method[row], r.target[row] = dicts.internToken(hit.Method), target
		r.status[row], r.bytes[row], r.requestMillis[row] = int32(hit.Status), hit.Bytes, int64(hit.RequestMillis)
		r.peer[row], r.forwarded[row] = sender.peer, sender.forwarded
		r.protocol[row], r.upstreamMillis[row] = dicts.internToken(hit.Protocol), int64(hit.UpstreamMillis)
		t.bufferKind(row, &hit.Record, metadata)
		t.lineCounts.Counted++
		hit.row, buffered[bufferedCount] = row, hit
		bufferedCount++
	}
	t.addReferrers(buffered[:bufferedCount], batch)
}

func (d *dictionaries) prefetchEntries(run []parsedHit) {
	for i := range run {
		hit, previous := &run[i], &run[max(i-1, 0)]
		hit.keys.target = d.targets.hashKey(hit.Target)
		hit.hasPreviousVisitor = i > 0 && string(hit.Peer) == string(previous.Peer) && string(hit.Agent) == string(previous.Agent) &&
			hit.HasAgent == previous.HasAgent && string(hit.Forwarded) == string(previous.Forwarded)
		if !hit.hasPreviousVisitor {
			hit.keys.peer = d.peers.hashKey(hit.Peer)
		}
	}
	if len(d.targets.metadata) == 0 {
		return
	}
	var candidateIDs [hitsPerRun]int32
	for i := range run {
		candidateIDs[i] = d.targets.peekID(run[i].keys.target)
		d.prefetchSink += d.peers.peekID(run[i].keys.peer)
	}
	for _, target := range candidateIDs[:len(run)] {
		d.prefetchSink += d.targets.metadata[target].exclusionNumber
	}
}

func (d *dictionaries) resolveSender(hit *parsedHit) (sender senderIDs) {
	sender.peer, sender.forwarded, sender.client = d.resolveClient(hit.keys.peer, hit.Peer, hit.Forwarded)
	sender.exclusionNumber = d.clients.metadata[sender.client].exclusionNumber
	if sender.exclusionNumber > 0 {
		return sender
	}
	sender.agent = unloggedAgentID
	if hit.HasAgent {
		// Comparing with the client's last agent is cheaper than hashing.
		if sender.agent = d.clients.metadata[sender.client].lastAgentID; sender.agent <= unloggedAgentID || d.agents.values[sender.agent] != string(hit.Agent) {
			sender.agent = d.internAgent(hit.Agent)
		}
	}
	sender.visitor = d.internVisitor(sender.client, sender.agent)
	return sender
}

// addReferrers fills the referrer columns of the buffered rows of hits.
func (t *transformer) addReferrers(hits []*parsedHit, batch *batchContext) {
	dicts, r, referrers := t.dictionaries, t.rows, &t.dictionaries.referrers
	for i, hit := range hits {
		previous := hits[max(i-1, 0)]
		hit.hasPreviousReferrer = i > 0 && string(hit.Referrer) == string(previous.Referrer) && r.site[hit.row] == r.site[previous.row]
		if !hit.hasPreviousReferrer {
			hit.keys.referrer = referrers.hashKey(hit.Referrer)
		}
	}
	var candidateIDs [hitsPerRun]int32
	for i, hit := range hits {
		candidateIDs[i] = referrers.peekID(hit.keys.referrer)
	}
	for _, id := range candidateIDs[:len(hits)] {
		dicts.prefetchSink += referrers.host.valueIDs[id] + referrers.kind.valueIDs[id]
	}
	var id, kind int32
	for _, hit := range hits {
		if !hit.hasPreviousReferrer {
			id = dicts.internReferrer(hit.keys.referrer, hit.Referrer)
			kind = referrers.kind.valueIDs[id]
			if host := referrers.host.valueIDs[id]; host == dicts.sites.hostIDs[r.site[hit.row]] || batch.isOwnHost(host, dicts) {
				kind = referrers.internalKindID
			}
		}
		r.referrer[hit.row], r.referrerKind[hit.row] = id, dicts.resolveChannel(kind, r.target[hit.row])
	}
}
