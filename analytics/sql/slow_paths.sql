{{/* Percentiles need a sort, so they are computed only for the paths up to the requested page. */ -}}
WITH latencies AS (
    SELECT * FROM {{.Summary "path_latency"}} WHERE path IN (
        SELECT path FROM {{.Summary "path_latency"}} WHERE {{matchesSearch "path"}}
        GROUP BY path ORDER BY sum(hits * request_ms) DESC, path {{.LimitThroughPage}}
    )
)
{{template "percentiles.sql" "path"}}
