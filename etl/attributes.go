package etl

import (
	"unsafe"

	"weir/etl/enrich/geoip"
	"weir/etl/enrich/hitkind"
	"weir/etl/enrich/referrer"
	"weir/etl/enrich/useragent"
)

// Attributes maps the name of each derived text column to the function that computes it
// from one entity of a hit. Each function runs once per distinct entity, not per line.
// The columns themselves are declared in schema.Hits.
type Attributes struct {
	Client   map[string]func(*Client) string
	Agent    map[string]func(*Agent) string
	Target   map[string]func(*Target) string
	Referrer map[string]func(*Referrer) string
}

// Client is the location of a client. Proxy is the kind of proxy that it may be, or "".
type Client struct {
	geoip.Location
	Proxy string
}

// Agent is a User-Agent header and its classification. Text is empty if none was logged.
type Agent struct {
	Text string
	useragent.Agent
}

// Target is a request target, split into its parts. Path is grouped by the rules.
type Target struct {
	Path, Query string
	Campaign    referrer.Campaign
}

// Referrer is a Referer header and its classification.
type Referrer struct {
	URL string
	referrer.Source
}

// NewDefaultAttributes returns the attributes of the columns in schema.Hits.
func NewDefaultAttributes() *Attributes {
	return &Attributes{
		Client: map[string]func(*Client) string{
			"country": func(client *Client) string { return client.Country },
			"region":  func(client *Client) string { return client.Region },
			"city":    func(client *Client) string { return client.City },
			"network": func(client *Client) string { return client.Network },
			"proxy":   func(client *Client) string { return client.Proxy },
		},
		Agent: map[string]func(*Agent) string{
			"bot":          func(agent *Agent) string { return agent.Bot },
			"bot_category": func(agent *Agent) string { return agent.BotCategory },
			"browser":      func(agent *Agent) string { return agent.Browser },
			"system":       func(agent *Agent) string { return agent.System },
			"device":       func(agent *Agent) string { return agent.Device },
		},
		Target: map[string]func(*Target) string{
			"path":         func(target *Target) string { return target.Path },
			"asset_type":   func(target *Target) string { return hitkind.GetAssetType(target.Path) },
			"utm_source":   func(target *Target) string { return target.Campaign.Source },
			"utm_medium":   func(target *Target) string { return target.Campaign.Medium },
			"utm_campaign": func(target *Target) string { return target.Campaign.Name },
			"utm_term":     func(target *Target) string { return target.Campaign.Term },
			"utm_content":  func(target *Target) string { return target.Campaign.Content },
		},
	}
}

// attributeSet holds the attributes of the entries of one dictionary, whose entity has the type T.
type attributeSet[T any] struct {
	attributes []derivedAttribute[T]
	entity     T // the argument of each derive call, stored here to avoid an allocation
}

type derivedAttribute[T any] struct {
	attribute
	columnName string
	derive     func(*T) string
}

func newAttributeSet[T any](functions map[string]func(*T) string, sizeBytes *int) attributeSet[T] {
	var set attributeSet[T]
	for name, derive := range functions {
		set.attributes = append(set.attributes, derivedAttribute[T]{attribute{stringDictionary: newStringDictionary(sizeBytes)}, name, derive})
	}
	return set
}

// appendEntry derives every attribute of the dictionary's next entry.
func (s *attributeSet[T]) appendEntry(entity T) {
	s.entity = entity
	for i := range s.attributes {
		s.attributes[i].push(s.attributes[i].derive(&s.entity))
	}
}

// removeEntries drops all entries, and retains the attributes' distinct values.
func (s *attributeSet[T]) removeEntries() {
	for i := range s.attributes {
		s.attributes[i].valueIDs = s.attributes[i].valueIDs[:0]
	}
}

// addViews adds each attribute's column to views. ids has the entry of each buffered row.
func (s *attributeSet[T]) addViews(views map[string]columnView, ids *columnBuffer[int32]) {
	for i := range s.attributes {
		views[s.attributes[i].columnName] = s.attributes[i].newView(ids)
	}
}

// attribute is a string that is derived from each entry of another dictionary, such as
// the browser of each agent.
type attribute struct {
	stringDictionary
	valueIDs []int32 // indexed by the other dictionary's IDs
	// recentIDs caches IDs by the address of their value. Most values are constants or point into a
	// database, and hashing their text would cost more cache misses.
	recentIDs *[recentValueCount]recentValue
}

const recentValueCount = 1 << 12

type recentValue struct {
	value string
	id    int32
}

// push sets the attribute of the other dictionary's next entry.
func (a *attribute) push(value string) {
	// Most attributes are nearly always empty, so the previous value is checked first.
	if n := len(a.valueIDs); n > 0 && a.values[a.valueIDs[n-1]] == value {
		a.valueIDs = append(a.valueIDs, a.valueIDs[n-1])
		return
	}
	if a.recentIDs == nil {
		a.recentIDs = new([recentValueCount]recentValue)
	}
	recent := &a.recentIDs[uintptr(unsafe.Pointer(unsafe.StringData(value)))/8%recentValueCount]
	if recent.value != value || value == "" {
		*recent = recentValue{value, a.intern(value)}
	}
	a.valueIDs = append(a.valueIDs, recent.id)
}

func (a *attribute) newView(ids *columnBuffer[int32]) columnView {
	return columnView{ids: ids, attributeIDs: a.valueIDs, texts: a.values}
}
