package sessionize

import "strings"

// conclusiveWeight is the sum of the weights of signals from which a visitor is automated.
const conclusiveWeight = 4

// Signals is a set of observations about a visitor.
type Signals uint32

// The signals. All but the last few suggest automation.
const (
	probes Signals = 1 << iota
	manyProbes
	refusals
	schedule
	interval
	burst
	steadyPace
	crawl
	unlinked
	fanOut
	noAssets
	hosting
	http10
	http11
	noFetchMetadata
	agentRotation
	frequentRotation
	agentCohort
	oldAgent
	obsoleteAgent
	robotsFile
	forgedReferrer
	noEntry
	repeatedEntry
	onlyHomePage

	assets
	knownSource
	revalidation
	navigation
	// readingPace has no weight. It makes a visitor who follows links a reader, however many pages they request.
	readingPace
)

// signalDefinitions has the weight of each signal, and the name under which it is reported.
// A signal that suggests a person has a negative weight and no name.
var signalDefinitions = []struct {
	signal Signals
	weight int
	name   string
}{
	{probes, 3, "probes"},
	{manyProbes, 1, ""},
	{refusals, 2, "refusals"},
	{schedule, 4, "schedule"},
	{interval, 2, "interval"},
	{burst, 2, "burst"},
	{steadyPace, 2, "steady_pace"},
	{crawl, 2, "crawl"},
	{unlinked, 2, "unlinked"},
	{fanOut, 1, "fan_out"},
	{noAssets, 2, "no_assets"},
	{hosting, 2, "hosting"},
	{http10, 2, "http10"},
	{http11, 1, "http11"},
	{noFetchMetadata, 3, "no_fetch_metadata"},
	{agentRotation, 1, "agent_rotation"},
	{frequentRotation, 1, ""},
	{agentCohort, 2, "agent_cohort"},
	{oldAgent, 1, "old_browser"},
	{obsoleteAgent, 1, ""},
	{robotsFile, 2, "robots_txt"},
	{forgedReferrer, 2, "forged_referrer"},
	{noEntry, 1, "no_entry"},
	{repeatedEntry, 2, "repeated_entry"},
	{onlyHomePage, 1, "only_home_page"},
	{assets, -2, ""},
	{knownSource, -1, ""},
	{revalidation, -1, ""},
	{navigation, -1, ""},
}

func (s Signals) areConclusive() bool {
	if s&^(assets|knownSource|revalidation|navigation|readingPace) == 0 {
		return false
	}
	weight := 0
	for _, definition := range signalDefinitions {
		if s&definition.signal != 0 {
			weight += definition.weight
		}
	}
	return weight >= conclusiveWeight
}

// String returns the names of the signals of automation, separated by commas.
func (s Signals) String() string {
	var names []string
	for _, definition := range signalDefinitions {
		if s&definition.signal != 0 && definition.name != "" {
			names = append(names, definition.name)
		}
	}
	return strings.Join(names, ",")
}

// BotName returns the name of a suspect with the signals s.
func (s Signals) BotName() string {
	switch {
	case s&(probes|refusals) != 0:
		return "Suspected scanner"
	case s&(schedule|interval) != 0:
		return "Suspected monitor"
	case s&(burst|steadyPace|crawl|unlinked|fanOut) != 0:
		return "Suspected scraper"
	}
	return "Suspected bot"
}

func (s *Signals) addIf(condition bool, signal Signals) {
	if condition {
		*s |= signal
	}
}
