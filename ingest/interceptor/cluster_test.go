//go:build cluster

package interceptor

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"weir/ingest/contracttest"
	"weir/ingest/sink/local"
	"weir/internal/testutil/clustertest"
)

func TestInterceptorChainMatchesFlume(t *testing.T) {
	newMillisKeys := func(regex, header, pattern string) keys {
		return keys{"regex": regex, "serializers": "s", "serializers.s.name": header, "serializers.s.type": millisClass, "serializers.s.pattern": pattern}
	}
	chain := []struct {
		name     string
		settings settings
		keys     keys
	}{
		{"regex_filter", new(RegexFilterSettings), keys{"regex": "^DEBUG", "excludeEvents": "true"}},
		{"static", new(StaticSettings), nil},
		{"static", new(StaticSettings), keys{"key": "gone"}},
		{"remove_header", new(RemoveHeaderSettings), keys{"fromList": "a , gone"}},
		{"regex_extractor", new(RegexExtractorSettings), newMillisKeys(`\[(.*)]`, "timestamp", "dd/MMM/yyyy:HH:mm:ss Z")},
		{"regex_extractor", new(RegexExtractorSettings), newMillisKeys(`<(.*)>`, "timestamp", "MMM d h:m a ss.SSS")},
		{"regex_extractor", new(RegexExtractorSettings), newMillisKeys(`\((.*)\)`, "timestamp", "yyMMdd'T'HH z")},
		{"search_replace", new(SearchReplaceSettings), keys{"searchPattern": `(?<user>\w+)@(x)?`, "replaceString": `\$.${user}$2$11`}},
	}
	b := newTextBatch("DEBUG a", "", "[03/Nov/2019:04:05:06 +0800]", "<feb 29 12:5 AM 07.25>", "(691231T23 PST)", "m@日\ty@x", "more than is shown", "last")
	dir := t.TempDir()
	conf := "a.sources=r\na.channels=c\na.sinks=k\na.channels.c.type=memory\na.sinks.k.type=logger\na.sinks.k.channel=c\n" +
		"a.sources.r.type=exec\na.sources.r.channels=c\na.sources.r.interceptors=0 1 2 3 4 5 6 7\na.sources.r.command=cat " + dir + "/input\n"
	for i, link := range chain {
		conf += fmt.Sprintf("a.sources.r.interceptors.%d.type=%s\n", i, link.name)
		for key, value := range link.keys {
			conf += fmt.Sprintf("a.sources.r.interceptors.%d.%s=%s\n", i, key, strings.ReplaceAll(value, `\`, `\\`))
		}
	}
	for name, content := range map[string][]byte{"input": b.Data, "conf": []byte(conf)} {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	flume := clustertest.StartFlume(t, filepath.Join(dir, "conf"), "a")

	for _, link := range chain {
		openInterceptor(t, link.settings, link.keys, contracttest.NewEnv(t)).Intercept(b)
	}
	var output bytes.Buffer
	logger, _ := (&local.LoggerSettings{MaxBytes: 16, Output: &output}).Open(contracttest.NewEnv(t))
	if err := logger.Write(t.Context(), b); err != nil {
		t.Fatal(err)
	}
	flume.WaitForLog("last }")
	events, flumeEvents := strings.Split(output.String(), "Event: ")[1:], strings.Split(flume.Log(), "Event: ")[1:]
	if len(events) != len(flumeEvents) {
		t.Fatalf("got %d events, and Flume %d", len(events), len(flumeEvents))
	}
	for i, event := range events {
		if !strings.HasPrefix(flumeEvents[i], event) {
			t.Errorf("got\n%sand Flume\n%s", event, flumeEvents[i])
		}
	}
}
