package logformat

// unknownValues holds the values in a JSON line whose keys name no field.
type unknownValues struct {
	values [48]unknownValue
	count  int
}

type unknownValue struct {
	span
	hasAgentKey bool
}

func (u *unknownValues) add(value unknownValue) {
	if u.count < len(u.values) {
		u.values[u.count] = value
		u.count++
	}
}

// Sets of alternative fields, as masks.
const (
	timeFields   = 1<<timeField | 1<<epochField
	targetFields = 1<<requestField | 1<<targetField | 1<<pathField
	clientFields = 1<<peerField | 1<<clientField | 1<<resolvedClientField | 1<<forwardedField
)

// identifiableTypes maps each type that identifies a field to that field, and to the fields whose
// keys make the value unnecessary.
var identifiableTypes = [valueTypeCount]struct {
	field        field
	alternatives uint32
}{
	timeType:    {timeField, timeFields},
	epochType:   {epochField, timeFields},
	requestType: {requestField, targetFields},
	pathType:    {targetField, targetFields},
	methodType:  {methodField, 1<<methodField | 1<<requestField},
	addressType: {peerField, clientFields},
	agentType:   {agentField, 1 << agentField},
}

// fillMissingFields takes each field for which the line has no known key from the first of unknown
// that has its type. It does nothing unless the time, the path, the client or the agent is missing.
func (r *parseResult) fillMissingFields(unknown *unknownValues) {
	keyedMask := r.presentMask
	if keyedMask&timeFields != 0 && keyedMask&targetFields != 0 && keyedMask&clientFields != 0 && r.hasField(agentField) {
		return
	}
	for _, s := range unknown.values[:unknown.count] {
		value := r.text[s.start:s.end]
		t := classifyValue(value)
		switch {
		case hasPrefix(value, `\/`):
			t = pathType
		case t == agentType && !s.hasAgentKey && !hasPrefix(value, "Mozilla"):
			continue // it may be the server's own product
		}
		if role := identifiableTypes[t]; role.field != noField && keyedMask&role.alternatives == 0 {
			if f := refineField(role.field, value); !r.isSet(f) {
				r.put(f, s.span)
			}
		}
	}
}
