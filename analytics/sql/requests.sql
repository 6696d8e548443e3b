{{/* Rows that display differently never tie in this order, so consecutive pages neither skip nor repeat any. */ -}}
{{$order := "millis DESC, visitor, target, status, site, method, bytes, request_ms NULLS LAST, referrer" -}}
SELECT concat({{.MinuteStart}}, ':', lpad(CAST(CAST(floor(millis % 60000 / 1000) AS INT) AS STRING), 2, '0')) AS time,
    site, client, country AS code, method, target, status, bytes, request_ms, referrer, agent
FROM (SELECT * FROM {{.Hits}} WHERE {{matchesSearch "target"}} ORDER BY {{$order}} {{.LimitToPage}})
ORDER BY {{$order}}
