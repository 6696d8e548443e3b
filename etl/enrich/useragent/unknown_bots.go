package useragent

import (
	"cmp"
	"slices"
	"strings"
)

const (
	// unnamedBotName is reported for a bot whose header has no usable name.
	unnamedBotName = "Other bot"
	// exploitBotName is reported for a header that contains an exploit payload.
	exploitBotName = "Exploit probe"

	maxNameLength = 40
)

func (s *headerSignals) recordUnknownWord(ua string, normalized []byte, word span) {
	if word.start > 1 && ua[word.start-1] == '.' && isTopLevelDomain(normalized[word.start:word.end]) && isDomainEnd(ua, word) {
		s.domain.setIfAbsent(word)
		return
	}
	end := word.end
	for end > word.start && isDigit(normalized[end-1]) {
		end--
	}
	if end-word.start < len("ai") {
		return
	}
	strength, category := matchKeywords(normalized[word.start:end])
	switch strength {
	case botStrength:
		s.botWord.setIfAbsent(word)
	case roleStrength:
		s.roleWord.setIfAbsent(word)
	case serviceStrength:
		s.serviceWord.setIfAbsent(word)
	case noStrength:
	}
	if s.keywordCategory == "" {
		s.keywordCategory = category
	}
}

// isDomainEnd reports whether label is the last label of a domain name in ua. It is
// false for ".NET CLR", "ASP.NET", "java.net.URL" and app IDs such as "com.example.dev".
func isDomainEnd(ua string, label span) bool {
	name := ua[findNameStart(ua, label.start):label.start]
	return len(name) > len(".") && ua[label.start] >= 'a' && !strings.HasPrefix(ua[label.end:], ".") && !strings.HasPrefix(name, "com.")
}

// identifyBot returns the bot that sent ua, or the zero value for a human client.
func (s *headerSignals) identifyBot(ua string) botIdentity {
	switch {
	case s.bot != nil:
		return *s.bot
	case strings.Contains(ua, "${") || strings.HasPrefix(ua, "() {"): // Log4Shell and Shellshock
		return botIdentity{exploitBotName, ScannerCategory}
	case s.hasStrongBotSignal(ua):
		return s.identifyUnknownBot(ua)
	case s.library != nil && s.browser.name == "" && !s.isMobileSystem():
		return *s.library
	case s.service != nil && !s.hasPlatform():
		return *s.service
	case s.hasWeakBotSignal(ua):
		return s.identifyUnknownBot(ua)
	}
	return botIdentity{}
}

func (s *headerSignals) hasStrongBotSignal(ua string) bool {
	return s.contact.isPresent() ||
		s.botWord.isPresent() && (!s.isMobileSystem() || s.flags&(mozillaFlag|webKitFlag) != 0) ||
		s.alias.isPresent() && s.device.name != TV ||
		isBeforeMarkup(ua, s.roleWord) && s.isDesktopOrServer()
}

// hasWeakBotSignal reports whether ua has a signal that also occurs in the headers of
// apps, in a context in which an app is improbable.
func (s *headerSignals) hasWeakBotSignal(ua string) bool {
	if !s.hasPlatform() {
		return isBeforeMarkup(ua, s.serviceWord) || isBeforeMarkup(ua, s.domain)
	}
	// Bots imitate these browsers. Electron apps and Internet Explorer's toolbars are often named after a domain.
	isImitatedBrowser := s.browser.name == "Chrome" || s.browser.name == "Firefox" || s.browser.name == safari
	return isImitatedBrowser && isBeforeMarkup(ua, s.domain) && s.isDesktopOrServer()
}

// isBeforeMarkup reports whether word is present and precedes every "<" in ua. Text
// after "<" is an injected script or markup, not a name.
func isBeforeMarkup(ua string, word span) bool {
	return word.isPresent() && !strings.Contains(ua[:word.start], "<")
}

func (s *headerSignals) isMobileSystem() bool {
	return s.system.name == android || s.system.name == iOS || s.system.name == harmonyOS || s.system.name == darwin
}

// isDesktopOrServer is false for phones, TVs and other devices whose headers contain arbitrary words.
func (s *headerSignals) isDesktopOrServer() bool {
	return !s.isMobileSystem() && (s.device.name == "" || s.device.name == Desktop)
}

// hasPlatform reports whether the header identifies a browser, a rendering engine, a system or a device.
func (s *headerSignals) hasPlatform() bool {
	return s.browser.name != "" || s.system.name != "" || s.device.name != "" || s.flags&(webKitFlag|mobileFlag) != 0
}

