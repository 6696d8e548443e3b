{{/* Nearest-rank percentiles of the caller's table "latencies". The argument is the list of keys. */ -}}
SELECT {{.}}, sum(hits) AS hits,
    min(request_ms) FILTER (WHERE 100 * cumulative_hits >= 50 * total_hits) AS p50,
    min(request_ms) FILTER (WHERE 100 * cumulative_hits >= 95 * total_hits) AS p95,
    min(request_ms) FILTER (WHERE 100 * cumulative_hits >= 99 * total_hits) AS p99,
    sum(hits * request_ms) AS total_ms
FROM (
    SELECT *, sum(hits) OVER (PARTITION BY {{.}} ORDER BY request_ms) AS cumulative_hits,
        sum(hits) OVER (PARTITION BY {{.}}) AS total_hits
    FROM (SELECT {{.}}, request_ms, CAST(sum(hits) AS BIGINT) AS hits FROM latencies GROUP BY {{.}}, request_ms)
) GROUP BY {{.}}
