package logformat

import (
	"bytes"
	"math"
	"slices"
	"strings"
)

// A keyInfo is the meaning of a key name in a JSON object.
type keyInfo struct {
	field field
	rank  uint8 // among the keys of one field, the lowest has precedence
	scope scope // the scope of the members, if the value is an object
	// isUnknown is set if the key names no field, but its value may be one.
	isUnknown, suggestsAgent bool
}

// knownKeys maps normalized key names to their meaning. Each field's names are listed in
// order of precedence. A member of a known object is listed with that object's prefix.
var knownKeys = func() map[string]keyInfo {
	table := map[string]keyInfo{}
	for f, names := range map[field]string{
		timeField: "timeiso8601 timelocal startlocal startutc starttime edgestarttimestamp timeiso isotime localtime accesstime " +
			"requesttimestamp timestamp time datetime logtime eventtime dateaccess ts date t msec timemsec timeunix epoch " +
			"timestampms eventcreated sourcerealtimetimestamp realtimetimestamp",
		statusField: "status statuscode responsestatuscode responsestatus httpstatus httpstatuscode responsecode " +
			"downstreamstatus edgeresponsestatus respstatus httpcode response code",
		bytesField: "bodybytessent bodybytes responsebodybytes responsebodysize resbodybytes respbodybytes bodysize sentbytes bytessent resbytes respbytes " +
			"downstreamcontentsize edgeresponsebodybytes edgeresponsebytes responsesize responsebytes responselength bytesout byteswritten size bytes",
		hostField: "host httphost requesthost headerhost vhost virtualhost domain urldomain urlhost authority clientrequesthost " +
			"servername serverdomain serverhost sn site desthost dest",
		peerField: "remoteaddr remoteip remoteaddress clientaddr src sourceip srcip sourceaddress " +
			"downstreamremoteaddress remotehost remote ipaddress ip addr",
		clientField: "clientip clientaddress clienthost clientrealip realip therealip proxyprotocoladdr client",
		forwardedField: "httpxforwardedfor xforwardedfor headerxforwardedfor requestxforwardedfor xff forwardedfor " +
			"proxyaddxforwardedfor xforwardfor xforwarded xforward httpxff forwarded xrealip headerxrealip " +
			"requestxrealip cfconnectingip headercfconnectingip " + strings.ReplaceAll(realIPHeaders, "_", ""),
		requestField:   "request requestline httprequest req",
		methodField:    "requestmethod method httpmethod clientrequestmethod verb",
		targetField:    "requesturi urloriginal requesturl xenvoyoriginalpath xenvoyoriginpath clientrequesturi",
		pathField:      "url uri requestpath urlpath uripath path httpurl httppath urlfull clientrequestpath documenturi",
		queryField:     "args querystring urlquery uriquery requestquery query",
		protocolField:  "serverprotocol requestprotocol requestproto protocol proto httpprotocol httpversion clientrequestprotocol version",
		referrerField:  "httpreferer httpreferrer referer referrer headerreferer requestreferer clientrequestreferer ref",
		agentField:     "httpuseragent useragent useragentoriginal headeruseragent requestuseragent clientrequestuseragent agent ua",
		fetchDestField: "httpsecfetchdest secfetchdest headersecfetchdest requestsecfetchdest fetchdest",
		purposeField:   "httpsecpurpose secpurpose headersecpurpose requestsecpurpose httppurpose headerpurpose requestpurpose purpose",
		// A plain content_type is nginx's variable for the request's header.
		contentTypeField: "senthttpcontenttype sentcontenttype responsecontenttype responseheadercontenttype respcontenttype " +
			"downstreamcontenttype edgeresponsecontenttype responsemimetype upstreamhttpcontenttype upstreamcontenttype",
		secondsField: "requesttime reqtime rt taketime requestduration durations durationsec durationseconds " +
			"requesttimes responsetime resptime timetaken",
		millisField:         "requesttimems durationms responsetimems latencyms elapsedms edgetimetofirstbytems",
		microsField:         "requesttimeus requesttimemicrosec reqtimemicrosec durationus responsetimeus",
		upstreamMillisField: "xenvoyupstreamservicetime upstreamservicetime originresponsedurationms upstreamresponsetimems",
		nanosField:          "eventduration",
		durationField:       "duration latency elapsed",
		upstreamField: "upstreamresponsetime upstreamtime upstreamresptime upresptime upstreamduration " +
			"upstreamlatency upstreamtakentime urt ut apptime",
		messageField: "log message msg line",
		streamField:  "sessiontime",
		// Without these entries, the keys would match the response's or the site's fields.
		noField: "requestsize requestbytes remotebytes clientbytes remotedomain clientdomain eventcode",
	} {
		for rank, name := range strings.Fields(names) {
			table[name] = keyInfo{field: f, rank: uint8(rank)}
		}
	}
	return table
}()

// A scope is the type of the JSON object that contains a key.
type scope uint8

const (
	// In these scopes, a key falls back to its meaning in rootScope.
	rootScope scope = iota
	requestScope
	responseScope
	remoteScope
	clientScope
	eventScope

	// In these scopes it does not. Header names are client-controlled.
	headerScope
	responseHeaderScope
	responseBodyScope
	urlScope
	agentScope
	upstreamScope
	serverScope
	ignoredScope
)

