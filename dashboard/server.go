// Package dashboard serves the dashboard page and the HTTP API, and writes standalone HTML reports. It
// gets all data from package analytics and contains no SQL.
package dashboard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/klauspost/compress/gzhttp"

	"weir/analytics"
	"weir/internal/health"
)

// Reporter executes queries. It returns an analytics.QueryError for an invalid query.
type Reporter interface {
	Report(ctx context.Context, q analytics.Query) (*analytics.Report, error)
}

// Config sets the dashboard's listen address and access control.
type Config struct {
	Listen   string // HOST:PORT; port 0 selects a free port
	Password string // required for a non-loopback address or with PublicURL
	// PublicURL is the external URL of a reverse proxy, including any path prefix.
	PublicURL string
	Logger    *slog.Logger // nil selects slog.Default()
}

// Server is a dashboard HTTP server with a bound listener.
type Server struct {
	// Status returns the status of log collection. It is optional, and must be set before Serve.
	Status func() health.Status

	listener  net.Listener
	publicURL *url.URL // nil without a reverse proxy
	access    accessControl
	logger    *slog.Logger
}

// ErrInUse means that another socket is bound to the listen address.
var ErrInUse = errors.New("already in use")

// Listen validates config and binds its address. It is separate from Serve so that callers can report
// a configuration error before they start slow work.
func Listen(config Config) (*Server, error) {
	address, err := net.ResolveTCPAddr("tcp", config.Listen)
	if err != nil {
		return nil, fmt.Errorf("cannot listen on %q (%w): set --listen to a host and port, such as 127.0.0.1:7180", config.Listen, err)
	}
	publicURL, err := parsePublicURL(config.PublicURL)
	if err != nil {
		return nil, err
	}
	switch {
	case config.Password == "" && !address.IP.IsLoopback():
		return nil, fmt.Errorf("listen address %s is reachable from other hosts and requires a password: set WEIR_PASSWORD or --password, or listen on 127.0.0.1", config.Listen)
	case config.Password == "" && publicURL != nil:
		return nil, errors.New("a dashboard behind a reverse proxy requires a password: set WEIR_PASSWORD or --password")
	}

	listener, err := net.ListenTCP("tcp", address)
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return nil, fmt.Errorf("%s is %w: stop the process that listens on it, or choose another port with --listen", config.Listen, ErrInUse)
	case err != nil:
		return nil, fmt.Errorf("%w: choose another address with --listen", err)
	}
	return &Server{
		listener:  listener,
		publicURL: publicURL,
		access:    accessControl{password: config.Password, isLocalOnly: address.IP.IsLoopback() && publicURL == nil},
		logger:    cmp.Or(config.Logger, slog.Default()),
	}, nil
}

// parsePublicURL validates rawURL and adds a trailing slash to its path. It returns nil if rawURL is
// empty.
func parsePublicURL(rawURL string) (*url.URL, error) {
	if rawURL == "" {
		return nil, nil
	}
	u, err := url.Parse(rawURL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" || u.User != nil || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("--public-url must contain only a scheme, a host and an optional path prefix: write it as https://example.com/weir/")
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: strings.TrimRight(u.Path, "/") + "/"}, nil
}

// URL returns the dashboard's URL for browsers, with a trailing slash.
func (s *Server) URL() string {
	if s.publicURL != nil {
		return s.publicURL.String()
	}
	address := s.listener.Addr().(*net.TCPAddr)
	host := address.IP.String()
	if address.IP.IsUnspecified() {
		host = "localhost"
	}
	return "http://" + net.JoinHostPort(host, strconv.Itoa(address.Port)) + "/"
}

// Serve handles requests with reporter until ctx is canceled, which also cancels the queries in
// flight.
func (s *Server) Serve(ctx context.Context, reporter Reporter) error {
	router, err := s.newRouter(reporter)
	if err != nil {
		return err
	}
	server := &http.Server{
		Handler:           s.access.wrapHandler(gzhttp.GzipHandler(router)),
		BaseContext:       func(net.Listener) context.Context { return ctx },
		ErrorLog:          slog.NewLogLogger(s.logger.Handler(), slog.LevelWarn),
		ReadHeaderTimeout: 10 * time.Second,
		WriteTimeout:      queryTimeout + time.Minute,
		IdleTimeout:       2 * time.Minute,
	}
	stopCloseOnCancel := context.AfterFunc(ctx, func() { server.Close() })
	defer stopCloseOnCancel()
	err = server.Serve(s.listener)
	if ctx.Err() == nil {
		return fmt.Errorf("dashboard: %w", err)
	}
	return nil
}

// Close closes the listener. It may be called after Serve or without calling Serve.
func (s *Server) Close() error {
	err := s.listener.Close()
	if errors.Is(err, net.ErrClosed) {
		return nil
	}
	return err
}

func (s *Server) newRouter(reporter Reporter) (http.Handler, error) {
	api := apiHandler{reporter: reporter, logger: s.logger}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v1/report", api.serveReport)
	mux.HandleFunc("GET /view", api.serveView)
	s.registerStatusRoutes(mux, api)
	if err := registerPageRoutes(mux); err != nil {
		return nil, err
	}
	if s.publicURL == nil || s.publicURL.Path == "/" {
		return mux, nil
	}
	return newPrefixHandler(strings.TrimSuffix(s.publicURL.Path, "/"), mux), nil
}

// newPrefixHandler returns a handler that serves mux both with and without the path prefix, because a
// reverse proxy may strip it. The page uses only relative URLs, so it works in both cases.
func newPrefixHandler(prefix string, mux *http.ServeMux) http.Handler {
	strippingHandler := http.StripPrefix(prefix, mux)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, pattern := mux.Handler(r)
		switch {
		case pattern == "" && r.URL.Path == prefix:
			http.Redirect(w, r, (&url.URL{Path: prefix + "/", RawQuery: r.URL.RawQuery}).String(), http.StatusFound)
		case pattern == "" && strings.HasPrefix(r.URL.Path, prefix+"/"):
			strippingHandler.ServeHTTP(w, r)
		default:
			mux.ServeHTTP(w, r)
		}
	})
}
