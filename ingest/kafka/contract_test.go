package kafka

import (
	"testing"

	"weir/ingest"
	"weir/ingest/contracttest"
)

func TestSinkContract(t *testing.T) {
	t.Parallel()
	contracttest.RunSinkTests(t, func(t *testing.T) contracttest.SinkFixture {
		f := newFakeFixture(t, 3)
		return contracttest.SinkFixture{
			Open:               func() ingest.Sink { return f.openSink() },
			GetDeliveredBodies: func() []string { return f.readValues(f.topic) },
		}
	})
}

func TestSourceContract(t *testing.T) {
	t.Parallel()
	contracttest.RunSourceTests(t, func(t *testing.T) contracttest.SourceFixture {
		f := newFakeFixture(t, 1)
		return contracttest.SourceFixture{
			Open:       func() ingest.Source { return f.openSource("kafka.consumer.auto.offset.reset=earliest") },
			Send:       func(bodies []string) error { return f.produceValues(0, bodies...) },
			Replayable: true,
		}
	})
}

func TestChannelContract(t *testing.T) {
	t.Parallel()
	contracttest.RunChannelTests(t, func(t *testing.T) func() ingest.Channel {
		f := newFakeFixture(t, 1)
		return func() ingest.Channel { return f.openChannel("parseAsFlumeEvent=true") }
	})
}
