//go:build stores

package e2e

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"
	"time"

	"weir/internal/testutil/clustertest"
)

type restartableServer interface {
	Kill()
	Restart()
}

// shipWithKills sends numbered lines to a store, kills the agent and the server
// during delivery, and returns the line count.
func shipWithKills(t *testing.T, store restartableServer, settings string, readStoredLines func() []string) (lineCount int) {
	const linesPerWrite = 3000
	fixture := newAgentFixture(t)
	file := fixture.writeConfig("agent.conf", `
		sources = r1
		channels = c1
		sinks = k1
		sources.r1.type = TAILDIR
		sources.r1.filegroups = f1
		sources.r1.filegroups.f1 = {{dir}}/access.log
		sources.r1.positionFile = {{dir}}/position.json
		sources.r1.channels = c1
		sinks.k1.channel = c1
		sinks.k1.batchSize = 100
	`+settings)
	appendLines := func() {
		appendFile(t, fixture.getPath("access.log"), formatRequestLines(lineCount+1, lineCount+linesPerWrite))
		lineCount += linesPerWrite
	}
	// With a small batchSize, a transaction is partially stored for most of its duration.
	appendAndWaitForProgress := func(agent *process) {
		appendLines()
		agent.waitUntil("some of the new lines", func() bool { return len(readStoredLines()) > lineCount-linesPerWrite })
	}
	agent := fixture.startAgent(file)
	for range 2 {
		appendAndWaitForProgress(agent)
		agent.killAndWait()
		agent = fixture.startAgent(file)
	}
	appendAndWaitForProgress(agent)
	store.Kill()
	appendLines()
	agent.waitForOutput("delivery failed")
	agent.killAndWait()
	agent = fixture.startAgent(file)
	agent.waitForOutput("delivery failed")
	store.Restart()
	appendLines()
	agent.waitUntil("the last line", func() bool { return len(readStoredLines()) >= lineCount })
	agent.stop()

	counts := pathCounts{}
	for _, line := range readStoredLines() {
		counts[strings.Fields(line)[6]]++
	}
	if lost, extra := counts.diffRequests(makeRange(1, lineCount)); len(lost)+len(extra) > 0 {
		t.Fatalf("%s\n%s", describeDifference(lost, extra), agent.getOutput())
	}
	return lineCount
}

func TestStoresContainEachLineOnceAfterKills(t *testing.T) {
	t.Run("HBase", func(t *testing.T) {
		t.Parallel()
		hbase := clustertest.StartHBase(t)
		table, counterValue := hbase.CreateTable(), ""
		lineCount := shipWithKills(t, hbase, fmt.Sprintf(`
			channels.c1.type = file
			channels.c1.checkpointDir = {{dir}}/checkpoint
			channels.c1.dataDirs = {{dir}}/channel
			sinks.k1.type = hbase2
			sinks.k1.table = %s
			sinks.k1.columnFamily = cf
			sinks.k1.zookeeperQuorum = %s
		`, table, hbase.Quorum), func() (bodies []string) {
			for _, row := range hbase.ScanRows(table) {
				if row.Key == "incRow" {
					counterValue = row.Columns["iCol"]
				} else {
					bodies = append(bodies, row.Columns["pCol"])
				}
			}
			return bodies
		})
		if expected := string(binary.BigEndian.AppendUint64(nil, uint64(lineCount))); counterValue != expected {
			t.Errorf("the counter is %x, expected %x", counterValue, expected)
		}
	})
	t.Run("OpenSearch", func(t *testing.T) {
		t.Parallel()
		search := clustertest.StartOpenSearch(t)
		index := search.GenerateIndexName()
		search.SendRequest("PUT", "/"+index+time.Now().UTC().Format("-2006-01-02"), "") // a search fails while its only index is starting
		shipWithKills(t, search, fmt.Sprintf(`
			channels.c1.type = memory
			sinks.k1.type = elasticsearch
			sinks.k1.hostNames = %s
			sinks.k1.indexName = %s
		`, search.Address, index), func() (bodies []string) {
			for _, d := range search.FetchDocuments(index) {
				bodies = append(bodies, d.Source["@message"].(string))
			}
			return bodies
		})
	})
}