var scopePrefixes = [...]string{
	requestScope: "request", responseScope: "response", remoteScope: "remote", clientScope: "client",
	eventScope: "event", headerScope: "header", responseHeaderScope: "responseheader",
	responseBodyScope: "responsebody", urlScope: "url",
	agentScope: "useragent", upstreamScope: "upstream", serverScope: "server", ignoredScope: "?",
}

// getChildScope returns the scope of the member object with the normalized name. An
// unknown object only groups its members, so it inherits s.
func (s scope) getChildScope(name []byte) scope {
	if s >= headerScope {
		return ignoredScope
	}
	switch string(name) {
	case "request", "req", "httprequest":
		return requestScope
	case "response", "res", "resp":
		return responseScope
	case "remote", "source", "src", "peer":
		return remoteScope
	case "client":
		return clientScope
	case "event":
		return eventScope
	case "headers", "header", "requestheaders", "reqheaders":
		if s == responseScope {
			return responseHeaderScope
		}
		return headerScope
	case "respheaders", "responseheaders":
		return responseHeaderScope
	case "body":
		if s == responseScope {
			return responseBodyScope
		}
	case "url":
		return urlScope
	case "useragent":
		return agentScope
	case "upstream", "proxy", "backend", "origin":
		return upstreamScope
	case "server", "destination", "dest":
		return serverScope
	case "requestbody", "cookies", "args", "query", "querystring", "params",
		"geo", "geoip", "tls", "ssl", "cache", "error", "user", "agent", "host", "file",
		"kubernetes", "docker", "container", "labels", "attrs":
	default:
		return s
	}
	return ignoredScope
}

// lookUpKey returns the meaning of name in scope s. A dotted name is a path of nested objects.
func lookUpKey(name []byte, s scope) keyInfo {
	const maxNameLength = 64
	if len(name) > maxNameLength {
		return keyInfo{scope: ignoredScope}
	}
	var buffer [maxNameLength + len("responseheader")]byte
	for dot := bytes.IndexByte(name, '.'); dot >= 0; dot = bytes.IndexByte(name, '.') {
		s, name = s.getChildScope(appendNormalizedName(buffer[:0], name[:dot])), name[dot+1:]
	}
	prefix := scopePrefixes[s]
	qualifiedName := appendNormalizedName(append(buffer[:0], prefix...), name)
	normalizedName := qualifiedName[len(prefix):]
	k, ok := knownKeys[string(qualifiedName)]
	if !ok && s != rootScope && s < headerScope {
		k, ok = knownKeys[string(normalizedName)]
	}
	_, isVariable := variables[string(name)]
	k.isUnknown = !ok && !isVariable && s < headerScope && !isForeignKey(normalizedName)
	k.suggestsAgent = k.isUnknown && hasAnySuffix(normalizedName, "agent", "ua", "agentstring", "browser")
	if k.isUnknown && hasAnySuffix(normalizedName, "status", "statuscode", "respcode") {
		k = keyInfo{field: statusField, rank: math.MaxUint8}
	}
	if string(name) == "Duration" { // Traefik logs nanoseconds
		k.field = nanosField
	}
	if string(name) == "ClientHost" || s == requestScope && string(name) == "client_ip" { // Traefik and Caddy
		k.field = resolvedClientField
	}
	k.scope = s.getChildScope(normalizedName)
	return k
}

// isForeignKey reports whether normalizedName says that its value describes something other than
// the client's request or the response to it.
func isForeignKey(normalizedName []byte) bool {
	return slices.ContainsFunc(foreignWords, func(word []byte) bool { return bytes.Contains(normalizedName, word) })
}

var foreignWords = bytes.Fields([]byte("upstream backend originip originresponse originstatus sentto server dest port pid connect queue handshake " +
	"reqsize reqlen requestlen requestsize bytesin received remoteuser username authorization token cookie body file root script redirect location"))

func hasAnySuffix(name []byte, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return bytes.HasSuffix(name, []byte(suffix)) })
}

// appendNormalizedName appends the letters and digits of name to out in lower case, so
// that remote_addr, remoteAddr and Remote-Addr compare equal.
func appendNormalizedName(out, name []byte) []byte {
	for _, b := range name {
		if alnumClass.contains(b) {
			out = append(out, b|0x20)
		}
	}
	return out
}

// A keyCache caches the last key name seen at each key index, because consecutive
// lines nearly always have the same keys. It does not affect results.
type keyCache [64]cachedKey

type cachedKey struct {
	keyInfo
	parentScope scope
	length      uint8
	name        [43]byte
}

func (c *keyCache) getEntry(keyIndex int) *cachedKey { return &c[uint(keyIndex)%uint(len(c))] }

func (k *cachedKey) hasName(name []byte) bool { return string(k.name[:k.length]) == string(name) }

// lookUp is the cached lookUpKey for the key at keyIndex in the line.
func (c *keyCache) lookUp(keyIndex int, name []byte, currentScope scope) keyInfo {
	entry := c.getEntry(keyIndex)
	if entry.parentScope == currentScope && entry.length > 0 && entry.hasName(name) {
		return entry.keyInfo
	}
	k := lookUpKey(name, currentScope)
	if len(name) <= len(entry.name) {
		entry.keyInfo, entry.parentScope, entry.length = k, currentScope, uint8(copy(entry.name[:], name))
	}
	return k
}
