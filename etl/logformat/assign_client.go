package logformat

import (
	"bytes"
	"slices"
)

// startsCommonFormat reports whether c has the position of the address in "address - user [time]".
func (a *assigner) startsCommonFormat(c *column) bool {
	next := a.getNeighbor(c, 1)
	if c.enclosure == '"' || c.label.isPresent || next == noColumn || next.setCount > 0 {
		return false
	}
	user := a.getNeighbor(c, 2)
	if !user.isUser && (user.valueType == addressType || user.setCount == 0) {
		user = a.getNeighbor(c, 4)
	}
	return user.isUser
}

func (a *assigner) assignPeer() {
	hasVaryingAddress := slices.ContainsFunc(a.columns, func(c *column) bool {
		return c.valueType == addressType && c.isAlwaysSet() && c.countDistinct() > 1
	})
	c := a.chooseColumn(func(c *column) int {
		switch {
		case c.hasList:
			return 0
		case c.valueType != addressType:
			// Apache can log the peer's name, and anonymizers log a hash or nothing.
			return scoreIf(peerTypes.contains(c.valueType) && (a.startsCommonFormat(c) && c.index <= 1 || c.hasLabel(peerField)), 3)
		case c.hasLabel(peerField):
			return 12
		case a.startsCommonFormat(c):
			return 4 + scoreIf(c.isAlwaysSet(), 7)
		case c.hasLabel(clientField):
			return 10
		case c.hasLabel(hostField): // LTSV's name for the peer
			return scoreIf(c.label.rank == 0, 9)
		case c.label.field != noField || !c.isAlwaysSet():
			return 0
		case a.isMainForwarded(c):
			return 2
		}
		// The server's address is constant, and an upstream's is private and has a port.
		isPrivate, isConstant := c.hasOnlyValues(hasPrivatePrefix), c.countDistinct() == 1
		return 8 - scoreIf(isConstant && hasVaryingAddress && !isPrivate, 3) - scoreIf(c.containsValue(hasPort), 1+scoreIf(isPrivate, 1)) -
			scoreIf(c.hasUnknownLabel() && isPrivate, 1)
	})
	switch {
	case c == nil:
	case !c.hasOnlyValues(addressClass.containsAll):
		a.assignField(c, peerField, "$remote_addr_anon")
	case c.valueType == addressType && !c.hasOnlyValues(isPeerAddress):
		a.assignField(c, peerField, "$realip_remote_addr") // unlike $remote_addr, it may have a port
	default:
		a.assignField(c, peerField, "$remote_addr")
	}
}

// isMainForwarded reports whether c has the position of the forwarded list in the "main" format.
func (a *assigner) isMainForwarded(c *column) bool {
	return c.isQuoted() && !c.label.isPresent && a.isCombinedAgent(a.getNeighbor(c, -1))
}

// protectCombinedHeaders removes the types that would identify other variables from the columns in the positions
// of combined's referrer and agent, unless there are enough rows to show that a client did not send such text.
func (a *assigner) protectCombinedHeaders() {
	const minRowCount = 3
	for _, agent := range a.columns {
		if len(agent.values) >= minRowCount || !a.isCombinedAgent(agent) {
			continue
		}
		referrer := a.getNeighbor(agent, -1)
		if referrer.valueType == agentType {
			continue // the agent precedes the referrer, or replaces it
		}
		if nonHeaderTypes.contains(referrer.valueType) {
			referrer.valueType = wordType
		}
		if nonHeaderTypes.contains(agent.valueType) || agent.valueType == urlType && referrer.valueType == urlType {
			agent.valueType = wordType
		}
	}
}

// protectMainForwarded keeps the forwarded list of "main" an address column while it has some
// addresses. Few clients set it, so one that sends other text could outweigh them.
func (a *assigner) protectMainForwarded() {
	const minWeight = 0.2
	for _, c := range a.columns {
		if a.isMainForwarded(c) && c.weights[addressType] >= minWeight {
			c.valueType = addressType
		}
	}
}

// isCombinedAgent reports whether c has the position of the agent in the combined format: the
// second of two quoted columns that follow the request, the status and the size.
func (a *assigner) isCombinedAgent(c *column) bool {
	referrer, size := a.getNeighbor(c, -1), a.getNeighbor(c, -2)
	isSize := size.enclosure == 0 && (size.valueType == integerType || size.setCount == 0)
	return c.isQuoted() && referrer.isQuoted() && !c.label.isPresent && !referrer.label.isPresent &&
		isSize && a.getNeighbor(c, -3).field == statusField && a.getNeighbor(c, -4).field == targetField
}

