package logformat

import (
	"slices"
	"strings"
)

// A row is a sampled line with its tokens.
type row struct {
	text   []byte
	tokens []token
	// skeleton is the literal text of the line, with a NUL for each token.
	skeleton string
	// sender is the first address in the line, or "".
	sender string
	// weight decreases with the distance of the sender, and share is the row's fraction of its sender's rows.
	weight, share float64
}

// newRow splits line. It returns nil if line cannot be one access-log line.
func newRow(line []byte) *row {
	r := &row{text: line, tokens: splitTokens(line)}
	var skeleton strings.Builder
	var typeCounts [valueTypeCount]int
	pos, hasStatus := 0, false
	r.typeBadRequest()
	for i, t := range r.tokens {
		skeleton.Write(line[pos:t.start])
		skeleton.WriteByte(0)
		pos = t.end
		typeCounts[t.valueType]++
		hasStatus = hasStatus || isStatusCode(r.getValue(i)) || t.valueType == timersType
		if t.valueType == addressType && r.sender == "" {
			r.sender = string(trimPort(r.getValue(i)))
		}
	}
	isConcatenated := typeCounts[requestType] > 1 && typeCounts[timeType] > 1
	if !hasStatus || isConcatenated || !slices.ContainsFunc(r.tokens, token.canBeTarget) {
		return nil
	}
	skeleton.Write(line[pos:])
	r.skeleton = skeleton.String()
	return r
}

// typeBadRequest gives the request's type to the quoted value between a time and the status 400. The request
// line of a bad request is arbitrary text, so its own type is no evidence about the format.
func (r *row) typeBadRequest() {
	for i := 1; i+1 < len(r.tokens); i++ {
		t, previous := &r.tokens[i], r.tokens[i-1]
		if t.enclosure == '"' && t.valueType != unsetType && t.label.end == 0 && previous.valueType == timeType && previous.enclosure == '[' && string(r.getValue(i+1)) == "400" &&
			!slices.ContainsFunc(r.tokens[i+1:], func(other token) bool { return other.valueType == requestType }) {
			t.valueType = requestType
		}
	}
}

func (r *row) getValue(index int) []byte { return r.text[r.tokens[index].start:r.tokens[index].end] }

// getShape returns a byte for each token: 0 if it says nothing about the format, else a class
// of types that one variable never leaves.
func (r *row) getShape() []byte {
	shape := make([]byte, len(r.tokens))
	for i, t := range r.tokens {
		switch {
		case t.valueType == unsetType || t.isUser || t.enclosure == '"' || t.label.end > 0:
		case t.valueType == timeType || numberTypes.contains(t.valueType):
			shape[i] = byte(t.valueType)
		default:
			shape[i] = byte(textType)
		}
	}
	return shape
}

// A sample is a sequence of rows, in decreasing order of relevance to the line being parsed.
type sample []*row

// selectSimilar returns anchor and the rows of s that can have the same format.
func (s sample) selectSimilar(anchor *row) sample {
	group, shape := sample{anchor}, anchor.getShape()
rows:
	for _, r := range s {
		if r == anchor || r.skeleton != anchor.skeleton {
			continue
		}
		rowShape := r.getShape()
		for i, class := range rowShape {
			if class != 0 && shape[i] != 0 && class != shape[i] {
				continue rows
			}
		}
		for i, class := range rowShape {
			shape[i] = max(shape[i], class)
		}
		group = append(group, r)
	}
	return group
}

// weightDecay is the ratio of the weights of consecutive senders, and of one sender's consecutive
// rows. The first is outweighed by the next two, and the first two outweigh all others.
const weightDecay = 0.7

// assignWeights weighs each row of s as evidence about client-controlled values. A sender has
// the same total weight however many rows it has, so that it cannot outweigh the others.
func (s sample) assignWeights() {
	type senderWeights struct{ total, next, rowSum, rowCount float64 }
	senders := map[string]*senderWeights{}
	total := 1.0
	for _, r := range s {
		w := senders[r.sender]
		if w == nil {
			w = &senderWeights{total: total, next: 1}
			senders[r.sender], total = w, total*weightDecay
		}
		r.weight, w.rowCount = w.next, w.rowCount+1
		w.rowSum, w.next = w.rowSum+w.next, w.next*weightDecay
	}
	for _, r := range s {
		w := senders[r.sender]
		r.weight, r.share = r.weight*w.total/w.rowSum, 1/w.rowCount
	}
}

func (s sample) sumWeights() (sum float64) {
	for _, r := range s {
		sum += r.weight
	}
	return sum
}

// findDominantGroup returns a group of similar rows that outweighs group, or nil.
func (s sample) findDominantGroup(group sample) sample {
	const maxAttempts = 3
	s.assignWeights()
	weight := group.sumWeights()
	for range maxAttempts {
		s = slices.DeleteFunc(slices.Clone(s), func(r *row) bool { return slices.Contains(group, r) })
		if len(s) == 0 {
			break
		}
		if group = s.selectSimilar(s[0]); group.sumWeights() > weight {
			return group
		}
	}
	return nil
}
