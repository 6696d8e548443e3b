package flume

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// validConfig has nine lines, so the first line that a case appends is line 10.
const validConfig = `web.sources = in
web.channels = queue
web.sinks = out
web.sources.in.type = seq
web.sources.in.channels = queue
web.channels.queue.type = memory
web.sinks.out.type = hdfs
web.sinks.out.channel = queue
web.sinks.out.hdfs.path = hdfs://namenode.invalid/logs/%Y
`

func readConfigs(t *testing.T, contents ...string) *File {
	t.Helper()
	var paths []string
	for i, text := range contents {
		paths = append(paths, filepath.Join(t.TempDir(), fmt.Sprint(i, ".conf")))
		if err := os.WriteFile(paths[i], []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	f, err := Read(paths...)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func replaceInConfig(old, replacement string) string {
	return strings.Replace(validConfig, old, replacement, 1)
}

func TestCheckReportsFindings(t *testing.T) {
	for _, c := range []struct {
		text     string
		expected []string // the line, the severity and a message fragment of each finding
	}{
		{validConfig, nil},
		{"", []string{"0 error no agent"}},
		{validConfig + "web.sinks.out.hdfs.rollIntervall = 5", []string{"10 warning did you mean web.sinks.out.hdfs.rollInterval?"}},
		{validConfig + "web.sinks.out.rollInterval = 5", []string{"10 warning did you mean web.sinks.out.hdfs.rollInterval?"}},
		{validConfig + "web.sinks.out.hdfs.serializer = text", []string{"10 warning did you mean web.sinks.out.serializer?"}},
		{validConfig + "web.sinks.out.hdfs.codec = gzip", []string{"10 warning did you mean web.sinks.out.hdfs.codeC?"}},
		{validConfig + "web.channels.other.capacity = 5", []string{"10 warning other is not in web.channels; did you mean web.channels.queue.capacity?"}},
		{validConfig + "web.sink.out.hdfs.round = true", []string{"10 warning did you mean web.sinks.out.hdfs.round?"}},
		{validConfig + "wbe.sinks.out.hdfs.round = true", []string{"10 warning no agent wbe lists components; did you mean web?"}},
		{validConfig + "web.sinks.out.hdfs.round = yes", []string{"10 warning is treated as false"}},
		{validConfig + "web.sinks.out.hdfs.round =", []string{"10 warning is empty"}},
		{validConfig + "web.sinks.out.hdfs.rollSize = 5 # bytes", []string{"10 warning a comment needs a line", "10 error not an integer"}},
		{validConfig + "web.sinks.out.hdfs.rollSize = 5\nweb.sinks.out.hdfs.rollSize = 6", []string{"10 warning line 11 sets it again"}},
		{validConfig + `web.sinks.out.hdfs.filePrefix = \d\\d`, []string{`10 warning write \\d`}},
		{validConfig + `web.sinks.out.hdfs.filePrefix = c:\users`, []string{`10 error four hexadecimal digits`}},
		{validConfig + "web.sinks.out.hdfs.filePrefix = caf\xe9", []string{"10 error not in UTF-8"}},
		{validConfig + "# caf\xe9\nNow start the agent", []string{"11 warning a comment starts with #"}},
		{replaceInConfig("= in", "= in spare"), []string{"1 warning source spare is listed but has no settings"}},
		{replaceInConfig("= in", "= in,spare"), []string{"1 error not commas", "4 warning", "5 warning"}},
		{replaceInConfig("= in", `= "in"`), []string{"1 error remove the quotes", "4 warning", "5 warning"}},
		{replaceInConfig("= seq", "= sqe q"), []string{"4 error unknown type"}},
		{replaceInConfig("= seq", "= netcta"), []string{"4 error did you mean netcat?"}},
		{replaceInConfig("= seq", "= jms"), []string{"4 error bridge the queue to Kafka"}},
		{replaceInConfig("= seq", "= com.example.Source"), []string{"4 error cannot load; the types are TAILDIR, spooldir"}},
		{replaceInConfig("= seq", "= org.apache.flume.source.SequenceGeneratorSource"), nil},
		{replaceInConfig("= hdfs\n", "= weir\n"), []string{"7 error only the full weir"}},
		{replaceInConfig("in.channels", "in.channel"), []string{"5 error the agent needs web.sources.in.channels"}},
		{replaceInConfig("out.channel", "out.channels"), []string{"8 error the agent needs web.sinks.out.channel"}},
		{replaceInConfig("out.hdfs.path", "out.path"), []string{"9 error the agent needs web.sinks.out.hdfs.path"}},
		{replaceInConfig("out.channel = queue", "out.channel = q"), []string{"8 error which are queue"}},
		{replaceInConfig("in.channels = queue", "in.channels = queue gone"), []string{"5 warning ignores gone"}},
		{validConfig + "web.sources.in.interceptors = a\nweb.sources.in2.interceptors.a.type = host", []string{"11 error the agent needs web.sources.in.interceptors.a.type"}},
		{validConfig + "web.sources.in.interceptors = a", []string{"10 error interceptor a of source in has no type"}},
		{validConfig + "web.sources.in.interceptors.a.type = host", []string{"10 warning a is not in web.sources.in.interceptors"}},
		{validConfig + "web.sources.in.interceptors = a\nweb.sources.in.interceptors.a.type = x.y.Mine$Builder", []string{"11 error json_filter, json_header, pattern_header"}},
		{validConfig + "web.sources.in.interceptors = a\nweb.sources.in.interceptors.a.type = x.y.LogETLInterceptor$Builder", []string{"11 warning json_filter"}},
		{validConfig + "web.sources.in.selector.type = multiplexing\nweb.sources.in.selector.mapping.x = other", []string{"11 error names other"}},
		{validConfig + "web.sinkgroups = a b\nweb.sinkgroups.a.sinks = out\nweb.sinkgroups.b.sinks = out", []string{"12 error in the group a already"}},
		{validConfig + "web.sinkgroups = a\nweb.sinkgroups.a.sinks = out\nweb.sinkgroups.a.processor.type = failover\nweb.sinkgroups.a.processor.priority.k = 1", []string{"13 warning k is not in"}},
		{strings.Split(validConfig, "web.sinks.out")[0], []string{"3 warning no settings", "6 error has no sink"}},
		{validConfig + "web.sinks.out.hdfs.rollSize = ${env:NO_SUCH_VARIABLE}", []string{"10 warning is not checked"}},
		{validConfig + "web.sinks.out.hdfs.filePrefix = ${web.sinks.out.hdfs.filePrefix}", []string{"10 error circular reference"}},
		{validConfig + "web.sinks.out.hdfs.rollCount = -1\nweb.sinks.out.hdfs.rollInterval = -1", []string{"11 warning no timer"}},
		{validConfig + `web.sinks.out.hdfs.filePrefix = \t`, []string{"10 warning even if it is escaped"}},
		{validConfig + `web.sinks.out.hdfs.filePrefix = a\u0001`, []string{"10 warning even if it is escaped"}},
		{validConfig + `web.sinks.out.hdfs.filePrefix = a\ b\\t`, nil},
		{validConfig + "web.sinks.out.hdfs.filePrefix = ${SITE}", []string{"10 warning write ${env:SITE}"}},
		{validConfig + "web.sinks.out.hdfs.filePrefix = ${SITE:-shop}", []string{"10 warning always its default"}},
		{validConfig + "web.sources.in.interceptors = a\nweb.sources.in.interceptors.a.type = search_replace\n" +
			"web.sources.in.interceptors.a.searchPattern = (?<n>x)\nweb.sources.in.interceptors.a.replaceString = ${n}", nil},
		{validConfig + "web.sources.in.selector.header = x", []string{"10 warning selector.type is the default"}},
		{replaceInConfig("= seq", "= syslogudp") + "web.sources.in.port = 1\nweb.sources.in.bind = ::1", []string{"11 warning did you mean web.sources.in.host?"}},
		{validConfig + strings.ReplaceAll(replaceInConfig("= memory", "= disk"), "web.", "second."), []string{"15 error unknown type"}},
	} {
		findings := readConfigs(t, c.text).Check(Options{Types: ListTypes()})
		ok := len(findings) == len(c.expected)
		for i := 0; ok && i < len(findings); i++ {
			expected := strings.SplitN(c.expected[i]+" ", " ", 3)
			ok = fmt.Sprint(findings[i].Location.Line) == expected[0] && findings[i].IsWarning == (expected[1] == "warning") &&
				strings.Contains(findings[i].Message, strings.TrimSpace(expected[2]))
		}
		if !ok {
			t.Errorf("%s\ngot %q\nexpected %q", strings.TrimPrefix(c.text, validConfig), findings, c.expected)
		}
	}
}

func buildPlan(t *testing.T, system map[string]string, contents ...string) *Plan {
	t.Helper()
	plan, findings := readConfigs(t, contents...).BuildPlan("web", Options{Types: ListTypes(), SystemProperties: system, Starting: true})
	if plan == nil {
		t.Fatal(findings)
	}
	return plan
}

func TestReadAcceptsEncodingAndWhitespaceVariants(t *testing.T) {
	clean := validConfig + "web.sinks.out.hdfs.filePrefix = 日志\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"CRLF and a BOM":     "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"CR":                 strings.ReplaceAll(clean, "\n", "\r"),
		"UTF-16":             utf16,
		"no last newline":    strings.TrimSpace(clean),
		"padded":             "  " + strings.ReplaceAll(clean, "\n", " \t\n\n! comment \\\n\t"),
		"from a web page":    "\u3000# comment\n" + strings.ReplaceAll(strings.ReplaceAll(clean, " ", "\u00a0"), "\n", "\u00a0\n\u00a0\u00a0"),
		"colons":             strings.ReplaceAll(clean, " = ", ":"),
		"tabs":               strings.ReplaceAll(clean, " = ", "\t"),
		"continued, escaped": strings.ReplaceAll(strings.ReplaceAll(clean, "= ", "= \\\n    "), "日志", `\u65e5\u5fd7`),
	} {
		if got, expected := buildPlan(t, nil, text).values, buildPlan(t, nil, clean).values; !maps.Equal(got, expected) {
			t.Errorf("%s: got %q, expected %q", name, got, expected)
		}
	}
}

func TestPlanExpandsVariables(t *testing.T) {
	t.Setenv("SITE", "shop")
	t.Setenv("WHICH", "SITE")
	t.Setenv("ODD", "${env:SITE}")
	const filters = "web.configfilters = vars program\nweb.configfilters.vars.type = env\n" +
		"web.configfilters.program.type = external\nweb.configfilters.program.command = echo for\n"
	const key = "web.sinks.out.hdfs.filePrefix"
	system := map[string]string{"zone": "eu"}
	for written, expected := range map[string]string{
		"a-${env:SITE}-${sys:zone}":         "a-shop-eu",
		"${env:${env:WHICH}}":               "shop",
		"${env:UNSET:-${env:SITE}}":         "shop",
		"$${env:SITE}":                      "${env:SITE}",
		"${env:ODD}":                        "${env:SITE}",
		`\u3000a\u00a0`:                     "\u3000a\u00a0",
		"${SITE}%{host}":                    "${SITE}%{host}",
		"${web.sources}":                    "in",
		"${vars['SITE']} ${program[\"k\"]}": "shop for k",
	} {
		if got := buildPlan(t, system, validConfig+filters+key+"="+written).values[key]; got != expected {
			t.Errorf("%s is %q, expected %q", written, got, expected)
		}
	}
	system["propertiesImplementation"] = "org.apache.flume.node.EnvVarResolverProperties"
	if got := buildPlan(t, system, validConfig+key+"=${SITE}${UNSET}${UNSET:-x}${i:0:1}").values[key]; got != "shopx${i:0:1}" {
		t.Errorf("with the resolver of Flume 1.8: %q", got)
	}
	if plan, _ := readConfigs(t, validConfig+key+"=${env:UNSET}").BuildPlan("web", Options{Types: ListTypes(), Starting: true}); plan != nil {
		t.Error("an agent starts with a variable that is not set")
	}
}

func TestLaterFileOverrides(t *testing.T) {
	if got := buildPlan(t, nil, validConfig, "web.sinks.out.hdfs.path = /other").values["web.sinks.out.hdfs.path"]; got != "/other" {
		t.Error(got)
	}
}
