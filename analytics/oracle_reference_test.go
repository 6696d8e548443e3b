package analytics_test

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"weir/etl/enrich/referrer"
	"weir/etl/enrich/useragent"
	"weir/internal/testutil/must"
	"weir/internal/traffic"
)

// The oracle does not implement the behavioral rules, which have their own tests. It takes
// their results from a reference classification: the hits view of a separate warehouse into
// which the same lines were imported in time order, in one commit.

// classifiedColumns holds the classified columns that the oracle does not compute.
type classifiedColumns struct{ kind, pageRule, bot, botCategory, botReason, referrerKind string }

// classificationByRequest has the columns of each hit, by formatRequestKey. Hits with the same key are interchangeable.
type classificationByRequest map[string][]classifiedColumns

const requestKeyColumns = "millis, site, client, agent, method, target, status, bytes, referrer, coalesce(request_ms, -1)"

// formatRequestKey formats the values of requestKeyColumns.
func formatRequestKey(h *hit) string {
	return fmt.Sprintln(h.Time.Unix()*1000, h.Host, h.Client, cmp.Or(h.Agent, "-"), h.Method, h.Target, h.Status, h.Bytes, h.Referrer, h.RequestMillis)
}

// readClassification returns the classification in the hits view of s.
func (s *oracleFixture) readClassification() classificationByRequest {
	const query = "SELECT kind, page_rule, bot, bot_category, bot_reason, referrer_kind, " + requestKeyColumns + " FROM hits"
	classification := classificationByRequest{}
	for _, r := range must.Get(s.newQueryServiceOnEngine(s.duckDB, false).ExecuteSQL(s.t.Context(), query)).Rows {
		key := fmt.Sprintln(r[6:]...)
		classification[key] = append(classification[key], classifiedColumns{r[0].(string), r[1].(string), r[2].(string), r[3].(string), r[4].(string), r[5].(string)})
	}
	return classification
}

// referenceCache has a func() classificationByRequest for the hash of each set of hits, since many tests load the same.
var referenceCache sync.Map

// getReferenceClassification returns the reference classification of s.loadedHits.
func (s *oracleFixture) getReferenceClassification() classificationByRequest {
	hitsByKey, hash := groupBy(s.loadedHits, formatRequestKey), sha256.New()
	var sorted []traffic.Hit
	for _, key := range slices.Sorted(maps.Keys(hitsByKey)) {
		for _, h := range hitsByKey[key] {
			hash.Write([]byte(key))
			sorted = append(sorted, h.Hit)
		}
	}
	getClassification, _ := referenceCache.LoadOrStore(string(hash.Sum(nil)), sync.OnceValue(func() classificationByRequest {
		reference := newOracleFixtureWithGeoDB(s.t, s.geoDB)
		reference.importHits(sorted)
		return reference.readClassification()
	}))
	return getClassification.(func() classificationByRequest)()
}

// applyClassification returns classified copies of hits. It panics if classification lacks one.
func applyClassification(hits []*hit, classification classificationByRequest) (classified []*hit) {
	usedCounts := map[string]int{}
	for _, h := range hits {
		key := formatRequestKey(h)
		if usedCounts[key] == len(classification[key]) {
			panic("the hits view lacks the request " + key)
		}
		v := classification[key][usedCounts[key]]
		usedCounts[key]++
		copied := *h
		copied.dimensions = maps.Clone(h.dimensions)
		maps.Copy(copied.dimensions, map[string]string{
			"kind": v.kind, "page_rule": v.pageRule, "bot": v.bot, "bot_category": v.botCategory, "bot_reason": v.botReason, "referrer_kind": v.referrerKind,
		})
		copied.dimensions["outcome"] = copied.getOutcome(false)
		classified = append(classified, &copied)
	}
	return classified
}

// isValidClassification reports whether the dimensions classified differ from those of the
// line only by demoting a page, suspecting a browser, or making an unknown referrer internal.
func isValidClassification(line, classified map[string]string) bool {
	isUnchanged := func(name string) bool { return classified[name] == line[name] }
	rule, kind := classified["page_rule"], classified["kind"]
	isKindValid := rule == "" && isUnchanged("kind") ||
		line["kind"] == "page" && (rule == "api" && kind == "api" || slices.Contains(backgroundRules, rule) && kind == "background")
	isBotValid := isUnchanged("bot_reason") && isUnchanged("bot") && isUnchanged("bot_category") ||
		line["bot"] == "" && classified["bot_reason"] != "" && classified["bot"] != "" && classified["bot_category"] == useragent.SuspectedCategory
	isReferrerValid := isUnchanged("referrer_kind") || line["referrer_kind"] == referrer.Other && classified["referrer_kind"] == referrer.Internal
	return isKindValid && isBotValid && isReferrerValid
}

var (
	backgroundRules = []string{"embedded", "frame", "prefetch", "subrequest"}
	// outcomeNames are in the order of the table outcomes.
	outcomeNames = slices.Concat(strings.Fields("method status asset api feed probe background"), backgroundRules, strings.Fields("bot suspected pv"))
)

// getOutcome returns the first rule that prevents h from being a PV, or "pv".
func (h *hit) getOutcome(includeBots bool) string {
	switch d := h.dimensions; {
	case h.Method != http.MethodGet:
		return "method"
	case h.Status != 200 && h.Status != 304:
		return "status"
	case d["kind"] != "page":
		return cmp.Or(d["page_rule"], d["kind"])
	case includeBots || d["bot"] == "":
		return "pv"
	case d["bot_reason"] == "":
		return "bot"
	}
	return "suspected"
}
