package health

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"
)

// NewProbeHandler returns a health check that responds with 200, or 503 if a component is
// unhealthy. Error messages name files and servers, so the response includes them only if
// isAuthorized accepts the request. Clients compare the first line with "ok" and "stuck".
func NewProbeHandler(getStatus func() Status, isAuthorized func(*http.Request) bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		unhealthy := getStatus().ListUnhealthyComponents()
		if len(unhealthy) == 0 {
			fmt.Fprintln(w, "ok")
			return
		}
		w.WriteHeader(http.StatusServiceUnavailable)
		fmt.Fprintln(w, "stuck")
		if isAuthorized(r) {
			for _, component := range unhealthy {
				fmt.Fprintf(w, "%s %s: %s\n", component.Kind, component.Name, component.ErrorMessage)
			}
		}
	}
}

// NewHandler serves /healthz and /metrics for an agent. An agent has no password, so
// the error messages appear only in its log.
func NewHandler(getStatus func() Status) *http.ServeMux {
	mux := http.NewServeMux()
	mux.Handle("GET /healthz", NewProbeHandler(getStatus, func(*http.Request) bool { return false }))
	mux.Handle("GET /metrics", NewMetricsHandler(getStatus))
	return mux
}

// Listen binds address for an agent's monitoring endpoint. serve runs handler on it until ctx ends.
func Listen(address string, handler http.Handler) (serve func(ctx context.Context) error, err error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("monitoring: %w", err)
	}
	return func(ctx context.Context) error {
		server := &http.Server{Handler: handler, ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second}
		defer context.AfterFunc(ctx, func() { server.Close() })()
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	}, nil
}
