package dashboard

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// servedPageCSP is the content security policy of the served page. It allows only same-origin
// resources.
const servedPageCSP = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

// accessControl is the middleware that authorizes requests and sets the security headers.
type accessControl struct {
	password string
	// isLocalOnly allows only direct requests to a loopback host. Any other request is either DNS
	// rebinding, or comes from a proxy that was not configured with PublicURL.
	isLocalOnly bool
}

func (a accessControl) wrapHandler(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", servedPageCSP)
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")

		switch {
		case a.isLocalOnly && isProxied(r):
			writeError(w, http.StatusForbidden, "this request came through a proxy: start weir with --public-url and a password to allow that")
		case a.isLocalOnly && !isLoopbackHost(r.Host):
			writeError(w, http.StatusForbidden, "the Host header is not a loopback host: start weir with --public-url and a password to use another host name")
		case !a.isAuthorized(r) && r.URL.Path != healthPath:
			header.Set("WWW-Authenticate", `Basic realm="weir", charset="UTF-8"`)
			writeError(w, http.StatusUnauthorized, "authentication required: send weir's password with any user name")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (a accessControl) isAuthorized(r *http.Request) bool {
	if a.password == "" {
		return true
	}
	_, password, _ := r.BasicAuth()
	// Comparing fixed-size hashes prevents the timing from revealing the password's length.
	actualHash, expectedHash := sha256.Sum256([]byte(password)), sha256.Sum256([]byte(a.password))
	return subtle.ConstantTimeCompare(actualHash[:], expectedHash[:]) == 1
}

func isProxied(r *http.Request) bool {
	for name := range r.Header {
		if name == "Forwarded" || name == "Via" || name == "X-Real-Ip" || strings.HasPrefix(name, "X-Forwarded-") {
			return true
		}
	}
	// nginx's default proxy_pass adds no header, but uses HTTP/1.0, which no browser does.
	return !r.ProtoAtLeast(1, 1)
}

func isLoopbackHost(hostPort string) bool {
	host := strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostPort}).Hostname()), ".")
	if address, err := netip.ParseAddr(host); err == nil {
		return address.IsLoopback()
	}
	return host == "localhost" || strings.HasSuffix(host, ".localhost")
}