func (a *assigner) assignForwarded() {
	peer := a.byField[peerField]
	c := a.chooseColumn(func(c *column) int {
		if c.hasLabel(forwardedField, clientField) {
			return 8
		}
		isMain := a.isMainForwarded(c)
		if c.valueType != addressType {
			return scoreIf(isMain && (c.isUntyped() || !c.isMostlySet() && c.valueType != decimalType), 3) // a decimal is $gzip_ratio
		}
		switch {
		case c.label.field != noField, c.hasOnlyValues(isUpstreamList):
			return 0
		case isMain, c.index == 0 && a.getNeighbor(c, 1) == peer && a.startsCommonFormat(peer):
			return 6
		case c.hasList || c.countDistinct() > 1 || !c.isAlwaysSet():
			return 4
		}
		// One address is the server's, unless the sample may have only one client.
		const minPeerCount = 3
		isServer := peer != nil && peer.countDistinct() >= minPeerCount || c.hasOnlyValues(hasPrivatePrefix) && (!c.isQuoted() || c.label.isPresent)
		return scoreIf(!isServer, 2)
	})
	if c != nil && c.enclosure == '[' && peer != nil && c.index == peer.index+2 {
		a.assignField(c, forwardedField, "$the_real_ip")
	} else {
		a.assignField(c, forwardedField, "$http_x_forwarded_for")
	}
}

// isUpstreamList reports whether list resembles $upstream_addr more than a forwarded list,
// in which only a few proxies write ports.
func isUpstreamList(list []byte) bool {
	first := list[:tokenClass.skip(list, 0)]
	return hasPrefix(first, "unix:") || hasPort(first) && (hasPrivatePrefix(first) || len(first)-len(trimPort(first)) <= len(":443"))
}

// nonHeaderTypes are the types that identify another variable in the position of the agent.
var nonHeaderTypes = newTypeSet(addressType, hostType, integerType, secondsType, decimalType)

func (a *assigner) assignAgent() {
	a.assignField(a.chooseColumn(func(c *column) int {
		isLabelled := c.hasLabel(agentField)
		switch {
		case c.label.field != noField && !isLabelled:
			return 0
		case c.valueType == agentType:
			return 6 + scoreIf(isLabelled, 2) + scoreIf(a.isCombinedAgent(c), 1)
		case a.isCombinedAgent(c):
			// An agent can be any text, and some robots send only a URL.
			isReferrer := c.valueType == urlType && a.getNeighbor(c, -1).setCount > 0
			return scoreIf(!isReferrer && !nonHeaderTypes.contains(c.valueType) || c.weights[agentType] > 0, 5)
		case isLabelled:
			return 4
		case c.weights[agentType] > 0:
			return 3
		}
		// A column that is unset in many rows is some other variable.
		followsReferrer := a.getNeighbor(c, -1).isQuoted() && a.getNeighbor(c, -1).valueType == urlType
		return scoreIf(followsReferrer && c.isQuoted() && c.isUntyped() && !c.label.isPresent && (c.isMostlySet() || len(c.values) < minStatisticalRows), 2)
	}), agentField, "$http_user_agent")
}

func (a *assigner) assignReferrer() {
	target := a.byField[targetField]
	a.assignField(a.chooseUniqueColumn("the referrer", 1, func(c *column) int {
		next := a.getNeighbor(c, 1)
		precedesAgent := next.field == agentField && c.isQuoted() == next.isQuoted() && !c.label.isPresent
		switch {
		case c.label.field != noField:
			return scoreIf(c.hasLabel(referrerField), 9)
		case c.valueType != urlType:
			// A client can send any text as its referrer.
			isPlausible := c.isUntyped() || c.weights[urlType] > 0
			return scoreIf(precedesAgent && c.isQuoted() && isPlausible, 1) + scoreIf(c.weights[urlType] > 0, 2) +
				scoreIf(precedesAgent && a.isCombinedAgent(next) && (isPlausible || !c.isAlwaysSet() || c.valueType != addressType && !numberTypes.contains(c.valueType)), 4)
		}
		// The alternatives are the request's own URL, its Origin header and an upstream's URL.
		isOther := c.countRows(target, isURLOfRequest) == len(c.values) && target.countDistinct() > 1 || c.hasOnlyValues(isOrigin)
		return 4 + scoreIf(precedesAgent, 4) + scoreIf(a.getNeighbor(c, -1).field == agentField, 2) - scoreIf(isOther, 4)
	}), referrerField, "$http_referer")
}

