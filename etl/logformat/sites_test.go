package logformat

import (
	"testing"

	"weir/internal/testutil/must"
)

func TestLoggedHostResolvesToSite(t *testing.T) {
	log := Log{
		Formats:    []*Format{must.Get(Compile("$msec $status $http_host", ""))},
		SiteByHost: map[string]string{"www.a.example": "a.example", "*.a.example": "a.example", "blog.a.example": "blog.a.example"},
	}
	parser := log.NewParser()
	for host, expected := range map[string]string{
		"WWW.a.example.:8443": "a.example", "x.y.a.example": "a.example", "blog.a.example": "blog.a.example", "b.example": "b.example", "-": "",
	} {
		var rec Record
		must.Succeed(t, parser.ParseMore([]byte("1741608000.000 200 "+host), &rec))
		if string(rec.Host) != expected {
			t.Errorf("%s: got the site %q, expected %q", host, rec.Host, expected)
		}
	}
}

func TestResolvedClientReplacesPeer(t *testing.T) {
	for members, expected := range map[string][2]string{
		`"request":{"remote_ip":"203.0.113.1","client_ip":"192.0.2.1","uri":"/"}`:              {"192.0.2.1", ""},
		`"ClientAddr":"203.0.113.1:4000","ClientHost":"192.0.2.1","RequestPath":"/"`:           {"192.0.2.1", ""},
		`"ClientAddr":"203.0.113.1:4000","ClientHost":"192.0.2.1, 10.0.0.1","RequestPath":"/"`: {"10.0.0.1", "192.0.2.1, 10.0.0.1"},
		`"ClientAddr":"203.0.113.1:4000","ClientHost":"unknown","RequestPath":"/"`:             {"203.0.113.1:4000", ""},
		`"remote_addr":"203.0.113.1","client_ip":"192.0.2.1","uri":"/"`:                        {"203.0.113.1", "192.0.2.1"}, // a header in nginx
	} {
		var rec Record
		must.Succeed(t, new(Log).NewParser().ParseMore([]byte(`{"ts":1741608000,"status":200,`+members+`}`), &rec))
		if got := [2]string{string(rec.Peer), string(rec.Forwarded)}; got != expected {
			t.Errorf("%s: got the peer and the forwarded list %q, expected %q", members, got, expected)
		}
	}
}
