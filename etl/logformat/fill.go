package logformat

import "bytes"

// fillRecord converts p.result to rec.
func (p *Parser) fillRecord(rec *Record) error {
	r := &p.result
	if err := p.fillTime(rec); err != nil {
		return err
	}
	const maxStatus = 999
	if rec.Status = int(parseDigits(r.getRaw(statusField))); rec.Status > maxStatus {
		return ErrNoStatus
	}
	rec.Bytes = parseDigits(r.getRaw(bytesField))
	rec.HasMethod, rec.HasAgent = r.hasField(requestField) || r.hasField(methodField), r.hasField(agentField)
	rec.Host, rec.Peer, rec.Forwarded = r.getRaw(hostField), r.getRaw(peerField), r.getRaw(forwardedField)
	rec.Referrer, rec.Agent = r.getRaw(referrerField), r.getRaw(agentField)
	rec.FetchDest, rec.Purpose, rec.ContentType = nil, nil, nil
	if r.setMask&(1<<fetchDestField|1<<purposeField|1<<contentTypeField) != 0 {
		rec.FetchDest, rec.Purpose = p.getUnescaped(fetchDestField), p.getUnescaped(purposeField)
		rec.ContentType = p.getUnescaped(contentTypeField)
	}
	request := r.getRaw(requestField)
	// One search of the line for a backslash is cheaper than one search per field.
	if r.hasEscapes && bytes.IndexByte(r.text, '\\') >= 0 {
		for _, value := range [...]*[]byte{&rec.Host, &rec.Peer, &rec.Forwarded, &rec.Referrer, &rec.Agent, &request} {
			*value = p.unescapeValue(*value)
		}
	}
	rec.Method, rec.Target, rec.Protocol = splitRequest(request)
	if len(rec.Protocol) == 0 {
		p.fillRequestComponents(rec)
	}
	if r.isSet(resolvedClientField) {
		fillResolvedClient(rec, p.getUnescaped(resolvedClientField))
	}
	if r.isSet(clientField) {
		fillClient(rec, p.getUnescaped(clientField))
	}
	rec.RequestMillis, rec.UpstreamMillis = r.parseRequestMillis(), -1
	if r.isSet(upstreamField) {
		rec.UpstreamMillis = sumMillis(r.getRaw(upstreamField), secondsExponent)
	} else if r.isSet(upstreamMillisField) {
		rec.UpstreamMillis = sumMillis(r.getRaw(upstreamMillisField), 0)
	}
	if r.isW3C {
		rec.WallClock, rec.Agent = false, p.decodeW3CAgent(rec.Agent)
	}
	return nil
}

// getUnescaped returns the unescaped value of field f of p.result.
func (p *Parser) getUnescaped(f field) []byte {
	value := p.result.getRaw(f)
	if value == nil || !p.result.hasEscapes {
		return value
	}
	return p.unescapeValue(value)
}

func (p *Parser) fillTime(rec *Record) error {
	r := &p.result
	var parsed timestamp
	var ok bool
	switch {
	case r.isSet(timeField):
		parsed, ok = p.lastTime.parse(r.getRaw(timeField))
		if !ok && r.hasEscapes {
			parsed, ok = parseTime(p.getUnescaped(timeField))
		}
		if r.isSet(epochField) {
			parsed = parsed.refineWithEpoch(r.getRaw(epochField))
		}
	case r.isSet(epochField):
		parsed, ok = parseEpoch(r.getRaw(epochField))
	case p.wrapperTime != nil:
		parsed, ok = parseWrapperTime(p.wrapperTime, p.Now)
	default:
		return ErrNoTime
	}
	if !ok {
		return ErrBadTime
	}
	rec.Time, rec.Offset, rec.HasOffset, rec.WallClock = parsed.millis, parsed.offset, parsed.zone == offsetZone, parsed.zone == noZone
	return nil
}

// splitRequest splits a request line into its three components. If request does
// not start with a method, all of it is returned as target.
func splitRequest(request []byte) (method, target, protocol []byte) {
	space := methodClass.skip(request, 0)
	if space == 0 || getByte(request, space) != ' ' {
		return nil, request, nil
	}
	method, target = request[:space], request[space+1:]
	protocolStart := len(target) - len(" HTTP/1.1")
	if protocolStart < 0 || !hasPrefix(target[protocolStart:], " HTTP/") {
		target = trimBlanks(target)
		protocolStart = bytes.LastIndexByte(target, ' ')
		if protocolStart < 0 || !hasPrefix(target[protocolStart:], " HTTP/") {
			return method, target, nil
		}
	}
	return method, trimBlanks(target[:protocolStart]), target[protocolStart+1:]
}

