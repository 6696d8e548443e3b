{{/*
Counts failed requests by the metric's keys, with the most frequent referrer of each. A scanner
requests millions of paths, so referrers are ranked only for the paths up to the requested page.
*/ -}}
SELECT {{.Keys}}, sum(hits) AS hits, coalesce(min(referrer) FILTER (WHERE referrer <> '' AND hits = max_hits), '') AS referrer
FROM (
    SELECT *, max(CASE WHEN referrer <> '' THEN hits END) OVER (PARTITION BY {{.Keys}}) AS max_hits
    FROM (
        SELECT {{.Keys}}, referrer, sum(hits) AS hits FROM {{.Summary "failures"}}
        WHERE {{.Where}} AND path IN (
            SELECT path FROM {{.Summary "failures"}} WHERE {{.Where}} AND {{matchesSearch "path"}}
            GROUP BY {{.Keys}} ORDER BY sum(hits) DESC, {{.Keys}} {{.LimitThroughPage}}
        )
        GROUP BY {{.Keys}}, referrer
    )
) GROUP BY {{.Keys}}
