SELECT day, sum(n) AS uv FROM {{.Summary "visitor_returns"}} GROUP BY day
