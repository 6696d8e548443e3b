package dashboard

import (
	"net/http"

	"weir/internal/health"
)

const healthPath = "/healthz"

// registerStatusRoutes registers the status, metrics and health check endpoints on mux.
func (s *Server) registerStatusRoutes(mux *http.ServeMux, api apiHandler) {
	getStatus := s.Status
	if getStatus == nil {
		getStatus = func() health.Status { return health.Status{} }
	}
	mux.HandleFunc("GET /api/v1/status", func(w http.ResponseWriter, r *http.Request) { api.writeJSON(w, r, getStatus()) })
	mux.Handle("GET /metrics", health.NewMetricsHandler(getStatus))
	mux.Handle("GET "+healthPath, health.NewProbeHandler(getStatus, s.access.isAuthorized)) // wrapHandler exempts healthPath from authentication
}
