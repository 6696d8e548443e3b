// Package selector implements the components that route a source's events to its channels.
// Each constructor takes the source's channels by name.
package selector

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"weir/ingest"
)

// selectorFunc adapts a function to ingest.Selector.
type selectorFunc func(b *ingest.Batch) (routed []ingest.RoutedBatch, unroutedCount int)

func (f selectorFunc) Select(b *ingest.Batch) ([]ingest.RoutedBatch, int) { return f(b) }

// checkChannelNames fails if one of names is not a key of channels.
func checkChannelNames(channels map[string]ingest.Channel, names []string) error {
	for _, name := range names {
		if _, exists := channels[name]; !exists {
			return fmt.Errorf("%q is not one of the source's channels", name)
		}
	}
	return nil
}

// ReplicatingConfig configures NewReplicating.
type ReplicatingConfig struct {
	OptionalChannels []string `key:"optional" help:"channels for which events are dropped while they are full or failing"`
}

// NewReplicating returns a selector that routes every event to every channel.
func NewReplicating(config ReplicatingConfig, channels map[string]ingest.Channel) (ingest.Selector, error) {
	if err := checkChannelNames(channels, config.OptionalChannels); err != nil {
		return nil, err
	}
	return selectorFunc(func(b *ingest.Batch) (routed []ingest.RoutedBatch, unroutedCount int) {
		for name, channel := range channels {
			routed = append(routed, ingest.RoutedBatch{Channel: channel, Batch: b.View(), Optional: slices.Contains(config.OptionalChannels, name)})
		}
		return routed, 0
	}), nil
}

// MultiplexingConfig configures NewMultiplexing.
type MultiplexingConfig struct {
	// Routes maps a value of Header to its channels.
	Routes map[string]Route

	Header          string   `key:"header" default:"flume.selector.header" help:"the header to route by"`
	DefaultChannels []string `key:"default" help:"the channels for any unmapped value; if unset, such events are dropped, counted and logged"`
}

// Route lists the channels for one header value.
type Route struct {
	// RequiredChannels defaults to MultiplexingConfig.DefaultChannels.
	RequiredChannels []string
	// OptionalChannels do not receive events while they are full or failing.
	OptionalChannels []string
}

// NewMultiplexing returns a selector that routes each event by the value of a header.
func NewMultiplexing(config MultiplexingConfig, channels map[string]ingest.Channel) (ingest.Selector, error) {
	if config.Header == "" {
		return nil, errors.New("the header name is not set")
	}
	if err := checkChannelNames(channels, config.DefaultChannels); err != nil {
		return nil, err
	}
	m := &multiplexer{channels: channels, header: config.Header, routes: map[string]Route{}, defaultRoute: Route{RequiredChannels: config.DefaultChannels}}
	for value, route := range config.Routes {
		if err := checkChannelNames(channels, slices.Concat(route.RequiredChannels, route.OptionalChannels)); err != nil {
			return nil, fmt.Errorf("route for %q: %w", value, err)
		}
		if len(route.RequiredChannels) == 0 {
			route.RequiredChannels = config.DefaultChannels
		}
		m.hasOptionalChannels = m.hasOptionalChannels || len(route.OptionalChannels) > 0
		isRequired := func(name string) bool { return slices.Contains(route.RequiredChannels, name) }
		route.OptionalChannels = slices.DeleteFunc(slices.Clone(route.OptionalChannels), isRequired)
		m.routes[value] = route
	}
	return m, nil
}

type multiplexer struct {
	channels            map[string]ingest.Channel
	header              string
	routes              map[string]Route
	defaultRoute        Route
	hasOptionalChannels bool
}

func (m *multiplexer) Select(b *ingest.Batch) (routed []ingest.RoutedBatch, unroutedCount int) {
	for name, channel := range m.channels {
		required := b.NewBranch(name, func(e *ingest.Event) bool { return slices.Contains(m.getRoute(b, e).RequiredChannels, name) })
		routed = append(routed, ingest.RoutedBatch{Channel: channel, Batch: required})
		if m.hasOptionalChannels {
			optional := b.NewBranch(name+"?", func(e *ingest.Event) bool { return slices.Contains(m.getRoute(b, e).OptionalChannels, name) })
			routed = append(routed, ingest.RoutedBatch{Channel: channel, Batch: optional, Optional: true})
		}
	}
	for i := range b.Events {
		if route := m.getRoute(b, &b.Events[i]); len(route.RequiredChannels)+len(route.OptionalChannels) == 0 {
			unroutedCount++
		}
	}
	return routed, unroutedCount
}

func (m *multiplexer) getRoute(b *ingest.Batch, e *ingest.Event) Route {
	value, _ := b.GetHeader(e, m.header)
	if route, isMapped := m.routes[value]; isMapped {
		return route
	}
	return m.defaultRoute
}

// LoadBalancingConfig configures NewLoadBalancing.
type LoadBalancingConfig struct {
	// Random selects each channel at random instead of round-robin.
	Random bool
}

// NewLoadBalancing returns a selector that splits each batch into as many chunks as there
// are channels, and routes each chunk to one channel.
func NewLoadBalancing(config LoadBalancingConfig, channels map[string]ingest.Channel) (ingest.Selector, error) {
	if len(channels) == 0 {
		return nil, errors.New("the source has no channels")
	}
	names := slices.Sorted(maps.Keys(channels))
	var chunkCount atomic.Uint64
	return selectorFunc(func(b *ingest.Batch) (routed []ingest.RoutedBatch, unroutedCount int) {
		for chunk := range b.SplitIntoChunks((b.Len() + len(names) - 1) / len(names)) {
			index := chunkCount.Add(1) - 1
			if config.Random {
				index = rand.Uint64()
			}
			routed = append(routed, ingest.RoutedBatch{Channel: channels[names[index%uint64(len(names))]], Batch: chunk})
		}
		return routed, 0
	}), nil
}
