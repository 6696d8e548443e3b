WITH latencies AS (
    SELECT * FROM {{if eq .Grain "minute"}}{{.Summary "minute_latency"}}{{else}}{{.Summary "hour_latency"}}{{end}}
)
SELECT {{.BucketStart}} AS time, p50, p95, p99 FROM ({{template "percentiles.sql" .BucketKeys}})
