package elasticsearch

import (
	"errors"
	"strings"
	"testing"

	"weir/internal/testutil/must"
)

func TestSettingsRejectInvalidValues(t *testing.T) {
	for pairs, expected := range map[string]string{
		"hostNames=a:9200,b:9300":                            "usually b:9200",
		"hostNames=http://[::1]:9300 client=rest":            "usually [::1]:9200",
		"hostNames=a":                                        "usually a:9200",
		"hostNames=,":                                        "no host",
		"hostNames=ftp://a":                                  "neither",
		"hostNames=https://a?key=secret":                     "no query",
		"hostNames=https://ann:secret@a":                     "username and password",
		"hostNames=a:1 truststore=ca.pem":                    "write https://a:1",
		"hostNames=a:1 password=secret":                      "username",
		"hostNames=a:1 username=ann apiKey=secret":           "either",
		"hostNames=a:1 serializer=com.example.Mine":          "cannot load",
		"hostNames=a:1 indexNameBuilder=com.example.Mine":    "cannot load",
		"hostNames=a:1 indexNameBuilder.dateFormat=yyyy-'w'": "weir supports",
	} {
		err := parseProperties(pairs).Decode(&Settings{})
		must.FailWith(t, err, expected)
		if err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("%v shows a secret", err)
		}
	}
}

func TestSettingsWarnAboutTTLAndPlaintextCredentials(t *testing.T) {
	var s Settings
	must.Succeed(t, parseProperties("hostNames=a,https://b,127.0.0.1:9200 client=rest apiKey=k ttl=5d").Decode(&s))
	must.FailWith(t, errors.Join(s.Warnings()...), "lifecycle policy that deletes them\nhostNames: the credentials go to a unencrypted")
	if len(s.Warnings()) != 2 {
		t.Error(s.Warnings())
	}
}

const simpleBuilderProperty = " indexNameBuilder=org.apache.flume.sink.elasticsearch.SimpleIndexNameBuilder"

var indexCases = []struct{ pairs, header, expected string }{
	{"indexName=Web-%{h}", "Shop.例", "web-shop.例-2023-11-14"},
	{"indexNameBuilder.dateFormat=yyyy.MM.dd indexNameBuilder.timeZone=Asia/Shanghai", "", "flume-2023.11.15"},
	{"indexName=%{h}", "", "x-2023-11-14"},
	{"indexName=%{h}", strings.Repeat("例", 100), strings.Repeat("例", 81) + "-2023-11-14"},
	{"indexName=%{h}" + simpleBuilderProperty, "a,b*/c:d \"\\\n\xff#?|", "a_b__c_d________"},
	{"indexName=%{h}" + simpleBuilderProperty, "<logs-{now/d}>", "x_logs-{now_d}_"},
	{"indexName=%{h}" + simpleBuilderProperty, ".security", "x.security"},
	{"indexName=%{h}" + simpleBuilderProperty, "_all", "x_all"},
	{"indexName=.%{h}" + simpleBuilderProperty, ".", "x"},
	{"indexName=.own" + simpleBuilderProperty, "", ".own"},
}

func TestIndexNamerSanitizesNames(t *testing.T) {
	for _, c := range indexCases {
		var s Settings
		must.Succeed(t, parseProperties("hostNames=a:1 "+c.pairs).Decode(&s))
		namer := must.Get(newIndexNamer(s.Config))
		namer.buildName(0, func(string) string { return "earlier" })
		if got := string(namer.buildName(1700000000000, func(string) string { return c.header })); got != c.expected {
			t.Errorf("%s with %q: got %q, expected %q", c.pairs, c.header, got, c.expected)
		}
	}
}
