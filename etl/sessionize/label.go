package sessionize

// Rule is the reason why a PageRequest is not a page.
type Rule uint8

// The rules.
const (
	NoRule     Rule = iota
	Embedded        // an image or data that a page requested
	Frame           // a document inside a page
	Prefetch        // a page that was fetched in advance, and not shown
	Subrequest      // one of nginx's own requests for a page, under log_subrequest
	APICall         // a program's call
)

// RuleNames has the name of each Rule, as stored in the column page_rule.
var RuleNames = []string{NoRule: "", Embedded: "embedded", Frame: "frame", Prefetch: "prefetch", Subrequest: "subrequest", APICall: "api"}

// The bits of Label.VisitEdge.
const (
	EntryEdge = 1 // the first page view of a visit
	ExitEdge  = 2 // the last
)

// Label is the result for one PageRequest. Its low bits are the visit edge and the flag
// suspectedBit. The rest is the visit's length if it is an edge, and otherwise its Rule.
type Label uint32

const suspectedBit Label = 4

const payloadShift = 3

// VisitEdge returns the sum of EntryEdge and ExitEdge, as far as they apply.
func (v Label) VisitEdge() int { return int(v & (EntryEdge | ExitEdge)) }

// VisitMillis returns the length of the visit if the request is one of its edges, and otherwise 0.
func (v Label) VisitMillis() int64 {
	if v.VisitEdge() == 0 {
		return 0
	}
	return int64(v >> payloadShift)
}

// Rule returns the rule by which the request is not a page, or NoRule.
func (v Label) Rule() Rule {
	if v.VisitEdge() != 0 {
		return NoRule
	}
	return Rule(v >> payloadShift)
}

// IsSuspected reports whether the request's visitor was judged to be automated.
func (v Label) IsSuspected() bool { return v&suspectedBit != 0 }
