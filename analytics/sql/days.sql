WITH days AS (
    SELECT day, sum(hits) AS hits, sum(pv) AS pv, sum(bytes) AS bytes, sum(CASE WHEN {{isServerError}} THEN hits ELSE 0 END) AS errors
    FROM {{.Summary "traffic"}} GROUP BY day
), active AS (
    SELECT days.day,
        sum(n) FILTER (WHERE r.day > days.day - 7 AND (previous IS NULL OR previous <= days.day - 7)) AS wau,
        sum(n) FILTER (WHERE previous IS NULL OR previous <= days.day - 30) AS mau
    FROM days JOIN (SELECT day, previous, sum(n) AS n FROM {{.MonthReturns}} GROUP BY day, previous) r
        ON r.day <= days.day AND r.day > days.day - 30
    GROUP BY days.day
), arrivals AS (
    SELECT day, sum(visitors) AS visitors FROM {{.NewVisitors}} GROUP BY day
)
SELECT day AS date, hits, pv, coalesce(uv, 0) AS uv, bytes, errors,
    coalesce(wau, 0) AS wau, coalesce(mau, 0) AS mau, coalesce(visitors, 0) AS new
FROM days LEFT JOIN ({{template "daily_uv.sql" .}}) USING (day) LEFT JOIN active USING (day) LEFT JOIN arrivals USING (day)
