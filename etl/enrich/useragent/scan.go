package useragent

import "strings"

// headerSignals are the results of one pass over a header.
type headerSignals struct {
	bot, library, service   *botIdentity // rows of the tables
	browser, system, device rankedName
	flags                   termFlags

	// The first occurrence of each signal of an unknown bot.
	botWord         span   // a word such as "FooBot"
	roleWord        span   // a word such as "FooMonitor"
	alias           span   // the word after "compatible;"
	contact         span   // the host of a URL or an email address
	serviceWord     span   // a word such as "FooFinder"
	domain          span   // the top-level domain of a name such as "example.com", outside a URL
	keywordCategory string // the category of the first keyword that has one
}

// A span is a byte range of the header. The zero value means absent.
type span struct{ start, end int }

func (s span) isPresent() bool { return s.end > 0 }

func (s *span) setIfAbsent(candidate span) {
	if !s.isPresent() {
		*s = candidate
	}
}

func scanHeader(ua string) headerSignals {
	var (
		signals    headerSignals
		buffer     [maxHeaderBytes]byte
		normalized = appendNormalized(buffer[:0], ua)
		model      span // the manufacturer and model of an Android device
	)
	for word := findNextWord(normalized, 0); word.isPresent(); word = findNextWord(normalized, word.end) {
		if host, end := findContactHost(ua, word); host.isPresent() {
			signals.contact.setIfAbsent(host)
			word.end = end
			continue
		}
		t, end := lookUpPhrase(normalized, word)
		if isAliasPosition(ua[:word.start]) && t.browser.name == "" && t.system.name == "" {
			signals.alias.setIfAbsent(word)
		}
		// A model name can contain any word ("motorola edge"), but has no version suffix.
		if word.start >= model.end || strings.HasPrefix(ua[end:], "/") || t.browser.name == webView {
			signals.recordBotSignals(t, ua, normalized, word)
			signals.browser.replaceIfHigherRank(t.browser)
		}
		if t.system.name == android && !model.isPresent() {
			model = findDeviceModel(ua, end)
		}
		signals.system.replaceIfHigherRank(t.system)
		signals.device.replaceIfHigherRank(t.device)
		signals.flags |= t.flags
		word.end = end
	}
	return signals
}

func (s *headerSignals) recordBotSignals(t *term, ua string, normalized []byte, word span) {
	if word.start == 0 {
		s.bot = t.firstWordBot
		if t.library != nil {
			s.bot = t.library
		}
		s.service = t.service
	}
	// "FooBot (like Googlebot)" is FooBot.
	imitated := s.botWord.isPresent() && strings.HasSuffix(string(normalized[max(word.start-5, 0):word.start]), "like ")
	if t.bot != nil && s.bot == nil && !imitated {
		s.bot = t.bot
	}
	if s.library == nil {
		s.library = t.library
	}
	if t == unknownTerm || t.service != nil {
		s.recordUnknownWord(ua, normalized, word)
	}
}

// isAliasPosition reports whether precedingText ends in "compatible;", after which a
// bot that imitates Mozilla puts its real name.
func isAliasPosition(precedingText string) bool {
	return strings.HasSuffix(precedingText, "compatible; ") || strings.HasSuffix(precedingText, "compatible;")
}

func findNextWord(normalized []byte, offset int) span {
	for offset < len(normalized) && normalized[offset] == ' ' {
		offset++
	}
	if offset == len(normalized) {
		return span{}
	}
	return span{offset, findWordEnd(normalized, offset)}
}

func findWordEnd(normalized []byte, i int) int {
	for i < len(normalized) && normalized[i] != ' ' {
		i++
	}
	return i
}

// unknownTerm is the term for a word that is in no table.
var unknownTerm = &term{}

// lookUpPhrase returns the term of the longest known phrase that starts with word, and its end offset.
func lookUpPhrase(normalized []byte, word span) (*term, int) {
	stemEnd := word.end
	for stemEnd > word.start && isDigit(normalized[stemEnd-1]) {
		stemEnd--
	}
	if stemEnd == word.start {
		return unknownTerm, word.end
	}
	t := knownTerms[string(normalized[word.start:word.end])]
	if t == nil && stemEnd < word.end { // as in "iPhone14,2"
		t = knownTerms[string(normalized[word.start:stemEnd])]
	}
	best, bestEnd := unknownTerm, word.end
	for end := word.end; t != nil; t = knownTerms[string(normalized[word.start:end])] {
		if *t != (term{isPhrasePrefix: true}) {
			best, bestEnd = t, end
		}
		if !t.isPhrasePrefix || end == len(normalized) {
			break
		}
		end = findWordEnd(normalized, end+1)
	}
	return best, bestEnd
}

// findDeviceModel returns the span of the remainder of a comment such as "(Linux;
// Android 10; CUBOT X30)". offset is the end of the word "Android".
func findDeviceModel(ua string, offset int) span {
	comment, _, closed := strings.Cut(ua[offset:], ")")
	if !closed || strings.Contains(comment, "compatible") {
		return span{}
	}
	return span{offset, offset + len(comment)}
}

// findContactHost returns the host and the end offset of the URL or email address that
// starts with word, or zero values if there is none.
func findContactHost(ua string, word span) (host span, end int) {
	remainder := ua[word.end:]
	if remainder == "" || remainder[0] != ':' && remainder[0] != '.' && remainder[0] != '@' {
		return span{}, 0
	}
	switch normalized := ua[word.start:word.end]; {
	case strings.HasPrefix(remainder, "://") && (strings.EqualFold(normalized, "http") || strings.EqualFold(normalized, "https")):
		host.start = word.end + len("://")
	case normalized == "www" && remainder[0] == '.':
		host.start = word.start
	case remainder[0] == '@':
		host.start = word.end + 1
	default:
		return span{}, 0
	}
	host.end = findNameEnd(ua, host.start)
	name := strings.TrimRight(ua[host.start:host.end], ".")
	// Apps also write "@" before versions and screen scale factors.
	if dot := strings.LastIndexByte(name, '.'); name == "" || remainder[0] == '@' && (dot < 0 || !isLetter(name[0]) || !isLetter(name[dot+1])) {
		return span{}, 0
	}
	if n := strings.IndexAny(ua[host.end:], " ;),"); n >= 0 {
		return host, host.end + n
	}
	return host, len(ua)
}
