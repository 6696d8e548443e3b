package logformat

import "strings"

// A variableKind classifies the values that a variable can have.
type variableKind uint8

const (
	unknownKind    variableKind = iota // assumed to be one token unless a line fails to match
	tokenKind                          // a token that nginx generates
	opaqueKind                         // any word that the server generates
	mediaKind                          // a media type with parameters
	countKind                          // an integer
	secondsKind                        // a duration
	numbersKind                        // one number per upstream
	timesKind                          // durations separated by spaces
	upstreamsKind                      // one token per upstream
	addressKind                        // an address of the connection
	methodKind                         // validated by nginx
	protocolKind                       // includes the trailing spaces of the request line
	statusKind                         // three digits
	timeKind                           // a date and time
	epochKind                          // $msec
	hostKind                           // client-controlled, without a space or slash
	targetKind                         // client-controlled, without a space since nginx 1.21.1
	clientWordKind                     // client-controlled, rarely with a space
	clientListKind                     // client-controlled, usually a list
	userKind                           // client-controlled, rarely set
	clientTextKind                     // client-controlled
	requestKind                        // client-controlled, usually well formed
)

func (k variableKind) isClientControlled() bool { return k >= hostKind }

// hasDetectableStart reports whether the start of a value of kind k can be found
// without a preceding separator.
func (k variableKind) hasDetectableStart() bool {
	return k == countKind || k == secondsKind || k == statusKind || k == timeKind || k == epochKind || k == requestKind
}

// A variable describes an nginx variable in a template.
type variable struct {
	kind  variableKind
	field field
	rank  int // among the variables of one field, the lowest has precedence
}

// targetWithArgs is the pseudo-variable for "$uri$is_args$args", whose values have no
// separators. The name is not a valid nginx variable name.
const targetWithArgs = "uri?args"

var variables = func() map[string]variable {
	table := map[string]variable{}
	for rank, group := range []struct {
		field field
		kind  variableKind
		names string
	}{
		{timeField, timeKind, "time_iso8601 time_local"},
		{timeField, timeKind, "date_gmt"},
		{timeField, timeKind, "date_local"},
		{epochField, epochKind, "msec"},
		{statusField, statusKind, "status"},
		{bytesField, countKind, "body_bytes_sent"},
		{bytesField, countKind, "bytes_sent"},
		{hostField, hostKind, "host"},
		{hostField, clientWordKind, "http_host"},
		{hostField, unknownKind, "server_name"},
		{peerField, addressKind, "remote_addr"},
		{peerField, addressKind, "realip_remote_addr"},
		{forwardedField, clientListKind, "http_x_forwarded_for"},
		{forwardedField, clientListKind, "proxy_add_x_forwarded_for"},
		{forwardedField, clientListKind, realIPHeaders},
		{clientField, addressKind, "proxy_protocol_addr"},
		{clientField, clientListKind, "the_real_ip"},
		{requestField, requestKind, "request"},
		{methodField, methodKind, "request_method"},
		{targetField, targetKind, "request_uri"},
		{pathAndQueryField, clientWordKind, targetWithArgs},
		{pathField, clientWordKind, "uri document_uri"},
		{queryField, targetKind, "args query_string"},
		{protocolField, protocolKind, "server_protocol"},
		{referrerField, clientWordKind, "http_referer"},
		{agentField, clientTextKind, "http_user_agent"},
		{fetchDestField, clientWordKind, "http_sec_fetch_dest"},
		{purposeField, clientWordKind, "http_sec_purpose"},
		{purposeField, clientWordKind, "http_purpose"},
		{contentTypeField, mediaKind, "sent_http_content_type"},
		{contentTypeField, mediaKind, "upstream_http_content_type"},
		{secondsField, secondsKind, "request_time"},
		{upstreamField, numbersKind, "upstream_response_time"},
		// These stand for values that other servers log and nginx has no variable for.
		{timeField, timeKind, w3cTime},
		{statusField, countKind, "weir_status"},
		{secondsField, timesKind, "weir_processing_times"},
		{millisField, secondsKind, "weir_request_ms"},
		{microsField, secondsKind, "weir_request_us"},
		{durationField, opaqueKind, "weir_request_duration"},
		{upstreamMillisField, countKind, "weir_upstream_ms"},
		{noField, userKind, "remote_user"},
		{noField, countKind, "request_length connection connection_requests pid remote_port server_port " +
			"realip_remote_port proxy_protocol_port"},
		{noField, secondsKind, "connection_time"},
		{noField, numbersKind, "upstream_status upstream_connect_time upstream_header_time upstream_queue_time " +
			"upstream_response_length upstream_bytes_received upstream_bytes_sent gzip_ratio"},
		{noField, upstreamsKind, "upstream_addr"},
		{noField, addressKind, "server_addr"},
		{noField, tokenKind, "scheme https pipe hostname request_id request_completion nginx_version " +
			"ssl_protocol ssl_cipher upstream_cache_status"},
		{noField, clientWordKind, "content_type content_length request_filename ssl_server_name"},
		{noField, clientTextKind, "request_body http_cookie http_authorization ssl_client_s_dn ssl_client_i_dn"},
		{noField, clientListKind, "http_accept http_accept_encoding http_accept_language"},
	} {
		for name := range strings.FieldsSeq(group.names) {
			table[name] = variable{group.kind, group.field, rank}
		}
	}
	return table
}()

// realIPHeaders are the headers in which proxies send the address of their client.
const realIPHeaders = "http_x_real_ip http_cf_connecting_ip http_true_client_ip http_fastly_client_ip " +
	"http_x_client_ip http_x_original_forwarded_for http_ali_cdn_real_ip http_cdn_src_ip"

// unusedKinds has the kind of a variable named unused_<key> or unused_<key>_<column number>.
var unusedKinds = map[string]variableKind{
	"integer": countKind, "numbers": numbersKind, "list": upstreamsKind, "time": timeKind,
	"token": opaqueKind, "word": clientWordKind, "text": clientTextKind,
}

// lookUpVariable returns the description of the variable called name. For a variable that a
// map or set directive defines, such as $remote_addr_anon, it infers one from name.
func lookUpVariable(name string) variable {
	if v, ok := variables[name]; ok {
		return v
	}
	inferred := variable{rank: len(variables)}
	normalizedName := string(appendNormalizedName(nil, []byte(name)))
	switch {
	case strings.HasPrefix(name, "unused_"):
		inferred.kind = unusedKinds[strings.Split(name, "_")[1]]
	case strings.HasPrefix(name, "http_"), strings.HasPrefix(name, "cookie_"):
		inferred.kind = clientWordKind
	case strings.HasPrefix(name, "arg_"):
		inferred.kind = targetKind
	case strings.HasPrefix(name, "upstream_"), strings.HasPrefix(name, "sent_"):
	case strings.Contains(normalizedName, "remoteaddr"), strings.Contains(normalizedName, "anon") && strings.Contains(normalizedName, "ip"):
		inferred.field = peerField
	case strings.HasSuffix(normalizedName, "realip"), strings.HasSuffix(normalizedName, "clientip"), normalizedName == "clientaddr":
		inferred.kind, inferred.field = clientListKind, clientField
	case knownKeys[normalizedName].field == timeField, normalizedName == "timeiso8601ms", normalizedName == "fmtlocaltime":
		inferred.field = timeField
	}
	return inferred
}
