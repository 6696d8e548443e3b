package logformat

import (
	"strings"
	"sync"
)

// These servers in front of nginx log several adjacent numbers, which only their documented
// order tells apart. Their lines may have further fields at the end.
const (
	loadBalancerFragment = ` $realip_remote_addr $unused_list $weir_processing_times $weir_status $unused_integer $request_length ` +
		`$body_bytes_sent "$request_method $scheme://$http_host$request_uri $server_protocol" "$http_user_agent"`
	envoyRequestFragment  = `[$time_iso8601] "$request" $weir_status $unused_token `
	envoyResponseFragment = `$request_length $body_bytes_sent $weir_request_ms $weir_upstream_ms ` +
		`"$http_x_forwarded_for" "$http_user_agent" "$request_id" "$http_host" "$upstream_addr"`

	albTemplate   = `$scheme $time_iso8601 app/$unused` + loadBalancerFragment
	elbTemplate   = `$time_iso8601 $unused` + loadBalancerFragment
	envoyTemplate = envoyRequestFragment + envoyResponseFragment
	istioTemplate = envoyRequestFragment + `$unused_token $unused_token "$unused" ` + envoyResponseFragment +
		` $unused_token $unused $unused $realip_remote_addr`
)

// cloudFrontTemplate reads a CloudFront log without its #Fields directive.
var cloudFrontTemplate, _ = buildW3CTemplate("date time x-edge-location sc-bytes c-ip cs-method cs(Host) cs-uri-stem sc-status "+
	"cs(Referer) cs(User-Agent) cs-uri-query cs(Cookie) x-edge-result-type x-edge-request-id x-host-header cs-protocol cs-bytes "+
	"time-taken x-forwarded-for ssl-protocol ssl-cipher x-edge-response-result-type cs-protocol-version", "\t")

var (
	getFrontEndFormats = sync.OnceValue(func() []*inferredFormat { return compilePresets("alb elb envoy istio cloudfront", true) })
	getUsualFormats    = sync.OnceValue(func() []*inferredFormat { return compilePresets("main combined vhost npm-proxy npm-standard", false) })
)

// compilePresets compiles the presets with the space-separated names.
func compilePresets(names string, allowsExtraFields bool) (formats []*inferredFormat) {
	for name := range strings.FieldsSeq(names) {
		f := new(inferredFormat)
		f.compile(presets[name].template, allowsExtraFields)
		formats = append(formats, f)
	}
	return formats
}
