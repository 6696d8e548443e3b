package useragent

import (
	"os"
	"slices"
	"strings"
	"testing"

	"weir/internal/testutil/must"
)

// example is a line of testdata/agents.txt.
type example struct {
	ua       string
	expected Agent
}

func readExamples(t testing.TB) []example {
	t.Helper()
	content, err := os.ReadFile("testdata/agents.txt")
	must.Succeed(t, err)
	var examples []example
	for line := range strings.Lines(string(content)) {
		expected, ua, ok := strings.Cut(strings.TrimSuffix(line, "\n"), " <- ")
		if !ok || line[0] == '#' {
			continue
		}
		if fields := strings.Split(expected, "|"); len(fields) == 3 {
			examples = append(examples, example{ua, Agent{Browser: fields[0], System: fields[1], Device: fields[2]}})
		} else {
			examples = append(examples, example{ua, Agent{Bot: fields[0], BotCategory: fields[1]}})
		}
	}
	return examples
}

func TestClassifyMatchesExamples(t *testing.T) {
	noAgent := Agent{Bot: NoAgent, BotCategory: OtherCategory}
	for _, e := range append(readExamples(t), example{"", noAgent}, example{"  ", noAgent}) {
		if got := Classify(e.ua); got != e.expected {
			t.Errorf("%s\n     got %+v\nexpected %+v", e.ua, got, e.expected)
		}
	}
}

// Detects a row that another row shadows, or whose spelling can never match.
func TestClassifyDetectsEveryKnownBot(t *testing.T) {
	for _, table := range slices.Concat(knownBots, httpLibraries, firstWordBots, services) {
		for _, row := range table.rows {
			name, spellings, ok := strings.Cut(row, ": ")
			if !ok {
				spellings = name
			}
			for spelling := range strings.SplitSeq(spellings, ", ") {
				expected := Agent{Bot: name, BotCategory: table.category}
				if got := Classify(spelling + "/1.0"); got != expected {
					t.Errorf("%s: got %+v, expected %+v", spelling, got, expected)
				}
			}
		}
	}
}

func FuzzClassify(f *testing.F) {
	for _, e := range readExamples(f) {
		f.Add(e.ua)
	}
	f.Add(strings.Repeat("a", 32<<10) + "bot")
	f.Add(strings.Repeat("Android (", 4<<10))
	f.Fuzz(func(t *testing.T, ua string) {
		a := Classify(ua)
		if a.Bot != "" && a != (Agent{Bot: a.Bot, BotCategory: a.BotCategory}) {
			t.Errorf("got %+v, expected only Bot and BotCategory to be set", a)
		}
		if (a.Bot == "") != (a.BotCategory == "") {
			t.Errorf("got %+v, expected both or neither of Bot and BotCategory", a)
		}
		for _, name := range []string{a.Bot, a.Browser, a.System, a.Device} {
			if len(name) > maxNameLength || strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r > '~' || r == '<' || r == '"' }) {
				t.Errorf("unsafe name %q", name)
			}
		}
	})
}

func BenchmarkClassify(b *testing.B) {
	for _, c := range []struct{ name, ua string }{
		{"browser", "Mozilla/5.0 (Linux; Android 14; SM-S921B) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/126.0.6478.71 Mobile Safari/537.36"},
		{"known-bot", "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"},
		{"unknown-bot", "Mozilla/5.0 (compatible; FooBot/1.0; +https://example.com/about)"},
		{"app", "ShopApp/5.2 (iPhone; iOS 17.4; Scale/3.00)"},
		{"32KB", strings.Repeat("Android abc ", 32<<10/12)},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				Classify(c.ua)
			}
		})
	}
}
