package useragent

import (
	"bytes"
	"strings"
)

// A term holds every meaning of a word or phrase.
type term struct {
	bot, library, firstWordBot, service *botIdentity
	browser, system, device             rankedName
	flags                               termFlags
	isPhrasePrefix                      bool // a longer phrase starts with this one
}

// A botIdentity is the name and the category of a bot.
type botIdentity struct{ name, category string }

// A botTable holds the rows of the bots of one category.
type botTable struct {
	category string
	rows     []string
}

// A rankedName is a name with its precedence: earlier rows of a table have a higher rank.
type rankedName struct {
	name string
	rank int
}

func (r *rankedName) replaceIfHigherRank(candidate rankedName) {
	if candidate.rank > r.rank {
		*r = candidate
	}
}

type termFlags uint8

const (
	mozillaFlag    termFlags = 1 << iota // claims to be a browser
	webKitFlag                           // has a rendering engine
	mobileFlag                           // claims to be a phone
	desktopCPUFlag                       // has a CPU architecture, which Apple's HTTP stack sends on a Mac
	notBotFlag                           // is never matched against the keywords of bots
)

// knownTerms holds the terms of all tables, keyed by normalized spelling.
var knownTerms = newTermIndex()

type termIndex map[string]*term

func newTermIndex() termIndex {
	index := termIndex{}
	index.addBotTables(knownBots, func(t *term, bot *botIdentity) { t.bot = bot })
	index.addBotTables(httpLibraries, func(t *term, bot *botIdentity) { t.library = bot })
	index.addBotTables(firstWordBots, func(t *term, bot *botIdentity) { t.firstWordBot = bot })
	index.addBotTables(services, func(t *term, bot *botIdentity) { t.service = bot })
	index.addTable(browsers, func(t *term, r rankedName) { t.browser = r })
	index.addTable(systems, func(t *term, r rankedName) { t.system = r })
	index.addTable(devices, func(t *term, r rankedName) { t.device = r })
	for flag, words := range wordsByFlag {
		index.addTable(words, func(t *term, _ rankedName) { t.flags |= flag })
	}
	return index
}

func (index termIndex) addBotTables(tables []botTable, setBot func(*term, *botIdentity)) {
	for _, table := range tables {
		index.addTable(table.rows, func(t *term, r rankedName) { setBot(t, &botIdentity{r.name, table.category}) })
	}
}

// addTable calls setMeaning with the term of each spelling in table. A row is either a
// name that is its own spelling, or has the form "Name: spelling, spelling". Spellings match
// whole words, case-insensitively, with any single punctuation character between words.
func (index termIndex) addTable(table []string, setMeaning func(*term, rankedName)) {
	for i, row := range table {
		name, spellings, ok := strings.Cut(row, ": ")
		if !ok {
			spellings = name
		}
		for spelling := range strings.SplitSeq(spellings, ", ") {
			key := appendNormalized(nil, spelling)
			setMeaning(index.getOrCreateTerm(key), rankedName{name, len(table) - i})
			for end := bytes.LastIndexByte(key, ' '); end > 0; end = bytes.LastIndexByte(key[:end], ' ') {
				index.getOrCreateTerm(key[:end]).isPhrasePrefix = true
			}
		}
	}
}

func (index termIndex) getOrCreateTerm(key []byte) *term {
	if index[string(key)] == nil {
		index[string(key)] = &term{}
	}
	return index[string(key)]
}

// appendNormalized appends s to dst in lower case, with a space for each byte that is
// neither a letter nor a digit. Byte offsets are preserved.
func appendNormalized(dst []byte, s string) []byte {
	dst = append(dst, s...)
	normalized := dst[len(dst)-len(s):]
	for i, b := range normalized {
		normalized[i] = normalizedBytes[b]
	}
	return dst
}

var normalizedBytes = func() (table [256]byte) {
	for i := range table {
		switch b := byte(i); {
		case isLetter(b):
			table[i] = b | 0x20
		case isDigit(b):
			table[i] = b
		default:
			table[i] = ' '
		}
	}
	return table
}()

func isLetter(b byte) bool { return 'a' <= b|0x20 && b|0x20 <= 'z' }
func isDigit(b byte) bool  { return '0' <= b && b <= '9' }
