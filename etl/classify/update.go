package classify

import (
	"slices"

	"weir/etl/enrich/hitkind"
	"weir/etl/enrich/referrer"
	"weir/etl/enrich/useragent"
	"weir/etl/parquetwriter"
	"weir/etl/sessionize"
)

// Update computes the classified columns of some rows, each group of columns when one of it
// is first needed. It is not safe for concurrent use.
type Update struct {
	// IsChanged reports whether any column that AddColumn has added differs from its source.
	IsChanged bool

	classifier      *Classifier
	source          Columns
	firstLabelIndex int
	siteDays        *siteDayReader
	texts           map[string]parquetwriter.TextColumn
	numbers         map[string]numberColumn
}

// numberColumn is a column whose row i is values[indexes[i]].
type numberColumn struct {
	values  []int64
	indexes []int32
}

// NoLabels is the firstLabelIndex of rows that are aggregates, not single hits. Their
// columns that describe pages and visits are not updated.
const NoLabels = -1

// NewUpdate returns the update of source, whose pages are those that Collector.Flush
// gave firstLabelIndex.
func (c *Classifier) NewUpdate(source Columns, firstLabelIndex int) *Update {
	return &Update{
		classifier: c, source: source, firstLabelIndex: firstLabelIndex,
		texts: map[string]parquetwriter.TextColumn{}, numbers: map[string]numberColumn{},
	}
}

// AddColumn adds the named column to group if it is a classified one, and reports whether it did.
func (u *Update) AddColumn(group *parquetwriter.RowGroup, name string) bool {
	if u.texts[name].Values == nil && u.numbers[name].values == nil {
		switch name {
		case "kind", "page_rule", "visit_edge", "visit_ms":
			if u.firstLabelIndex != NoLabels {
				u.updatePages()
			}
		case "bot", "bot_category", "bot_reason":
			u.updateBots()
		case "referrer_kind", "is_referrer_inferred":
			u.updateReferrers()
		}
	}
	if column, ok := u.texts[name]; ok {
		group.AddTextColumn(name, column.Values, column.Indexes)
		u.IsChanged = u.IsChanged || !isSameText(column, u.source.ReadText(name))
		return true
	}
	if column, ok := u.numbers[name]; ok {
		group.AddDictionaryColumn(name, parquetwriter.Int32, column.values, column.indexes)
		u.IsChanged = u.IsChanged || !slices.EqualFunc(column.indexes, u.source.ReadNumbers(name), func(index int32, number int64) bool {
			return column.values[index] == number
		})
		return true
	}
	return false
}

func isSameText(a, b parquetwriter.TextColumn) bool {
	return slices.EqualFunc(a.Indexes, b.Indexes, func(i, j int32) bool { return a.Values[i] == b.Values[j] })
}

func (u *Update) getSiteDays() *siteDayReader {
	if u.siteDays == nil {
		u.siteDays = new(u.classifier.newSiteDayReader(u.source))
	}
	return u.siteDays
}

// textEditor changes rows of a text column.
type textEditor struct {
	parquetwriter.TextColumn
	indexByValue map[string]int32
}

// newTextEditor returns an editor of the named column of the source, with its values made distinct.
func (u *Update) newTextEditor(name string) *textEditor {
	source := u.source.ReadText(name)
	editor := &textEditor{parquetwriter.TextColumn{Indexes: source.Indexes}, map[string]int32{}}
	newIndexes := make([]int32, len(source.Values))
	for i, value := range source.Values {
		newIndexes[i] = editor.intern(value)
	}
	if len(editor.Values) < len(source.Values) {
		for row, index := range editor.Indexes {
			editor.Indexes[row] = newIndexes[index]
		}
	}
	return editor
}

func (e *textEditor) intern(value string) int32 {
	index, isKnown := e.indexByValue[value]
	if !isKnown {
		index = int32(len(e.Values))
		e.Values, e.indexByValue[value] = append(e.Values, value), index
	}
	return index
}

