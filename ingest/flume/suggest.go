package flume

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxSuggestions bounds the search time for a file with many unknown keys.
const maxSuggestions = 200

// kindByListKey maps each of an agent's list keys to the kind of its members.
var kindByListKey = map[string]Kind{"sources": Source, "channels": Channel, "sinks": Sink, "sinkgroups": "sink group"}

// reportUnused warns about each unused key. If one is probably a misspelling of a missing
// required key, that error moves to the unused key's line, which is the one to fix.
func (p *planner) reportUnused() {
	unused := slices.DeleteFunc(p.file.listKeys(p.agent+"."), func(key string) bool { return p.used[key] })
	for n, key := range unused {
		location, suggestion := p.file.entries[key].location, ""
		if n < maxSuggestions {
			suggestion = p.suggestKey(key)
		}
		message := fmt.Sprintf("%s is ignored, since %s", key, p.getUnusedReason(key))
		if i := slices.IndexFunc(p.findings, func(f Finding) bool { return suggestion != "" && f.missingKey == suggestion }); i >= 0 {
			p.findings[i] = Finding{Location: location, Message: fmt.Sprintf("%s, and the agent needs %s: did you mean that?", message, suggestion)}
		} else {
			p.findings.addWarning(location, "%s%s", message, formatSuggestion(suggestion))
		}
	}
}

func (p *planner) getUnusedReason(key string) string {
	path := strings.Split(key, ".")
	isListed := func(index int) bool {
		return slices.Contains(strings.Fields(p.values[strings.Join(path[:index], ".")]), path[index])
	}
	switch kind, isList := kindByListKey[path[1]]; {
	case !isList || len(path) < 4:
		return "a key is AGENT.sources.NAME.KEY, or the same with channels, sinks or sinkgroups"
	case !isListed(2):
		return fmt.Sprintf("%s is not in %s.%s", path[2], path[0], path[1])
	case kind == Source && path[3] == "interceptors" && len(path) > 5 && !isListed(4):
		return fmt.Sprintf("%s is not in %s", path[4], strings.Join(path[:4], "."))
	case p.values[key] == "":
		return "its value is empty"
	case len(path) > 4 && (path[3] == "selector" || path[3] == "processor"):
		typeKey := strings.Join(path[:4], ".") + ".type"
		return fmt.Sprintf("%s is %s, which has no such key", typeKey, cmp.Or(p.values[typeKey], "the default"))
	default:
		return fmt.Sprintf("%s %s has no such key", kind, path[2])
	}
}

// suggestKey returns the known key of which key is probably a misspelling, or "".
func (p *planner) suggestKey(key string) string {
	isMissing := func(known string) bool {
		return slices.ContainsFunc(p.findings, func(f Finding) bool { return f.missingKey == known })
	}
	best, minDistance := "", 7
	componentPrefix := getComponentPrefix(key)
	isListed := slices.Contains(p.knownKeys, componentPrefix+"type") || slices.Contains(p.knownKeys, componentPrefix+"sinks")
	for _, known := range p.knownKeys {
		if isListed && getComponentPrefix(known) != componentPrefix && !isMissing(known) {
			continue // the component name in key is valid, and the other component lacks no required key
		}
		// The distance is doubled so that a missing required key wins a tie.
		distance := 2 * computeKeyDistance(strings.ToLower(key), strings.ToLower(known))
		if isMissing(known) {
			distance--
		} else if _, isSet := p.values[known]; isSet {
			distance++
		}
		if distance < minDistance && known != key {
			best, minDistance = known, distance
		}
	}
	return best
}

// getComponentPrefix returns the prefix of key that names a component, including the trailing dot.
func getComponentPrefix(key string) string {
	path := strings.SplitAfterN(key, ".", 4)
	return strings.Join(path[:len(path)-1], "")
}

// addressKeys are the keys that Flume's components variously use for a network address.
var addressKeys = []string{"bind", "host", "hostname"}

// computeKeyDistance returns the number of edits between keys a and b. Besides character edits,
// it counts a wrong component name, a wrong address key, and a missing or extra prefix such
// as "hdfs.".
func computeKeyDistance(a, b string) int {
	x, y := strings.SplitN(a, ".", 4), strings.SplitN(b, ".", 4)
	if len(x) < 4 || len(y) < 4 {
		return computeEditDistance(a, b)
	}
	distance := computeEditDistance(x[1], y[1]) + min(computeEditDistance(x[2], y[2]), 2)
	if strings.HasSuffix(x[3], "."+y[3]) || strings.HasSuffix(y[3], "."+x[3]) {
		return distance + 1
	}
	if x[3] != y[3] && slices.Contains(addressKeys, x[3]) && slices.Contains(addressKeys, y[3]) {
		return distance + 1
	}
	return distance + computeEditDistance(x[3], y[3])
}

// computeEditDistance returns the Levenshtein distance, or a large constant if a and b are dissimilar.
func computeEditDistance(a, b string) int {
	const unrelated = 100
	if max(len(a)-len(b), len(b)-len(a)) > 3 {
		return unrelated
	}
	if distance := levenshtein.ComputeDistance(a, b); distance <= (max(len(a), len(b))+2)/3 {
		return distance
	}
	return unrelated
}

func formatSuggestion(name string) string {
	if name == "" {
		return ""
	}
	return "; did you mean " + name + "?"
}
