package traffic

import (
	"math/rand/v2"
)

// visitorPool generates the human visitors. Every attribute of a visitor is derived from
// a numeric ID, so that millions of visitors take no memory.
type visitorPool struct {
	seed         uint64
	rng          *rand.Rand
	regularCount int    // regular visitors have IDs from 0, and are shared by all Configs with this seed
	firstNewID   uint64 // the ID of this Config's first new visitor
	newCount     uint64 // the number of new visitors so far

	attributeSource rand.PCG // reseeded for each visitor
	attributeRNG    *rand.Rand
	agents          userAgentPool
}

type visitor struct {
	address, agent string
	inChina        bool
	returning      bool
	isSignedIn     bool // whether its pages poll for notifications
}

func newVisitorPool(cfg Config, rng *rand.Rand) *visitorPool {
	c := &visitorPool{
		seed:         cfg.Seed,
		rng:          rng,
		regularCount: 20 + cfg.Hits/200,
		firstNewID:   uint64(cfg.Start.Unix())<<30 | 1<<63,
		agents:       newUserAgentPool(cfg.Seed),
	}
	c.attributeRNG = rand.New(&c.attributeSource)
	return c
}

// next returns the visitor of the next visit.
func (v *visitorPool) next() visitor {
	switch n := v.rng.IntN(100); {
	case n < 15:
		// The product of two uniform values makes low IDs more frequent.
		return v.deriveVisitor(uint64(v.rng.Float64()*v.rng.Float64()*float64(v.regularCount)), true)
	case n < 35 && v.newCount > 0:
		return v.deriveVisitor(v.firstNewID+v.rng.Uint64N(v.newCount), true)
	}
	v.newCount++
	return v.deriveVisitor(v.firstNewID+v.newCount-1, false)
}

func (v *visitorPool) deriveVisitor(id uint64, returning bool) visitor {
	v.attributeSource.Seed(v.seed, id*0x9e3779b97f4a7c15) // the multiplier decorrelates adjacent IDs
	p := visitor{returning: returning, inChina: v.attributeRNG.IntN(100) < chinaPercent}
	if p.inChina {
		p.address, p.agent = pickUniform(v.attributeRNG, provinces).GenerateAddress(v.attributeRNG), pickZipf(v.attributeRNG, pickUniform(v.attributeRNG, v.agents.china))
	} else {
		p.address, p.agent = pickPersonAddress(v.attributeRNG), pickZipf(v.attributeRNG, pickUniform(v.attributeRNG, v.agents.world))
	}
	p.isSignedIn = v.attributeRNG.IntN(100) < 2
	return p
}
