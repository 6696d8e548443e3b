{{/* For each kind of proxy, address is the client with the most hits. */ -}}
SELECT proxy, sum(hits) AS hits, sum(visitors) AS visitors, count(*) AS addresses,
    min(client) FILTER (WHERE hits = max_hits) AS address
FROM (
    SELECT *, max(hits) OVER (PARTITION BY proxy) AS max_hits
    FROM (
        SELECT proxy, client, sum(hits) AS hits, count(DISTINCT visitor) AS visitors
        FROM {{.Summary "visitors"}} WHERE proxy <> '' GROUP BY proxy, client
    )
) GROUP BY proxy
