package dashboard

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"weir/internal/health"
)

func TestStatusRoutesReportComponentHealth(t *testing.T) {
	status := health.Status{Rejected: 2, Components: []health.ComponentStatus{
		{Kind: health.Source, Name: "logs", Lines: 7, Bytes: 100},
		{Kind: health.Channel, Name: "warehouse", Bytes: 5, Capacity: 10},
		{Kind: health.Sink, Name: "warehouse", Lines: 6, ErrorMessage: "/data is full"},
		{Kind: health.Rotation, Name: `/logs/"a".log`, LastActivity: time.Unix(1000, 0)},
	}}
	url := startServerWithStatus(t, Config{Password: "pw"}, newFixedReporter(nil), func() health.Status { return status })
	authHeader := []string{"Authorization", "Basic OnB3"}

	if got := sendGet(t, url+"/healthz"); got.status != http.StatusServiceUnavailable || got.body != "stuck\n" {
		t.Errorf("/healthz without a password: got %+v, expected 503 without details", got)
	}
	for _, path := range []string{"/metrics", "/api/v1/status"} {
		if got := sendGet(t, url+path); got.status != http.StatusUnauthorized {
			t.Errorf("%s without a password: got %+v, expected 401", path, got)
		}
	}
	for path, expectedFragments := range map[string][]string{
		"/healthz":       {"sink warehouse: /data is full"},
		"/api/v1/status": {`"problem":"/data is full"`},
		"/metrics": {
			"weir_lines_rejected_total 2", `weir_lines_in_total{source="logs"} 7`, `weir_source_lag_bytes{source="logs"} 100`,
			`weir_channel_bytes{channel="warehouse"} 5`, `weir_lines_out_total{sink="warehouse"} 6`,
			`weir_stuck{kind="sink",name="warehouse"} 1`, `weir_last_rotation_timestamp_seconds{log="/logs/\"a\".log"} 1000`,
		},
	} {
		body := sendGet(t, url+path, authHeader...).body
		for _, expected := range expectedFragments {
			if !strings.Contains(body, expected) {
				t.Errorf("%s does not contain %s:\n%s", path, expected, body)
			}
		}
	}
	if got := sendGet(t, startServer(t, Config{}, newFixedReporter(nil))+"/healthz"); got.status != http.StatusOK || got.body != "ok\n" {
		t.Errorf("/healthz when healthy: got %+v, expected 200", got)
	}
}
