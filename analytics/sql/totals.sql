SELECT * FROM
    (
        SELECT sum(hits) AS hits, sum(pv) AS pv, sum(bytes) AS bytes, sum(hits) FILTER (WHERE {{isServerError}}) AS errors
        FROM {{.Summary "traffic"}}
    ),
    (
        SELECT sum(visits) AS visits, sum(visits) FILTER (WHERE is_exit) AS bounces, sum(length_millis) AS visit_millis
        FROM {{.VisitSources}} WHERE is_entry
    ),
    (SELECT sum(n) AS uv FROM {{.Summary "visitor_returns"}} WHERE {{.IsFirstInRange}}),
{{- if .HasRollup "client_returns"}}
    (SELECT sum(n) AS ips FROM {{.Summary "client_returns"}} WHERE {{.IsFirstInRange}})
{{- else}}
    (SELECT count(DISTINCT client) AS ips FROM {{.Summary "visitors"}} WHERE client <> '')
{{- end}}
