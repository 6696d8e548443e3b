package logformat

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A formatStyle defines how a log_format quotes and separates its variables.
type formatStyle struct {
	join func(names []string) string
	// isDelimited is set if an escaped value cannot contain its terminator.
	isDelimited bool
}

func newJoiner(prefix, separator, suffix string) func([]string) string {
	return func(names []string) string {
		return prefix + "${" + strings.Join(names, "}"+separator+"${") + "}" + suffix
	}
}

func buildJSONTemplate(names []string) string {
	var members []string
	for _, name := range names {
		if slices.Contains([]string{"status", "body_bytes_sent", "upstream_response_time", "upstream_status", "msec"}, name) {
			members = append(members, `"`+name+`":$`+name)
		} else {
			members = append(members, `"`+name+`":"$`+name+`"`)
		}
	}
	return `{"nginx":{` + strings.Join(members, ", ") + `}}`
}

var formatStyles = []formatStyle{
	{newJoiner(`"`, `" "`, `"`), true},
	{newJoiner(`"`, `","`, `"`), true},
	{newJoiner("", "\t", ""), true},
	{buildJSONTemplate, true},
	{newJoiner("", "|", ""), false},
	{newJoiner("", " | ", ""), false},
	{newJoiner("[", "] [", "]"), false},
	{newJoiner("", " ", ""), false},
}

// generateVariableNames returns a random set of variable names in random order.
func generateVariableNames(r *rand.Rand) []string {
	names := []string{"status", "remote_addr", chooseRandom(r, "time_local", "time_iso8601", "msec", "date_gmt")}
	names = append(names, chooseRandom(r, []string{"request"}, []string{"request_method", "request_uri", "server_protocol"})...)
	for name := range strings.FieldsSeq("host remote_user body_bytes_sent http_referer http_user_agent http_x_forwarded_for " +
		"request_time upstream_response_time upstream_addr upstream_status request_length scheme req_id") {
		if r.IntN(3) > 0 {
			names = append(names, name)
		}
	}
	r.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
	return names
}

func generateTime(r *rand.Rand) time.Time {
	return time.UnixMilli(1e12 + r.Int64N(2e12)).In(time.FixedZone("", (r.IntN(105)-48)*15*60))
}

