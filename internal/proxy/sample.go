package proxy

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"
)

// Sample diagnoses a small number of hits in memory. Set Trust before the first AddHit.
type Sample struct {
	Trust Trust

	hitCount      int64
	clientsByKind map[string]map[netip.Addr]*sampledClient
}

type sampledClient struct {
	hitCount int64
	agents   map[string]bool
}

// AddHit adds a hit with its peer, forwarded list and User-Agent as logged.
func (s *Sample) AddHit(peer, forwardedList, agent []byte) {
	s.hitCount++
	addr, kind := s.classifyHit(peer, forwardedList)
	if kind == "" {
		return
	}
	if s.clientsByKind == nil {
		s.clientsByKind = map[string]map[netip.Addr]*sampledClient{}
	}
	if s.clientsByKind[kind] == nil {
		s.clientsByKind[kind] = map[netip.Addr]*sampledClient{}
	}
	client := cmp.Or(s.clientsByKind[kind][addr], &sampledClient{agents: map[string]bool{}})
	client.hitCount++
	client.agents[string(agent)] = true
	s.clientsByKind[kind][addr] = client
}

func (s *Sample) classifyHit(peer, forwardedList []byte) (client netip.Addr, kind string) {
	client, isAddress := ParseAddress(string(peer))
	switch hops := ParseList(string(forwardedList)); {
	case len(hops) == 0:
	case !isAddress || s.Trust.Contains(client):
		client = s.Trust.FindClient(hops)
	case IsForwarder(peer, forwardedList):
		return client, Untrusted
	}
	return client, ClassifyAddress(client)
}

// FindWarning is the package's FindWarning for the hits that were added.
func (s *Sample) FindWarning() *Warning {
	var usages []Usage
	for kind, clients := range s.clientsByKind {
		usage := Usage{Kind: kind, AddressCount: int64(len(clients))}
		for _, client := range clients {
			usage.Hits += client.hitCount
			usage.VisitorCount += int64(len(client.agents))
		}
		usage.TopAddress = slices.MinFunc(slices.Collect(maps.Keys(clients)), func(a, b netip.Addr) int {
			return cmp.Or(cmp.Compare(clients[b].hitCount, clients[a].hitCount), a.Compare(b))
		}).String()
		usages = append(usages, usage)
	}
	return FindWarning(usages, s.hitCount)
}
