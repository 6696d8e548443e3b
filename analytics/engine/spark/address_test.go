package spark

import (
	"strings"
	"testing"
)

func TestParseAddressAcceptsValidURLs(t *testing.T) {
	for text, expected := range map[string]address{
		"spark://big":     {hostPort: "big:15002", user: "weir"},
		"sc://[::1]:443/": {hostPort: "[::1]:443", user: "weir"},
		"spark://big/;use_ssl=true;user_id=a%40b": {hostPort: "big:15002", user: "a@b", useTLS: true},
		"spark://big/;token=a+b/c==":              {hostPort: "big:15002", user: "weir", token: "a+b/c==", useTLS: true},
		"spark://big?token=t&use_ssl=false":       {hostPort: "big:15002", user: "weir", token: "t"},
		"spark://127.0.0.1:9/;token=t":            {hostPort: "127.0.0.1:9", user: "weir", token: "t"},
	} {
		if got, err := parseAddress(text); err != nil || got != expected {
			t.Errorf("%s: got %+v, %v, expected %+v", text, got, err, expected)
		}
	}
}

func TestParseAddressErrorsOmitToken(t *testing.T) {
	for _, text := range []string{
		"", "big:15002", "spark://", "http://big/;token=secret", "spark://u:secret@big", "spark://big:0/;token=secret", "spark://big:70000",
		"spark://a:7077,b:7077", "spark://big/token=secret", "spark://big/;secret", "spark://big/;token=secret%", "spark://big/;token=",
		"spark://big/;use_ssl=secret", "spark://big/;token=secret%0A",
	} {
		if _, err := parseAddress(text); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", text, err)
		}
	}
}