func (s *headerSignals) identifyUnknownBot(ua string) botIdentity {
	category := s.keywordCategory
	if s.service != nil {
		category = s.service.category
	}
	return botIdentity{cmp.Or(s.extractBotName(ua), unnamedBotName), cmp.Or(category, OtherCategory)}
}

// extractBotName returns the name that an unknown bot declares in ua, or else its contact host.
func (s *headerSignals) extractBotName(ua string) string {
	var name string
	switch firstProduct := extractProductAt(ua, 0); {
	case s.alias.isPresent():
		name = extractProductAt(ua, s.alias.start)
	case s.botWord.isPresent() && s.flags&mozillaFlag != 0:
		name = extractEnclosingProduct(ua, s.botWord)
	case firstProduct != "" && !isBoilerplate(firstProduct):
		name = firstProduct
	case s.botWord.isPresent():
		name = extractEnclosingProduct(ua, s.botWord)
	case s.roleWord.isPresent():
		name = extractEnclosingProduct(ua, s.roleWord)
	case s.contact.isPresent(): // a better name than the weak signals
	case s.domain.isPresent():
		name = extractEnclosingProduct(ua, s.domain)
	case s.serviceWord.isPresent():
		name = extractEnclosingProduct(ua, s.serviceWord)
	}
	return cmp.Or(name, sanitizeName(strings.TrimPrefix(ua[s.contact.start:s.contact.end], "www.")))
}

// extractProductAt returns the product name that starts at ua[start]: at most three
// words, without a version, URL or comment.
func extractProductAt(ua string, start int) string {
	end := start
	for offset, wordCount := start, 0; wordCount < 3; wordCount++ {
		next := findNameEnd(ua, offset)
		if next == offset || strings.HasPrefix(ua[next:], "://") || wordCount > 0 && (isVersion(ua[offset:next]) || strings.HasPrefix(ua[next:], "@")) {
			break
		}
		end, offset = next, next+1
		if !strings.HasPrefix(ua[end:], " ") {
			break
		}
	}
	return sanitizeName(ua[start:end])
}

// extractEnclosingProduct returns the product name that contains word. If that is only a
// generic suffix, as in "Foo Bot", the preceding word is included.
func extractEnclosingProduct(ua string, word span) string {
	start, end := findNameStart(ua, word.start), findNameEnd(ua, word.end)
	if strings.HasSuffix(ua[:start], " ") && isGenericWord(strings.ToLower(ua[start:end])) {
		if previousStart := findNameStart(ua, start-1); previousStart < start-1 && !isVersion(ua[previousStart:start-1]) {
			start = previousStart
		}
	}
	return sanitizeName(ua[start:end])
}

func findNameStart(ua string, i int) int {
	for i > 0 && isNameByte(ua[i-1]) {
		i--
	}
	return i
}

func findNameEnd(ua string, i int) int {
	for i < len(ua) && isNameByte(ua[i]) {
		i++
	}
	return i
}

func isNameByte(b byte) bool {
	return normalizedBytes[b] != ' ' || b == '-' || b == '_' || b == '.'
}

func isVersion(s string) bool {
	s = strings.TrimPrefix(s, "v")
	return s == "" || !isLetter(s[0])
}

// sanitizeName returns a copy of s of at most maxNameLength bytes, without a version
// suffix such as "_2.6.3". It returns "" if s has invalid bytes or no letter.
func sanitizeName(s string) string {
	s = s[:min(len(s), maxNameLength)]
	for i := range len(s) {
		if s[i] != ' ' && !isNameByte(s[i]) {
			return ""
		}
	}
	stem := strings.TrimRight(s, "0123456789.")
	if strings.Contains(s[len(stem):], ".") {
		s = strings.TrimSuffix(strings.TrimSuffix(stem, " v"), "-v")
	}
	s = strings.Trim(s, " -_.")
	if !strings.ContainsFunc(s, func(r rune) bool { return isLetter(byte(r)) }) {
		return ""
	}
	return strings.Clone(s)
}

// isBoilerplate reports whether name is a generic product token that many clients send.
func isBoilerplate(name string) bool {
	return slices.ContainsFunc(boilerplate, func(s string) bool { return strings.EqualFold(s, name) })
}

var boilerplate = []string{"Mozilla", "AppleWebKit", "Gecko", "Darwin", "CFNetwork", "Profile", "Configuration", "Scale"}
