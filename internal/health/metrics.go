package health

import (
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

// NewMetricsHandler serves the result of getStatus as Prometheus metrics.
func NewMetricsHandler(getStatus func() Status) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector(getStatus), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

type collector func() Status

// Describe implements prometheus.Collector. It describes nothing, because the set of
// metrics depends on the components.
func (collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements prometheus.Collector.
func (c collector) Collect(out chan<- prometheus.Metric) {
	var labels prometheus.Labels
	newEmitter := func(kind prometheus.ValueType) func(name, help string, value int64) {
		return func(name, help string, value int64) {
			desc := prometheus.NewDesc("weir_"+name, help, nil, labels)
			metric, err := prometheus.NewConstMetric(desc, kind, float64(value))
			if err != nil {
				metric = prometheus.NewInvalidMetric(desc, err)
			}
			out <- metric
		}
	}
	emitCounter, emitGauge := newEmitter(prometheus.CounterValue), newEmitter(prometheus.GaugeValue)
	emitTimestamp := func(name, help string, timestamp time.Time) {
		if !timestamp.IsZero() {
			emitGauge(name+"_timestamp_seconds", help, timestamp.Unix())
		}
	}

	status := c()
	emitCounter("lines_counted_total", "Lines stored as hits.", status.Counted)
	emitCounter("lines_excluded_total", "Lines excluded by a rule.", status.Excluded)
	emitCounter("lines_rejected_total", "Lines that could not be parsed as hits.", status.Rejected)
	emitTimestamp("newest_hit", "The time of the latest stored request.", status.NewestHit)
	for _, component := range status.Components {
		labels = prometheus.Labels{component.Kind: component.Name}
		switch component.Kind {
		case Source:
			emitCounter("lines_in_total", "Lines read since weir started.", component.Lines)
			emitCounter("lines_dropped_total", "Events that a selector routed to no channel.", component.Dropped)
			emitGauge("source_lag_bytes", "Bytes of the files that are not yet read.", component.Bytes)
		case Channel:
			emitGauge("channel_bytes", "Bytes queued for the sink.", component.Bytes)
			emitGauge("channel_capacity_bytes", "Maximum number of bytes that the channel can queue.", component.Capacity)
		case Sink:
			emitCounter("lines_out_total", "Lines delivered since weir started.", component.Lines)
			emitCounter("lines_refused_total", "Events that the server rejected permanently, which are in the sink's reject file.", component.Rejected)
			emitTimestamp("last_delivery", "When the sink last committed.", component.LastActivity)
		case Rotation:
			labels = prometheus.Labels{"log": component.Name}
			emitTimestamp("last_rotation", "When the newest file in the spool was rotated.", component.LastActivity)
		case Disk:
			emitGauge("disk_free_bytes", "Free space on the file system of a directory.", component.Capacity-component.Bytes)
		}
		labels = prometheus.Labels{"kind": component.Kind, "name": component.Name}
		var unhealthy int64
		if component.ErrorMessage != "" {
			unhealthy = 1
		}
		emitGauge("stuck", "1 if the component is unhealthy; /healthz gives the error.", unhealthy)
	}
}
