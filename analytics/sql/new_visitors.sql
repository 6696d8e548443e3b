{{/* Counts the visitors whose first PV ever, under any filter, is on each day. */ -}}
WITH seen AS (SELECT visitor, day{{.ExtraKeys}} FROM {{.Visitors}} WHERE pv > 0),
first_days AS (
    SELECT visitor, min(day) AS day FROM {{.UnfilteredVisitors}}
    WHERE pv > 0 AND visitor IN (SELECT visitor FROM seen) GROUP BY visitor
)
SELECT day{{.ExtraKeys}}, count(DISTINCT visitor) AS visitors
FROM seen JOIN first_days USING (visitor, day) GROUP BY day{{.ExtraKeys}}
