package flume

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Kind is a category of components.
type Kind string

// The kinds, in the order of the reference page.
const (
	Source      Kind = "source"
	Interceptor Kind = "interceptor"
	Selector    Kind = "selector"
	Channel     Kind = "channel"
	Sink        Kind = "sink"
	Processor   Kind = "sink processor"
)

// Type is a component type that a configuration can select.
type Type struct {
	Kind Kind
	// Names are its case-insensitive aliases and its Java classes, in which ~ abbreviates
	// org.apache.flume and * matches any package.
	Names []string
	Help  string
	// New returns a pointer to a new settings struct.
	New func() any
}

// DeclareType returns a Type whose settings struct is S. names is space-separated.
func DeclareType[S any](kind Kind, names, help string) Type {
	return Type{kind, strings.Fields(names), help, func() any { return new(S) }}
}

func (t Type) matchesName(name string) bool {
	// An interceptor's type is its Builder class, which tutorials also write with a dot.
	name = strings.TrimSuffix(strings.TrimSuffix(name, "$Builder"), ".Builder")
	return slices.ContainsFunc(t.Names, func(alias string) bool {
		if class, anyPackage := strings.CutPrefix(alias, "*"); anyPackage {
			return strings.HasSuffix("."+name, class)
		}
		return strings.EqualFold(name, strings.Replace(alias, "~", "org.apache.flume", 1))
	})
}

// unsupportedTypes lists hints for types that are not available, by a substring of their names.
var unsupportedTypes = []struct{ substring, hint string }{
	{"jms", "weir does not support JMS: bridge the queue to Kafka, or keep a Flume agent for it with an avro sink to weir's avro source"},
	{"thrift", "use the avro sink, with an avro source at the other end"},
	{"weir", "only the full weir has the warehouse: run weir agent, or ship to it by Kafka or Avro"},
}

// findType returns the type of kind that name selects. Its error message is a predicate,
// to which the caller prepends the component's label.
func findType(types []Type, kind Kind, name string) (Type, error) {
	var aliases []string
	suggestion, minDistance := "", 3
	for _, t := range types {
		if t.Kind != kind {
			continue
		} else if t.matchesName(name) {
			return t, nil
		}
		aliases = append(aliases, t.Names[0])
		for _, alias := range t.Names {
			alias = strings.Replace(alias, "~", "org.apache.flume", 1)
			if distance := computeEditDistance(strings.ToLower(strings.TrimSuffix(name, "$Builder")), strings.ToLower(alias)); distance < minDistance {
				suggestion, minDistance = t.Names[0], distance
			}
		}
	}
	choices := "the types are " + strings.Join(aliases, ", ")
	if name == "" {
		return Type{}, errors.New("has no type; " + choices)
	}
	for _, u := range unsupportedTypes {
		if suggestion == "" && strings.Contains(strings.ToLower(name), u.substring) {
			return Type{}, fmt.Errorf("has the type %q: %s", name, u.hint)
		}
	}
	if suggestion == "" && strings.Contains(name, ".") {
		return Type{}, fmt.Errorf("is the Java class %s, which weir cannot load; %s. For anything else, keep a Flume agent, connected to weir by Avro", name, choices)
	}
	return Type{}, fmt.Errorf("has the unknown type %q; %s%s", name, choices, formatSuggestion(suggestion))
}
