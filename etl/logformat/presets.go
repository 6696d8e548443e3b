package logformat

import (
	"maps"
	"slices"
)

// Template fragments of the preset formats.
const (
	clientFragment    = `$remote_addr - $remote_user`
	responseFragment  = `"$request" $status $body_bytes_sent`
	requestFragment   = ` [$time_local] ` + responseFragment
	headersFragment   = ` "$http_referer" "$http_user_agent"`
	forwardedFragment = ` "$http_x_forwarded_for"`

	ingressFragment         = ` $request_length $request_time [$proxy_upstream_name]`
	ingressCanaryFragment   = ` [$proxy_alternative_upstream_name]`
	ingressUpstreamFragment = ` $upstream_addr $upstream_response_length $upstream_response_time $upstream_status`

	proxyManagerFragment = `$status - $request_method $scheme $host "$request_uri" ` +
		`[Client $remote_addr] [Length $body_bytes_sent] [Gzip $gzip_ratio]`
	proxyManagerHeadersFragment = ` "$http_user_agent" "$http_referer"`

	commonTemplate   = clientFragment + requestFragment
	combinedTemplate = commonTemplate + headersFragment
)

var presets = map[string]struct{ template, escape string }{
	"common":        {commonTemplate, "default"},
	"combined":      {combinedTemplate, "default"},
	"main":          {combinedTemplate + forwardedFragment, "default"},
	"alb":           {albTemplate, "default"},
	"elb":           {elbTemplate, "default"},
	"envoy":         {envoyTemplate, "default"},
	"istio":         {istioTemplate, "default"},
	"cloudfront":    {cloudFrontTemplate, "default"},
	"vhost":         {`$host ` + combinedTemplate, "default"},
	"ingress-nginx": {combinedTemplate + ingressFragment + ingressCanaryFragment + ingressUpstreamFragment + ` $req_id`, "default"},
	"ingress-nginx-old": {`$remote_addr - [$the_real_ip] - $remote_user` + requestFragment + headersFragment +
		ingressFragment + ingressUpstreamFragment, "default"},
	"npm-proxy": {`[$time_local] $upstream_cache_status $upstream_status ` + proxyManagerFragment +
		` [Sent-to $server]` + proxyManagerHeadersFragment, "default"},
	"npm-standard": {`[$time_local] ` + proxyManagerFragment + proxyManagerHeadersFragment, "default"},
	"btlogjson": {`{"server_addr": "$server_addr","server_port": $server_port,"host":"$http_host",` +
		`"x_forwarded_for":"$http_x_forwarded_for","remote_addr":"$remote_addr","remote_port":$remote_port,` +
		`"protocol":"$server_protocol","req_length":$request_length,"method":"$request_method",` +
		`"uri":"$request_uri","status":$status,"sent_bytes":$body_bytes_sent,"referer":"$http_referer",` +
		`"user_agent":"$http_user_agent","upstream_addr":"$upstream_addr","upstream_status":"$upstream_status",` +
		`"upstream_response_time":"$upstream_response_time","take_time":$request_time,"from_data":"$request_body"}`, "json"},
}

// CompilePreset returns the preset format called name, and whether it exists. Unlike a
// format from Compile, it allows extra fields at the end of a line.
func CompilePreset(name string) (*Format, bool) {
	preset, ok := presets[name]
	if !ok {
		return nil, false
	}
	return newFormat(mustParseTemplate(preset.template), preset.escape, true), true
}

// ListPresetNames returns the sorted names of the presets.
func ListPresetNames() []string { return slices.Sorted(maps.Keys(presets)) }

// mustParseTemplate parses a template defined in this package, and panics if it is invalid.
func mustParseTemplate(text string) template {
	t, err := parseTemplate(text)
	if err != nil {
		panic(err)
	}
	return t
}
