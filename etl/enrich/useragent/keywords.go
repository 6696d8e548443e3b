package useragent

import (
	"slices"
	"strings"
)

// A keyword is a word, word prefix or word suffix that identifies a bot that is in no
// table, or that bot's category.
type keyword struct {
	text        string
	isWholeWord bool
	strength    keywordStrength
	category    string
}

// keywordStrength selects the headers in which a keyword identifies a bot.
type keywordStrength uint8

const (
	noStrength      keywordStrength = iota // none
	serviceStrength                        // headers that identify no browser, system or device
	roleStrength                           // also desktop headers; on a phone it may name an app ("QR Scanner")
	botStrength                            // every header but that of a native mobile app
)

// In patterns, "*x" matches a word that ends in x, "x*" one that starts with x, and "x"
// only x itself. Trailing digits are ignored. The longest suffix and the longest prefix apply.
var keywordTable = []struct {
	strength keywordStrength
	category string
	patterns string
}{
	{botStrength, "", "*bot *bots *spider *crawl *crawler *crawling *scraper"},

	{roleStrength, ScannerCategory, "*scan *scanner *scanning"},
	{roleStrength, MonitorCategory, "*monitor *monitoring *uptime *healthcheck *healthchecker *synthetic *synthetics"},
	{roleStrength, PreviewCategory, "*preview *unfurler"},
	{roleStrength, FeedCategory, "*rss *feed *feedreader *feedfetcher *subscriber *subscribers"},
	{roleStrength, SEOCategory, "*linkcheck *linkchecker *siteaudit"},
	{roleStrength, "", "*probe *prober *check *checker *validator *audit *fetcher *archiver *indexer *extractor *harvester " +
		"*hook *hooks *http *httpclient *headless *screenshot *verification *verifier *verify *analyzer *agent *google " +
		"*cloudflare *warmer *warmup *preloader"},

	{serviceStrength, ScannerCategory, "scanner* *scans vuln* *pentest *security security*"},
	{serviceStrength, MonitorCategory, "monitor* uptime* *pinger *health health* *heartbeat"},
	{serviceStrength, PreviewCategory, "preview* unfurl* *opengraph *oembed *embed"},
	{serviceStrength, FeedCategory, "feed* rss* *feeds *aggregator"},
	{serviceStrength, SEOCategory, "seo* *seo *backlink *backlinks"},
	{serviceStrength, SearchCategory, "search* *search *searcher *searchengine"},
	{serviceStrength, AICategory, "ai *gpt gpt* *llm llm*"},
	{serviceStrength, "", "bot* crawl* spider* scrap* scan* check* fetch* archiv* url* w3c* sitemap* favicon* " +
		"*fetch *finder *retriever *collector *parser *resolver *inspector *generator *importer *exporter *optimizer " +
		"*archive *archiving *research *survey *discovery *metadata *favicon *favicons *sitemap *analytics " +
		"*preload *cache *connector *callback *integration *matcher *lookup *tester *benchmark *cron"},

	// Words that only resemble a keyword.
	{noStrength, "", "feedback* seoul* scandi* scania* both* bott* botan* botswana* botim* checkout* scrapbook*"},
}

// The keywords, longest first, indexed by their last byte (suffixes and whole words) or first byte (prefixes).
var suffixKeywords, prefixKeywords = newKeywordIndexes()

type keywordIndex [256][]keyword

func newKeywordIndexes() (suffixes, prefixes *keywordIndex) {
	suffixes, prefixes = new(keywordIndex), new(keywordIndex)
	for _, row := range keywordTable {
		for pattern := range strings.FieldsSeq(row.patterns) {
			text := strings.Trim(pattern, "*")
			bucket := &suffixes[text[len(text)-1]]
			if strings.HasSuffix(pattern, "*") {
				bucket = &prefixes[text[0]]
			}
			*bucket = append(*bucket, keyword{text, text == pattern, row.strength, row.category})
			slices.SortStableFunc(*bucket, func(a, b keyword) int { return len(b.text) - len(a.text) })
		}
	}
	return suffixes, prefixes
}

// noKeyword is the result of a search that has no match.
var noKeyword = &keyword{}

func findSuffixKeyword(stem []byte) *keyword {
	if len(stem) == 0 {
		return noKeyword
	}
	bucket := suffixKeywords[stem[len(stem)-1]]
	for i := range bucket {
		k := &bucket[i]
		start := len(stem) - len(k.text)
		if (start == 0 || start > 0 && !k.isWholeWord) && stem[start] == k.text[0] && string(stem[start:]) == k.text {
			return k
		}
	}
	return noKeyword
}

// findPrefixKeyword requires a non-empty stem.
func findPrefixKeyword(stem []byte) *keyword {
	bucket := prefixKeywords[stem[0]]
	for i := range bucket {
		k := &bucket[i]
		if len(stem) >= len(k.text) && stem[1] == k.text[1] && string(stem[:len(k.text)]) == k.text {
			return k
		}
	}
	return noKeyword
}

// matchKeywords returns the strength and the category of the keywords in stem, a
// normalized, non-empty word without trailing digits.
func matchKeywords(stem []byte) (strength keywordStrength, category string) {
	suffix, prefix := findSuffixKeyword(stem), findPrefixKeyword(stem)
	category = suffix.category
	if category == "" && suffix.strength >= roleStrength { // as in "LinkPreviewBot"
		category = findSuffixKeyword(stem[:len(stem)-len(suffix.text)]).category
	}
	if category == "" {
		category = prefix.category
	}
	return max(suffix.strength, prefix.strength), category
}

// isGenericWord reports whether name, in lower case, consists only of a bot or role suffix.
func isGenericWord(name string) bool {
	k := findSuffixKeyword([]byte(name))
	return k.strength >= roleStrength && k.text == name
}

// isTopLevelDomain reports whether the normalized word is a top-level domain that
// operators of bots commonly use and that is no common part of a product's name.
func isTopLevelDomain(word []byte) bool {
	switch string(word) {
	case "com", "org", "net", "io", "ai", "co", "dev", "info", "eu", "de", "fr", "nl", "uk":
		return true
	}
	return false
}
