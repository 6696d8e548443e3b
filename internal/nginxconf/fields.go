package nginxconf

import (
	"strings"
)

// fieldSet is a bit set of the request fields that a log line provides.
type fieldSet uint

const (
	hasTime fieldSet = 1 << iota
	hasStatus
	hasClient
	hasMethod
	hasTarget
	hasAgent
	hasBytes
	hasReferrer
	hasQuery
	hasSite
	hasForwarded
	hasDuration
	hasUpstreamTime
)

// fieldWeights is indexed by bit position. Each field that PV and UV need weighs more
// than all the optional fields together.
var fieldWeights = [...]int{100, 100, 30, 30, 30, 30, 8, 8, 2, 3, 3, 3, 1}

var fieldsByVariable = map[string]fieldSet{
	"time_local": hasTime, "time_iso8601": hasTime, "msec": hasTime,
	"status":      hasStatus,
	"remote_addr": hasClient, "realip_remote_addr": hasClient, "proxy_protocol_addr": hasClient,
	"http_x_real_ip": hasClient, "http_cf_connecting_ip": hasClient,
	"http_x_forwarded_for": hasForwarded, "proxy_add_x_forwarded_for": hasClient | hasForwarded,
	"request": hasMethod | hasTarget | hasQuery, "request_method": hasMethod,
	"request_uri": hasTarget | hasQuery, "uri": hasTarget, "document_uri": hasTarget,
	"args": hasQuery, "query_string": hasQuery,
	"http_user_agent": hasAgent, "http_referer": hasReferrer,
	"body_bytes_sent": hasBytes, "bytes_sent": hasBytes,
	"host": hasSite, "http_host": hasSite, "server_name": hasSite,
	"request_time": hasDuration, "upstream_response_time": hasUpstreamTime,
}

func getFormatFields(f LogFormat) fieldSet {
	var fields fieldSet
	for _, v := range variablePattern.FindAllString(f.Template, -1) {
		fields |= fieldsByVariable[strings.ToLower(strings.Trim(v, "${}"))]
	}
	return fields
}

// isCountable reports whether f has the time and the status, which every hit needs.
func (f fieldSet) isCountable() bool { return f&hasTime != 0 && f&hasStatus != 0 }

func (f fieldSet) computeScore() int {
	sum := 0
	for bit, w := range fieldWeights {
		if f&(1<<bit) != 0 {
			sum += w
		}
	}
	return sum
}
