{{/*
If bots sent most of a client's hits, it has the name of the bot with the most. Clients are so
numerous that those up to the requested page are selected first, and only they are aggregated.
*/ -}}
SELECT client, max(country) AS code,
    CASE WHEN 2 * sum(hits) FILTER (WHERE bot <> '') > sum(hits)
        THEN min(bot) FILTER (WHERE bot <> '' AND hits = max_bot_hits) ELSE '' END AS bot,
    sum(hits) AS hits, sum(refused) AS refused, sum(bytes) AS bytes
FROM (
    SELECT *, max(CASE WHEN bot <> '' THEN hits END) OVER (PARTITION BY client) AS max_bot_hits
    FROM (
        SELECT client, bot, max(country) AS country, sum(hits) AS hits, sum(refused) AS refused, sum(bytes) AS bytes
        FROM {{.Summary "visitors"}} WHERE client IN (
            SELECT client FROM {{.Summary "visitors"}} WHERE client <> '' AND {{matchesSearch "client"}}
            GROUP BY client ORDER BY sum(hits) DESC, client {{.LimitThroughPage}}
        ) GROUP BY client, bot
    )
) GROUP BY client
