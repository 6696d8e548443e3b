SELECT country AS code, hits, coalesce(uv, 0) AS uv
FROM (SELECT country, sum(hits) AS hits FROM {{.Summary "visitors"}} GROUP BY country)
LEFT JOIN (
    SELECT country, sum(n) AS uv FROM {{.Summary "visitor_returns"}} WHERE {{.IsFirstInRange}} GROUP BY country
) USING (country)
