package logformat

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

var (
	inferredFormatCount = flag.Int("inferred-formats", 400, "the number of random formats to infer")
	inferenceSeed       = flag.Uint64("inference-seed", 1, "the seed of the random formats")
)

// generateTraffic returns requestCount requests to a site, whose values are related as in a real log.
func generateTraffic(r *rand.Rand, requestCount int) (requests []request) {
	requestTime := generateTime(r)
	for range requestCount {
		requestTime = requestTime.Add(time.Duration(r.IntN(3000)) * time.Millisecond)
		q := generateRequest(r, requestTime)
		v := q.values
		size := 150 + r.IntN(1<<(8+r.IntN(11)))
		if v["status"] == "304" || v["request_method"] == "HEAD" {
			size = 0
		}
		v["body_bytes_sent"], v["request_length"] = strconv.Itoa(size), strconv.Itoa(300+r.IntN(700))
		if r.IntN(6) == 0 {
			v["http_user_agent"] = chooseRandom(r, "curl/8.5.0", "python-requests/2.32.3", "Go-http-client/1.1", "Mozilla/5.0 (Windows NT 10.0; Trident/7.0; rv:11.0) like Gecko")
		}
		if q.upstreamMillis >= 0 {
			v["upstream_cache_status"] = chooseRandom(r, "MISS", "EXPIRED", "BYPASS")
		}
		v["ssl_protocol"] = "TLSv1.3"
		requests = append(requests, q)
	}
	return requests
}

// generateTemplate returns a template with a random subset of the usual variables, in random order,
// with a random separator and random quoting.
func generateTemplate(r *rand.Rand) (template string, names []string) {
	names = generateVariableNames(r)
	for name := range strings.FieldsSeq("upstream_cache_status ssl_protocol server_port remote_port") {
		if r.IntN(4) == 0 {
			names = slices.Insert(names, r.IntN(len(names)+1), name)
		}
	}
	separator := chooseRandom(r, " ", " ", " ", "\t", "|", " | ", ",", ";", " - ")
	quoting := chooseRandom(r, "none", "text", "text", "all", "random", "brackets")
	var fragments []string
	for _, name := range names {
		isText := strings.HasPrefix(name, "http_") || name == "request" || name == "request_uri"
		switch {
		case quoting == "all", quoting == "text" && isText, quoting == "random" && r.IntN(2) == 0:
			fragments = append(fragments, `"$`+name+`"`)
		case quoting == "brackets", quoting != "none" && name == "time_local":
			fragments = append(fragments, "[$"+name+"]")
		default:
			fragments = append(fragments, "$"+name)
		}
	}
	return strings.Join(fragments, separator), names
}

func renderLines(requests []request, template string) (lines []string) {
	for _, q := range requests {
		lines = append(lines, q.render(template, "default"))
	}
	return lines
}

// inferRandomFormats infers random formats from lineCount lines each. It returns the number that are read
// correctly, and a description of each that is misread without an ambiguity.
func inferRandomFormats(t *testing.T, lineCount int) (correctCount int, silentErrors []string) {
	t.Helper()
	r := rand.New(rand.NewPCG(*inferenceSeed, 11))
	for range *inferredFormatCount {
		template, names := generateTemplate(r)
		requests := generateTraffic(r, lineCount)
		lines, log := renderLines(requests, template), new(Log)
		hits := parseInBatches(log, lines, len(lines))
		difference := ""
		for i, q := range slices.Backward(requests) {
			// The specified format rejects a line that has several matches, and so may inference.
			if expected := q.buildExpectedHit(names); hits[i] != expected && hits[i].Time != ErrAmbiguous.Error() {
				difference = fmt.Sprintf("%q\nline %d: %q\n     got %+v\nexpected %+v", template, i+1, lines[i], hits[i], expected)
			}
		}
		descriptions := log.DescribeFormats()
		switch {
		case difference == "":
			correctCount++
		case slices.ContainsFunc(descriptions, func(d FormatDescription) bool { return len(d.Ambiguities) > 0 }):
			t.Logf("named: %q\n%+v", template, descriptions)
		default:
			silentErrors = append(silentErrors, fmt.Sprintf("%s\n%+v", difference, descriptions))
		}
	}
	t.Logf("of %d formats, %d are read correctly and %d are misread without a warning", *inferredFormatCount, correctCount, len(silentErrors))
	return correctCount, silentErrors
}

func TestInferenceFromFiveLinesNamesAmbiguity(t *testing.T) {
	if _, silentErrors := inferRandomFormats(t, 5); len(silentErrors)*100 > *inferredFormatCount {
		t.Errorf("no ambiguity is named for more than 1%% of the formats:\n%s", strings.Join(silentErrors, "\n"))
	}
}

func TestInferenceReadsRandomFormatsOrNamesAmbiguity(t *testing.T) {
	correctCount, silentErrors := inferRandomFormats(t, 60)
	for _, description := range silentErrors {
		t.Errorf("no ambiguity is named: %s", description)
	}
	if correctCount*100 < *inferredFormatCount*95 {
		t.Errorf("only %d of %d formats are read correctly", correctCount, *inferredFormatCount)
	}
}