func (u *Update) updatePages() {
	rowCount, finder := u.source.RowCount(), newPageFinder(u.source)
	kinds, kindByRule := u.newTextEditor("kind"), make([]int32, len(sessionize.RuleNames))
	for rule := range kindByRule {
		kindByRule[rule] = kinds.intern(hitkind.Background.String())
	}
	kindByRule[sessionize.NoRule], kindByRule[sessionize.APICall] = kinds.intern(hitkind.Page.String()), kinds.intern(hitkind.API.String())
	rules := parquetwriter.TextColumn{Values: sessionize.RuleNames, Indexes: make([]int32, rowCount)}
	edges := numberColumn{[]int64{0, 1, 2, 3}, make([]int32, rowCount)}
	lengths := numberColumn{[]int64{0}, make([]int32, rowCount)}

	labels := u.classifier.result.Labels[u.firstLabelIndex:]
	for row := range rowCount {
		if !finder.isPage(row) {
			continue
		}
		label := labels[0]
		labels = labels[1:]
		kinds.Indexes[row], rules.Indexes[row], edges.indexes[row] = kindByRule[label.Rule()], int32(label.Rule()), int32(label.VisitEdge())
		if length := label.VisitMillis(); length > 0 {
			lengths.indexes[row], lengths.values = int32(len(lengths.values)), append(lengths.values, length)
		}
	}
	u.texts["kind"], u.texts["page_rule"] = kinds.TextColumn, rules
	u.numbers["visit_edge"], u.numbers["visit_ms"] = edges, lengths
}

func (u *Update) updateBots() {
	bots, categories, reasons := u.newTextEditor("bot"), u.newTextEditor("bot_category"), u.newTextEditor("bot_reason")
	type botColumns struct{ bot, category, reason int32 }
	person := botColumns{bots.intern(""), categories.intern(""), reasons.intern("")}
	columnsBySignals := map[sessionize.Signals]botColumns{0: person}
	findBotColumns := func(key sessionize.VisitorKey) botColumns {
		signals := u.classifier.result.Suspects[key]
		if signals == 0 {
			return person
		}
		if _, isKnown := columnsBySignals[signals]; !isKnown {
			columnsBySignals[signals] = botColumns{bots.intern(signals.BotName()), categories.intern(useragent.SuspectedCategory), reasons.intern(signals.String())}
		}
		return columnsBySignals[signals]
	}

	siteDays := u.getSiteDays()
	for row, visitor := range u.source.ReadNumbers("visitor") {
		if bots.Indexes[row] != person.bot && reasons.Indexes[row] == person.reason {
			continue // The bot names itself.
		}
		current := person
		if u.classifier.suspectFilter.mayContain(uint64(visitor)) {
			current = findBotColumns(sessionize.VisitorKey{Visitor: uint64(visitor), SiteDay: siteDays.getSiteDay(row)})
		}
		bots.Indexes[row], categories.Indexes[row], reasons.Indexes[row] = current.bot, current.category, current.reason
	}
	u.texts["bot"], u.texts["bot_category"], u.texts["bot_reason"] = bots.TextColumn, categories.TextColumn, reasons.TextColumn
}

func (u *Update) updateReferrers() {
	kinds, hosts, siteDays := u.newTextEditor("referrer_kind"), u.source.ReadText("referrer_host"), u.getSiteDays()
	otherKind, internalKind := kinds.intern(referrer.Other), kinds.intern(referrer.Internal)
	inferred := numberColumn{[]int64{0, 1}, make([]int32, u.source.RowCount())}
	type lookup struct {
		siteDay       sessionize.SiteDay
		isDone, isOwn bool
	}
	lastLookups := make([]lookup, len(hosts.Values))
	for row, wasInferred := range u.source.ReadNumbers("is_referrer_inferred") {
		if kinds.Indexes[row] != otherKind && wasInferred == 0 {
			continue
		}
		siteDay, last := siteDays.getSiteDay(row), &lastLookups[hosts.Indexes[row]]
		if !last.isDone || last.siteDay != siteDay {
			key := sessionize.HostKey{Host: sessionize.HashText(hosts.Values[hosts.Indexes[row]]), SiteDay: siteDay}
			*last = lookup{siteDay, true, u.classifier.result.OwnHosts[key]}
		}
		kinds.Indexes[row] = otherKind
		if last.isOwn {
			kinds.Indexes[row], inferred.indexes[row] = internalKind, 1
		}
	}
	u.texts["referrer_kind"], u.numbers["is_referrer_inferred"] = kinds.TextColumn, inferred
}
