//go:build ignore

// capture_kafka COUNT ADDRESS_FILE RECORDS_FILE runs an in-process Kafka broker until it is
// killed. It writes the broker's address to ADDRESS_FILE, and the first COUNT records of the
// topic weir to RECORDS_FILE as JSON.
package main

import (
	"context"
	"encoding/json"
	"os"
	"strconv"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"weir/internal/testutil/must"
)

type capturedRecord struct {
	Key     string            `json:"key,omitempty"`
	Value   string            `json:"value"`
	Headers map[string]string `json:"headers"`
}

func main() {
	recordCount, addressPath, recordsPath := must.Get(strconv.Atoi(os.Args[1])), os.Args[2], os.Args[3]
	address := must.Get(kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "weir"))).ListenAddrs()[0]
	writeFile(addressPath, []byte(address))

	client := must.Get(kgo.NewClient(kgo.SeedBrokers(address), kgo.ConsumeTopics("weir")))
	var records []capturedRecord
	for len(records) < recordCount {
		for _, record := range client.PollFetches(context.Background()).Records() {
			headers := map[string]string{}
			for _, header := range record.Headers {
				headers[header.Key] = string(header.Value)
			}
			records = append(records, capturedRecord{Key: string(record.Key), Value: string(record.Value), Headers: headers})
		}
	}
	writeFile(recordsPath, append(must.Get(json.MarshalIndent(records, "", "  ")), '\n'))
	select {}
}

func writeFile(path string, content []byte) {
	err := os.WriteFile(path, content, 0o644)
	if err != nil {
		panic(err)
	}
}
