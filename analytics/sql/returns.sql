{{/*
Counts a day's subjects (visitors or clients) by the previous day on which each was seen. Distinct
counts are not additive, but these are: in any range, each subject is counted on the one day whose
previous day is outside the range.
*/ -}}
{{$current := printf "(SELECT %s AS subject%s, day, true AS is_counted, %s FROM %s WHERE %s)" .Subject .ExtraKeys .Keys .Visitors .Where -}}
WITH earlier AS (
    SELECT {{.Subject}}{{.ExtraKeys}}, max(day), false{{range .KeyNames}}, ''{{end}} FROM {{.EarlierVisitors}}
    WHERE {{.Where}} AND {{.Subject}} IN (SELECT subject FROM {{$current}}) GROUP BY {{.Subject}}{{.ExtraKeys}}
)
SELECT day, previous, {{.Keys}}{{.ExtraKeys}}, count(*) AS n FROM (
    SELECT *, lag(day) OVER (PARTITION BY subject{{.ExtraKeys}} ORDER BY day) AS previous
    FROM (SELECT * FROM {{$current}} UNION ALL SELECT * FROM earlier)
) WHERE is_counted AND (previous IS NULL OR previous < day) GROUP BY day, previous, {{.Keys}}{{.ExtraKeys}}
