package logformat

import "strconv"

// fieldNames has the name under which a description lists each field of a hit.
var fieldNames = [fieldCount]string{
	timeField: "time", epochField: "time", statusField: "status", bytesField: "bytes", hostField: "site",
	peerField: "peer", clientField: "client", resolvedClientField: "client", forwardedField: "forwarded list",
	requestField: "request", methodField: "method", targetField: "path", pathField: "path", queryField: "query",
	protocolField: "protocol", referrerField: "referrer", agentField: "agent",
	fetchDestField: "fetch destination", purposeField: "purpose", contentTypeField: "content type",
	secondsField: "request time", millisField: "request time (ms)", microsField: "request time (µs)",
	nanosField: "request time (ns)", durationField: "request time",
	upstreamField: "upstream time", upstreamMillisField: "upstream time (ms)",
}

// describeJSON lists the keys of the JSON line that yielded r. It omits unused headers and cookies,
// whose names the client controls.
func describeJSON(r *parseResult) *FormatDescription {
	const maxUnusedKeys, maxKeyLength = 64, 64
	d := new(FormatDescription)
	p := &Parser{visitMember: func(member span, k keyInfo, parentScope scope) {
		key := r.text[member.start+1 : findQuote(r.text, member.start+1)]
		quotedKey := strconv.Quote(string(key[:min(len(key), maxKeyLength)]))
		if name := fieldNames[r.findMemberField(member, k)]; name != "" {
			d.UsedKeys = append(d.UsedKeys, name+" from "+quotedKey)
		} else if parentScope != headerScope && parentScope != ignoredScope && len(d.UnusedColumns) < maxUnusedKeys {
			d.UnusedColumns = append(d.UnusedColumns, quotedKey)
		}
	}}
	p.parseObject(r.text, 0)
	return d
}

// findMemberField returns the field whose value is in member, else the field of its key k if that
// is unset in this line, else noField.
func (r *parseResult) findMemberField(member span, k keyInfo) field {
	for f, value := range r.spans {
		if r.isSet(field(f)) && member.start <= value.start && value.end <= member.end {
			return field(f)
		}
	}
	if r.hasField(k.field) && !r.isSet(k.field) {
		return k.field
	}
	return noField
}