// fillRequestComponents sets the protocol, method and target that $request did not
// supply from their individual variables.
func (p *Parser) fillRequestComponents(rec *Record) {
	r := &p.result
	rec.Protocol = trimBlanks(p.getUnescaped(protocolField))
	if len(rec.Method) > 0 {
		return
	}
	rec.Method = p.getUnescaped(methodField)
	switch {
	case r.isSet(targetField):
		rec.Target = p.getUnescaped(targetField)
	case r.isSet(pathAndQueryField):
		rec.Target = p.getUnescaped(pathAndQueryField)
		if r.logsUnsetAsDash && bytes.IndexByte(rec.Target, '?') < 0 {
			rec.Target = bytes.TrimSuffix(bytes.TrimPrefix(rec.Target, []byte("-")), []byte("-"))
		}
		rec.Target = p.encodePath(rec.Target, findByte(rec.Target, 0, '?'))
	case r.isSet(pathField):
		rec.Target = p.getUnescaped(pathField)
		if r.isPathDecoded {
			rec.Target = p.encodePath(rec.Target, len(rec.Target))
		}
		if query := p.getUnescaped(queryField); len(query) > 0 && bytes.IndexByte(rec.Target, '?') < 0 {
			start := len(p.scratch)
			p.scratch = append(append(append(p.scratch, rec.Target...), '?'), bytes.TrimPrefix(query, []byte("?"))...)
			rec.Target = p.scratch[start:]
		}
	}
}

// encodePath percent-encodes the bytes of the decoded path target[:end] that would
// otherwise start an escape, a query or a fragment.
func (p *Parser) encodePath(target []byte, end int) []byte {
	if !bytes.ContainsAny(target[:end], "%?#") {
		return target
	}
	const hex = "0123456789ABCDEF"
	start := len(p.scratch)
	for _, b := range target[:end] {
		if b == '%' || b == '?' || b == '#' {
			p.scratch = append(p.scratch, '%', hex[b>>4], hex[b&15])
		} else {
			p.scratch = append(p.scratch, b)
		}
	}
	p.scratch = append(p.scratch, target[end:]...)
	return p.scratch[start:]
}

// fillResolvedClient replaces rec.Peer with client, as nginx's realip module would. Traefik logs
// the whole forwarded list of a trusted proxy, whose last entry is that proxy's peer.
func fillResolvedClient(rec *Record, client []byte) {
	lastEntry := trimBlanks(client[bytes.LastIndexByte(client, ',')+1:])
	if len(rec.Peer) == 0 || len(lastEntry) > 0 && isAddress(lastEntry) {
		rec.Peer = lastEntry
	}
	if len(lastEntry) < len(client) {
		rec.Forwarded = client
	}
}

// fillClient stores client, an address derived by the site's configuration, as
// rec.Peer or else as rec.Forwarded, if that field is empty.
func fillClient(rec *Record, client []byte) {
	switch {
	case len(rec.Peer) == 0 && bytes.IndexByte(client, ',') < 0:
		rec.Peer = client
	case len(rec.Forwarded) == 0 && !bytes.Equal(client, rec.Peer):
		rec.Forwarded = client
	}
}

func (r *parseResult) parseRequestMillis() int32 {
	switch {
	case r.isSet(secondsField):
		return sumMillis(r.getRaw(secondsField), secondsExponent)
	case r.isSet(millisField):
		return sumMillis(r.getRaw(millisField), 0)
	case r.isSet(microsField):
		return sumMillis(r.getRaw(microsField), microsecondsExponent)
	case r.isSet(nanosField):
		return sumMillis(r.getRaw(nanosField), nanosecondsExponent)
	case r.isSet(durationField):
		if value := r.getRaw(durationField); inferDurationField(value) == millisField {
			return sumMillis(value, 0)
		}
		return sumMillis(r.getRaw(durationField), secondsExponent)
	}
	return -1
}
