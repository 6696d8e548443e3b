package flume

import (
	"fmt"
	"reflect"
	"strings"
	"time"

	"weir/ingest"
)

const referenceHeader = `# Components

The types and keys of an [agent's file](agent.md). This page is generated from their declarations by ` + "`make docs`" + `.

In a class name, ` + "`~` abbreviates `org.apache.flume` and `*`" + ` matches any package. A key that ends in a dot is a prefix, and matches every key that starts with it.
`

var kindIntroductions = []struct {
	kind Kind
	text string
}{
	{Source, "`AGENT.sources.NAME.KEY`. Each also has `channels`, and may have `interceptors` and a `selector`."},
	{Interceptor, "`AGENT.sources.NAME.interceptors.NAME.KEY`. They run in the order of the source's `interceptors`."},
	{Selector, "`AGENT.sources.NAME.selector.KEY`."},
	{Channel, "`AGENT.channels.NAME.KEY`."},
	{Sink, "`AGENT.sinks.NAME.KEY`. Each also has one `channel`."},
	{Processor, "`AGENT.sinkgroups.NAME.processor.KEY`. The group's `sinks` lists its members."},
}

// RenderReference returns the Markdown page that documents types.
func RenderReference(types []Type) string {
	var page strings.Builder
	page.WriteString(referenceHeader)
	for _, k := range kindIntroductions {
		fmt.Fprintf(&page, "\n## %s%ss\n\n%s\n", strings.ToUpper(string(k.kind[:1])), k.kind[1:], k.text)
		for _, t := range types {
			if t.Kind == k.kind {
				writeType(&page, t)
			}
		}
	}
	return page.String()
}

func writeType(page *strings.Builder, t Type) {
	fmt.Fprintf(page, "\n### %s %s\n\n%s", t.Names[0], t.Kind, t.Help)
	if len(t.Names) > 1 {
		fmt.Fprintf(page, " Also named %s.", formatCodeList(t.Names[1:]))
	}
	page.WriteString("\n")
	var reasons []string
	ignored, tableHeader := map[string][]string{}, "\n| Key | Default | Meaning |\n|---|---|---|\n"
	for _, s := range ingest.DescribeSettings(t.New()) {
		if !s.IsIgnored() {
			fmt.Fprintf(page, "%s| `%s` | %s | %s |\n", tableHeader, s.Key, escapeTableCell(formatDefault(s)), escapeTableCell(formatMeaning(s)))
			tableHeader = ""
			continue
		}
		if ignored[s.Help] == nil {
			reasons = append(reasons, s.Help)
		}
		ignored[s.Help] = append(ignored[s.Help], s.Key)
	}
	for _, reason := range reasons {
		fmt.Fprintf(page, "\nNo effect, since %s: %s.\n", reason, formatCodeList(ignored[reason]))
	}
}

func formatDefault(s ingest.Setting) string {
	switch {
	case s.Required:
		return "required"
	case s.Default == "":
		return ""
	default:
		return "`" + s.Default + "`"
	}
}

func formatMeaning(s ingest.Setting) string {
	meaning := strings.NewReplacer("<", `\<`, "*", `\*`).Replace(s.Help)
	if s.Type == reflect.TypeFor[time.Duration]() && s.Tag.Get("unit") == "s" {
		meaning += " (seconds)"
	} else if s.Type == reflect.TypeFor[time.Duration]() {
		meaning += " (ms)"
	}
	if len(s.OneOf) > 0 {
		meaning += "; one of " + formatCodeList(s.OneOf)
	}
	if len(s.DeprecatedKeys) > 0 {
		meaning += "; also " + formatCodeList(s.DeprecatedKeys)
	}
	return meaning
}

func formatCodeList(items []string) string { return "`" + strings.Join(items, "`, `") + "`" }

func escapeTableCell(text string) string { return strings.ReplaceAll(text, "|", `\|`) }
