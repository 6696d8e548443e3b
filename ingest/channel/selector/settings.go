package selector

import (
	"strings"

	"weir/ingest"
)

// Settings are the Flume properties of a selector. Unlike other components, a selector is
// opened with the source's channels.
type Settings interface {
	// ListChannelReferences returns, for each key, the channel names in its value.
	ListChannelReferences() map[string][]string
	Open(channels map[string]ingest.Channel) (ingest.Selector, error)
}

// ReplicatingSettings are the properties of Flume's replicating selector.
type ReplicatingSettings ReplicatingConfig

// ListChannelReferences implements Settings.
func (s *ReplicatingSettings) ListChannelReferences() map[string][]string {
	return map[string][]string{"optional": s.OptionalChannels}
}

// Open implements Settings.
func (s *ReplicatingSettings) Open(channels map[string]ingest.Channel) (ingest.Selector, error) {
	return NewReplicating(ReplicatingConfig(*s), channels)
}

// MultiplexingSettings are the properties of Flume's multiplexing selector.
type MultiplexingSettings struct {
	MultiplexingConfig
	Mapping  ingest.Properties `key:"mapping." help:"for each value of the header, its channels"`
	Optional ingest.Properties `key:"optional." help:"for a value, additional channels for which events are dropped while they are full or failing"`
}

// ListChannelReferences implements Settings.
func (s *MultiplexingSettings) ListChannelReferences() map[string][]string {
	references := map[string][]string{"default": s.DefaultChannels}
	for prefix, namesByValue := range map[string]ingest.Properties{"mapping.": s.Mapping, "optional.": s.Optional} {
		for value, names := range namesByValue {
			references[prefix+value] = strings.Fields(names)
		}
	}
	return references
}

// Open implements Settings.
func (s *MultiplexingSettings) Open(channels map[string]ingest.Channel) (ingest.Selector, error) {
	config := s.MultiplexingConfig
	config.Routes = map[string]Route{}
	for _, namesByValue := range []ingest.Properties{s.Mapping, s.Optional} {
		for value := range namesByValue {
			config.Routes[value] = Route{RequiredChannels: strings.Fields(s.Mapping[value]), OptionalChannels: strings.Fields(s.Optional[value])}
		}
	}
	return NewMultiplexing(config, channels)
}

// LoadBalancingSettings are the properties of Flume's load_balancing selector.
type LoadBalancingSettings struct {
	Policy string `key:"policy" default:"round_robin" oneof:"round_robin random" help:"how the next channel is chosen; a batch is split into one chunk for each channel"`
}

// ListChannelReferences implements Settings.
func (*LoadBalancingSettings) ListChannelReferences() map[string][]string { return nil }

// Open implements Settings.
func (s *LoadBalancingSettings) Open(channels map[string]ingest.Channel) (ingest.Selector, error) {
	return NewLoadBalancing(LoadBalancingConfig{Random: s.Policy == "random"}, channels)
}
