package hdfs

import (
	"time"

	"weir/ingest"
	"weir/ingest/codec/escape"
)

// router computes the output path of each event. It expands the template again only
// when the event time leaves the cached interval or a header value changes.
type router struct {
	template       *escape.Template
	usesEventTime  bool
	useSystemClock bool
	newTimeParser  func(b *ingest.Batch) func(body []byte) (int64, bool)

	batch         *ingest.Batch
	event         ingest.Event
	batchMillis   int64
	parseBodyTime func(body []byte) (int64, bool)

	// path is valid for times in [startMillis, endMillis) and for headerValues.
	path                   []byte
	startMillis, endMillis int64
	headerValues           []string // parallel to template.Headers()
	mustCompareHeaders     bool     // headerValues may differ from the batch's shared headers
}

func newRouter(config *Config) *router {
	template := config.Template.compiled
	startMillis, endMillis := template.GetStableInterval(0)
	hasTimeEscapes := startMillis > -1<<62 || endMillis < 1<<62
	return &router{
		template:       template,
		usesEventTime:  hasTimeEscapes && !config.UseSystemClock,
		useSystemClock: config.UseSystemClock,
		newTimeParser:  config.NewTimeParser,
		headerValues:   make([]string, len(template.Headers())),
	}
}

// startBatch prepares for the events of b, and invalidates the cached path.
func (r *router) startBatch(b *ingest.Batch) {
	r.batch, r.parseBodyTime = b, nil
	r.startMillis, r.endMillis, r.mustCompareHeaders = 0, 0, true
	if r.useSystemClock {
		r.batchMillis = time.Now().UnixMilli()
	} else {
		r.batchMillis = escape.GetEventTime(b, new(ingest.Event))
	}
	if r.usesEventTime && r.newTimeParser != nil {
		r.parseBodyTime = r.newTimeParser(b)
	}
}

// routeEvent returns the directory and file prefix of e, relative to the template's
// Dir. changed is false if they are the same as for the previous event. path is valid
// until the next call.
func (r *router) routeEvent(e ingest.Event) (path []byte, changed bool) {
	r.event = e
	millis := r.getEventMillis()
	intervalChanged := millis < r.startMillis || millis >= r.endMillis
	if intervalChanged {
		r.startMillis, r.endMillis = r.template.GetStableInterval(millis)
	}
	headersChanged := r.updateHeaderValues()
	if !headersChanged && !intervalChanged {
		return nil, false
	}
	r.path = r.template.Append(r.path[:0], millis, r.getHeader)
	return r.path[len(r.template.Dir()):], true
}

func (r *router) getEventMillis() int64 {
	if r.parseBodyTime != nil {
		if millis, ok := r.parseBodyTime(r.event.Body); ok {
			return millis
		}
	}
	if r.usesEventTime && len(r.event.Headers) > 0 {
		return escape.GetEventTime(r.batch, &r.event)
	}
	return r.batchMillis
}

// updateHeaderValues stores the current event's values in headerValues, and reports whether any changed.
func (r *router) updateHeaderValues() (changed bool) {
	if len(r.event.Headers) == 0 && !r.mustCompareHeaders {
		return false
	}
	r.mustCompareHeaders = len(r.event.Headers) > 0
	for i, key := range r.template.Headers() {
		if value := r.getHeader(key); value != r.headerValues[i] {
			r.headerValues[i], changed = value, true
		}
	}
	return changed
}

func (r *router) getHeader(key string) string {
	value, _ := r.batch.GetHeader(&r.event, key)
	return value
}

// finishBatch drops the references to the batch's memory.
func (r *router) finishBatch() { r.batch, r.event, r.parseBodyTime = nil, ingest.Event{}, nil }
