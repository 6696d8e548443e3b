SELECT {{.BucketStart}} AS time, hits, pv, coalesce(uv, 0) AS uv, http_2xx, http_3xx, http_4xx, http_5xx
FROM (
    SELECT {{.BucketKeys}}, sum(hits) AS hits, sum(pv) AS pv,
        sum(CASE WHEN status BETWEEN 200 AND 299 THEN hits ELSE 0 END) AS http_2xx,
        sum(CASE WHEN status BETWEEN 300 AND 399 THEN hits ELSE 0 END) AS http_3xx,
        sum(CASE WHEN status BETWEEN 400 AND 499 THEN hits ELSE 0 END) AS http_4xx,
        sum(CASE WHEN {{isServerError}} THEN hits ELSE 0 END) AS http_5xx
    FROM {{if eq .Grain "minute"}}{{.Summary "minute_traffic"}}{{else}}{{.Summary "traffic"}}{{end}}
    GROUP BY {{.BucketKeys}}
) LEFT JOIN (
{{- if eq .Grain "day"}}
    {{template "daily_uv.sql" .}}
{{- else}}
    SELECT {{.BucketKeys}}, count(DISTINCT visitor) AS uv FROM {{.PageViews}} GROUP BY {{.BucketKeys}}
{{- end}}
) USING ({{.BucketKeys}})