// splitURL returns the host of url without its port, and the remainder.
func splitURL(url []byte) (host, target []byte) {
	_, remainder, _ := bytes.Cut(url, []byte("://"))
	slash := findByte(remainder, 0, '/')
	return remainder[:nameClass.skip(remainder, 0)], remainder[slash:]
}

func isOrigin(url []byte) bool {
	_, target := splitURL(url)
	return hasPrefix(url, "http") && len(target) == 0
}

func isURLOfRequest(url, request []byte) bool {
	_, urlTarget := splitURL(url)
	_, target, _ := splitRequest(request)
	path, _, _ := bytes.Cut(target, []byte("?"))
	return bytes.Equal(urlTarget, target) || bytes.Equal(urlTarget, path)
}

func (a *assigner) assignHost() {
	c := a.chooseColumn(a.scoreHost)
	// A machine's name is constant, and unlike a site's it is in no referrer.
	const minReferrerCount = 8
	referrer := a.byField[referrerField]
	if c != nil && c.label.field == noField && !a.precedesTarget(c) && c.countDistinct() == 1 && referrer != nil && !a.occursInReferrers(c) {
		if referrer.setCount >= minReferrerCount {
			a.addAmbiguity("column %d is not read: it could be the site or the name of a machine", c.index+1)
			return
		}
		if len(c.values) < minConclusiveRows {
			a.addAmbiguity("column %d is read as the site, but could be the name of a machine", c.index+1)
		}
	}
	a.assignField(c, hostField, "$host")
}

func (a *assigner) scoreHost(c *column) int {
	// Requests for the server's address put addresses among the names.
	isTyped := c.valueType == hostType || c.valueType == addressType && c.weights[hostType] >= 0.25 && !c.hasList && !a.isMainForwarded(c)
	switch {
	case c.label.field != noField:
		return scoreIf(c.hasLabel(hostField) && (isTyped || c.isUntyped() || c.valueType == addressType), 9)
	case !c.isMostlySet():
		return 0
	case isScheme(a.getNeighbor(c, -1).getFirstValue()) && a.getNeighbor(c, 1).fragment == "$request_uri": // the components of a URL
		isAddress := c.valueType == addressType && c.isAlwaysSet() && !c.hasList && !c.containsValue(hasPort)
		return scoreIf(isTyped || c.valueType == wordType || isAddress, 7)
	case !isTyped:
		isName := c.valueType == wordType && c.hasOnlyValues(addressClass.containsAll) && !c.hasOnlyValues(decimalClass.containsAll)
		return scoreIf(a.hasVirtualHostPosition(c) && (isName || c.valueType == addressType && c.hasOnlyValues(hasPort) && c.index == 0), 1)
	case a.occursInReferrers(c):
		return 6
	case c.isUser || c.label.isPresent:
		return 0
	case a.precedesTarget(c):
		return 4
	}
	return scoreIf(!c.hasOnlyValues(isPrivateName), 2)
}

func isScheme(value []byte) bool { return string(value) == "http" || string(value) == "https" }

func (a *assigner) precedesTarget(c *column) bool { return c.index < a.byField[targetField].index }

// hasVirtualHostPosition reports whether c is where variants of the common format have the host:
// first, before the peer and an optional port, or between the time and the request.
func (a *assigner) hasVirtualHostPosition(c *column) bool {
	next := a.getNeighbor(c, 1)
	if c.index > 0 {
		return a.getNeighbor(c, -1).field == timeField && a.getNeighbor(c, -1).enclosure == '[' && next.fragment == "$request"
	}
	if next.valueType == integerType {
		next = a.getNeighbor(c, 2)
	}
	return next.field == peerField && a.startsCommonFormat(next)
}

// occursInReferrers reports whether a name in c is the host of a referrer, apart from "www.".
func (a *assigner) occursInReferrers(c *column) bool {
	referrer := a.byField[referrerField]
	if referrer == nil {
		return false
	}
	hosts := map[string]bool{}
	for _, url := range referrer.values {
		host, _ := splitURL(url)
		hosts[string(bytes.TrimPrefix(host, []byte("www.")))] = len(host) > 0
	}
	return c.containsValue(func(name []byte) bool {
		return hosts[string(bytes.TrimPrefix(name[:nameClass.skip(name, 0)], []byte("www.")))]
	})
}

// isPrivateName reports whether name is in a domain for machines rather than sites.
func isPrivateName(name []byte) bool {
	name = name[:nameClass.skip(name, 0)]
	switch string(name[bytes.LastIndexByte(name, '.')+1:]) {
	case "_", "localhost", "localdomain", "local", "internal", "lan", "svc":
		return true
	}
	return false
}
