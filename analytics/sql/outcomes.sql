{{/*
Counts each hit under the first rule that prevents it from being a PV, and the hits that remain
after that rule. Page requests have a summary of their own, since they are classified later.
*/ -}}
SELECT outcome, hits, CASE WHEN outcome = '{{pvOutcome}}' THEN hits ELSE sum(hits) OVER () - sum(hits) OVER (ORDER BY {{outcomeOrder}}) END AS remaining
FROM (
    SELECT {{outcomeExpression}} AS outcome, sum(hits) AS hits
    FROM (
        SELECT kind, method, status, page_rule, false AS is_pv, '' AS bot_reason, hits FROM {{.Summary "request_kinds"}} WHERE NOT {{isPageRequest}}
        UNION ALL
        SELECT kind, 'GET', 200, page_rule, is_pv, bot_reason, hits FROM {{.Summary "page_kinds"}}
    ) GROUP BY 1
)