// generateAdversarialText returns random text built from the separators and field values
// of log formats, without any byte of excludedBytes.
func generateAdversarialText(r *rand.Rand, excludedBytes string) string {
	text := "x"
	for range r.IntN(12) {
		fragment := chooseRandom(r, `"`, `" "`, `","`, `\`, `\x22`, "\t", " ", "|", " | ", "] [", " - ", ", ", "中", "\xff", "\x01", "500", " 404 ",
			"6.6.6.6", "1000000000.000", "01/Jan/2000:00:00:00 +0000", "2000-01-01T00:00:00+00:00", `", "status":500, "a":"`, "GET / HTTP/1.1")
		if !strings.ContainsAny(fragment, excludedBytes) {
			text += fragment
		}
	}
	return text + "y"
}

// injectAdversarialValues sets the client-controlled variables of q to adversarial text.
func (q request) injectAdversarialValues(r *rand.Rand) {
	q.setTarget("/" + generateAdversarialText(r, " \t\x01"))
	q.values["remote_user"] = generateAdversarialText(r, ":")
	for _, name := range []string{"http_referer", "http_user_agent", "http_x_forwarded_for"} {
		q.values[name] = generateAdversarialText(r, "")
	}
}

// buildExpectedHit returns the hit that a format with the variables in names yields for q.
func (q request) buildExpectedHit(names []string) hit {
	hasVariable := func(name string) bool { return slices.Contains(names, name) }
	getValue := func(name string) string {
		if hasVariable(name) {
			return q.values[name]
		}
		return ""
	}
	rec := Record{
		Time: q.time.Unix() * 1000, HasMethod: true, HasAgent: hasVariable("http_user_agent"), RequestMillis: -1, UpstreamMillis: -1,
		Host: []byte(getValue("host")), Peer: []byte(getValue("remote_addr")), Forwarded: []byte(getValue("http_x_forwarded_for")),
		Method: []byte(q.values["request_method"]), Target: []byte(q.values["request_uri"]), Protocol: []byte(q.values["server_protocol"]),
		Referrer: []byte(getValue("http_referer")), Agent: []byte(getValue("http_user_agent")),
	}
	if hasVariable("msec") {
		rec.Time = q.time.UnixMilli()
	} else if !hasVariable("date_gmt") {
		_, offset := q.time.Zone()
		rec.Offset, rec.HasOffset = int32(offset), true
	}
	rec.Status, _ = strconv.Atoi(getValue("status"))
	rec.Bytes, _ = strconv.ParseInt(getValue("body_bytes_sent"), 10, 64)
	if duration, err := time.ParseDuration(getValue("request_time") + "s"); err == nil {
		rec.RequestMillis = int32(duration.Milliseconds())
	}
	if hasVariable("upstream_response_time") {
		rec.UpstreamMillis = q.upstreamMillis
	}
	return convertToHit(&rec)
}

const randomFormatCount = 3000

func TestParseRoundTripsRandomFormats(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	// Spaces between unquoted free-text values can make even a legitimate line ambiguous.
	ambiguous := 0
	var rec Record
	for range randomFormatCount {
		names, style, escape := generateVariableNames(r), chooseRandom(r, formatStyles...), chooseRandom(r, "default", "json", "none")
		template := style.join(names)
		parsers := []*Parser{NewParser(mustCompile(t, template, escape))}
		// Between spaces, the empty values of escape=json look like padding.
		if escape == "default" || escape == "json" && style.isDelimited {
			parsers = append(parsers, NewParser(mustCompile(t, template, "")))
		}
		if escape != "none" && template[0] == '{' && !slices.Contains(names, "date_gmt") {
			parsers = append(parsers, NewParser())
		}
		for range 5 {
			q := generateRequest(r, generateTime(r))
			if style.isDelimited && escape != "none" && r.IntN(2) == 0 {
				q.injectAdversarialValues(r)
			}
			line := q.render(template, escape)
			for i, p := range parsers {
				err := p.Parse([]byte(line), &rec)
				if errors.Is(err, ErrAmbiguous) && strings.Contains(template, "} $") {
					ambiguous++
				} else if err != nil || convertToHit(&rec) != q.buildExpectedHit(names) {
					t.Errorf("parser %d, escape=%s %q\n%q\n     got %+v, %v\nexpected %+v", i, escape, template, line, convertToHit(&rec), err, q.buildExpectedHit(names))
				}
			}
		}
	}
	if ambiguous > randomFormatCount/500 {
		t.Errorf("%d legitimate lines were ambiguous", ambiguous)
	}
}

// If values can contain the separator, adversarial text may alter the client-controlled
// fields or cause a rejection, but must not alter the time, status or peer.
func TestParsePreventsRandomForgeries(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	var rec Record
	for range randomFormatCount {
		names, style, escape := generateVariableNames(r), chooseRandom(r, formatStyles...), chooseRandom(r, "default", "json", "none")
		template := style.join(names)
		p := NewParser(mustCompile(t, template, escape))
		for range 5 {
			q := generateRequest(r, generateTime(r))
			forged := generateRequest(r, generateTime(r))
			q.injectAdversarialValues(r)
			// The most effective forgery is a sequence of the format's own fields.
			imitation := forged.render(template, "none")
			imitation = "x" + imitation[r.IntN(len(imitation)/4):len(imitation)-r.IntN(len(imitation)/4)] + "y"
			q.values[chooseRandom(r, "http_referer", "http_user_agent", "http_x_forwarded_for")] = imitation
			line, expected := q.render(template, escape), q.buildExpectedHit(names)
			err := p.Parse([]byte(line), &rec)
			if got := convertToHit(&rec); !errors.Is(err, ErrAmbiguous) && (err != nil || got.Time != expected.Time || got.Status != expected.Status || got.Peer != expected.Peer) {
				t.Errorf("escape=%s %q\n%q\n     got %+v, %v\nexpected %+v", escape, template, line, got, err, expected)
			}
		}
	}
}

func TestParseIsIndependentOfLineOrder(t *testing.T) {
	var lines [][]byte
	for _, s := range generateSampleLogs(t, 20) {
		// Only its values tell a leading forwarded list from a leading host.
		if !strings.HasSuffix(s.name, "/forwarded-first") {
			lines = append(lines, s.lines...)
		}
	}
	rand.New(rand.NewPCG(7, 8)).Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	reusedParser := newTestParser()
	for _, line := range lines {
		assertMatchesNewParser(t, reusedParser, line)
	}
}

// assertMatchesNewParser checks that reusedParser, which has parsed other lines, gives
// the same result for line as a new parser.
func assertMatchesNewParser(t *testing.T, reusedParser *Parser, line []byte) {
	t.Helper()
	var got, expected Record
	err, expectedErr := reusedParser.Parse(line, &got), newTestParser(reusedParser.formats...).Parse(line, &expected)
	if !errors.Is(err, expectedErr) || err == nil && convertToHit(&got) != convertToHit(&expected) {
		t.Fatalf("%q\n     got %+v, %v\nexpected %+v, %v", line, convertToHit(&got), err, convertToHit(&expected), expectedErr)
	}
}
