// Package useragent classifies a User-Agent header as a bot or a human client, and
// identifies a human client's browser, operating system and device.
//
// A single pass looks up the header's words in the tables of bots.go, tools.go and
// clients.go, and records the signals of an unknown bot, one that is in no table. A header
// without such signals is a human client, because many mobile apps send only their own name.
package useragent

import (
	"slices"
	"strings"

	"github.com/mileusna/useragent"
)

// Agent is the classification of a User-Agent header. For a bot only Bot and BotCategory are
// set. For a human client they are empty, as is every field that the header does not identify.
type Agent struct {
	Bot         string
	BotCategory string
	Browser     string // a family with no version, or an app's name
	System      string
	Device      string
}

// NoAgent is the bot name for an empty User-Agent header.
const NoAgent = "No agent"

// The values of Agent.BotCategory.
const (
	SearchCategory  = "search"
	AICategory      = "ai"
	SEOCategory     = "seo" // also site audits, advertising and marketing
	PreviewCategory = "preview"
	FeedCategory    = "feed"
	MonitorCategory = "monitor"
	ScannerCategory = "scanner"
	LibraryCategory = "library" // also command-line tools, load testers and headless browsers
	// SuspectedCategory is automation with a browser's agent. Classify never returns it.
	SuspectedCategory = "suspected"
	OtherCategory     = "other" // any other purpose, an unknown purpose, or NoAgent
)

// The values of Agent.Device.
const (
	Desktop = "Desktop"
	Phone   = "Phone"
	Tablet  = "Tablet"
	TV      = "TV"
	Console = "Console"
	Watch   = "Watch"
	Headset = "Headset"
	Car     = "Car"
)

// maxHeaderBytes is the length of the header prefix that is scanned. Real headers are much shorter.
const maxHeaderBytes = 768

// Classify classifies the User-Agent header ua. The result shares no memory with ua,
// and its fields are short printable ASCII for any input.
func Classify(ua string) Agent {
	ua = strings.TrimSpace(ua[:min(len(ua), maxHeaderBytes)])
	if ua == "" || ua == "-" {
		return Agent{Bot: NoAgent, BotCategory: OtherCategory}
	}
	signals := scanHeader(ua)
	if bot := signals.identifyBot(ua); bot.name != "" {
		return Agent{Bot: bot.name, BotCategory: bot.category}
	}
	system := signals.getSystemName()
	return Agent{Browser: signals.getBrowserName(ua), System: system, Device: signals.getDeviceName(system)}
}

func (s *headerSignals) getSystemName() string {
	// Apple's HTTP stack reports only the kernel and, on a Mac, the CPU architecture.
	if s.system.name == darwin {
		if s.flags&desktopCPUFlag != 0 {
			return macOS
		}
		return iOS
	}
	return s.system.name
}

func (s *headerSignals) getBrowserName(ua string) string {
	switch name := s.browser.name; {
	case name == safari && s.system.name == android:
		return "Android Browser"
	case name == safari && !slices.Contains([]string{iOS, macOS, darwin, "Windows"}, s.system.name):
		return "WebKit" // TVs, consoles and other devices that only imitate Safari
	case name != "":
		return name
	case s.system.name == "":
		return ""
	}
	// The library selects the most likely product name for an app or a rare browser.
	if parsed := useragent.Parse(ua); parsed.Version != "" && !strings.HasSuffix(parsed.Name, "Build") {
		if name := sanitizeName(parsed.Name); name != "" && !isBoilerplate(name) {
			return name
		}
	}
	if s.flags&webKitFlag != 0 {
		return webView
	}
	return ""
}

func (s *headerSignals) getDeviceName(system string) string {
	switch {
	case s.device.name != "":
		return s.device.name
	case s.flags&mobileFlag != 0:
		return Phone
	case (system == android || system == harmonyOS) && s.flags&webKitFlag != 0:
		return Tablet // on a phone, the browsers of these systems send "Mobile"
	}
	return defaultDeviceBySystem[system]
}
