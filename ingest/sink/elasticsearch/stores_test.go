//go:build stores

package elasticsearch

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"weir/ingest"
	"weir/ingest/contracttest"
	"weir/internal/testutil/clustertest"
	"weir/internal/testutil/must"
)

func TestSinkSatisfiesContractOnOpenSearch(t *testing.T) {
	server := clustertest.StartOpenSearch(t)
	contracttest.RunSinkTests(t, func(t *testing.T) contracttest.SinkFixture {
		index, env := server.GenerateIndexName(), contracttest.NewEnv(t)
		return contracttest.SinkFixture{
			Open: func() ingest.Sink { return openSink(t, env, server.Address, "batchSize=100 indexName="+index) },
			GetDeliveredBodies: func() (bodies []string) {
				for _, d := range server.FetchDocuments(index) {
					bodies = append(bodies, d.Source["@message"].(string))
				}
				return bodies
			},
			Deduplicates: true,
		}
	})
}

func TestOpenSearchAcceptsSpecialCharacters(t *testing.T) {
	server := clustertest.StartOpenSearch(t)
	for _, serializer := range serializers {
		index := server.GenerateIndexName()
		must.Succeed(t, runTransaction(t, openSink(t, contracttest.NewEnv(t), server.Address, "indexName="+index+" serializer="+serializer), newSpecialCharacterBatch()))
		var got []map[string]any
		for _, d := range server.FetchDocuments(index) {
			got = append(got, d.Source)
		}
		if diff := cmp.Diff(buildExpectedDocuments(serializer), got); diff != "" {
			t.Error(diff)
		}
	}
	for _, c := range indexCases[2:7] {
		b, env := contracttest.NewTextBatch(0, 1), contracttest.NewEnv(t)
		b.Headers["h"] = c.header
		if err := runTransaction(t, openSink(t, env, server.Address, c.pairs), b); err != nil || readDeadLetters(env) != "" {
			t.Errorf("the index %s: %v %s", c.expected, err, readDeadLetters(env))
		}
	}
}

func TestOpenSearchDataStreamDeduplicatesEvents(t *testing.T) {
	server := clustertest.StartOpenSearch(t)
	name := server.GenerateIndexName()
	server.SendRequest("PUT", "/_index_template/"+name, `{"index_patterns":["`+name+`"],"data_stream":{}}`)
	s, b := openSink(t, contracttest.NewEnv(t), server.Address, "indexName="+name+simpleBuilderProperty), contracttest.NewTextBatch(0, 10)
	b.Headers = nil
	must.Succeed(t, runTransaction(t, s, b))
	must.Succeed(t, runTransaction(t, s, b))
	if got := server.FetchDocuments(name); len(got) != 10 || !strings.HasPrefix(got[0].Index, ".ds-") {
		t.Errorf("the server stored %.300v", got)
	}
}

func TestOpenSearchErrorsAreRetriedOrRejected(t *testing.T) {
	server := clustertest.StartOpenSearch(t)
	index, env := server.GenerateIndexName(), contracttest.NewEnv(t)
	server.SendRequest("PUT", "/_ingest/pipeline/"+index, `{"processors":[{"fail":{"if":"ctx['@fields'].n == '5'","message":"unwanted"}}]}`)
	server.SendRequest("PUT", "/"+index, `{"mappings":{"properties":{"@fields.n":{"type":"long"}}}}`)
	newSettingStep := func(name, value string) func() {
		return func() { server.SendRequest("PUT", "/"+index+"/_settings", fmt.Sprintf(`{"index.%s":%q}`, name, value)) }
	}
	newPostStep := func(path string) func() { return func() { server.SendRequest("POST", "/"+index+path, "") } }
	s := openSink(t, env, server.Address, "indexName="+index+simpleBuilderProperty)
	for expected, steps := range map[string][2]func(){
		"index_closed_exception": {newPostStep("/_close"), newPostStep("/_open")},
		"FORBIDDEN/8":            {newSettingStep("blocks.write", "true"), newSettingStep("blocks.write", "false")},
		"FORBIDDEN/5":            {newSettingStep("blocks.read_only", "true"), newSettingStep("blocks.read_only", "false")},
		"pipeline with id":       {newSettingStep("default_pipeline", "absent"), newSettingStep("default_pipeline", "_none")},
	} {
		steps[0]()
		must.FailWith(t, runTransaction(t, s, contracttest.NewEventBatch(0, 10)), expected)
		steps[1]()
	}
	newSettingStep("default_pipeline", index)()
	b := contracttest.NewEventBatch(0, 10)
	b.Events[3].SetHeader("n", "three")
	b.Events[8].Body = []byte(strings.Repeat("long ", 700_000))
	must.Succeed(t, runTransaction(t, s, b))
	for _, expected := range []string{"mapper_parsing_exception", "unwanted", "413"} {
		if text := readDeadLetters(env); !strings.Contains(text, expected) || strings.Count(text, "\n") != 3 {
			t.Errorf("no %s in the rejects: %.1000s", expected, text)
		}
	}
	if got := len(server.FetchDocuments(index)); got != 7 {
		t.Errorf("the server stored %d documents", got)
	}
}
