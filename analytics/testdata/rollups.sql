CREATE TABLE temp001 AS SELECT day, site, hour, status, CAST(count(*) AS BIGINT) AS hits, CAST(count(*) FILTER (WHERE is_pv) AS BIGINT) AS pv, CAST(sum(bytes) AS BIGINT) AS bytes FROM (SELECT * FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-10') WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10' AND true) WHERE true) GROUP BY 1, 2, 3, 4;

COPY (SELECT * FROM (SELECT day, site, hour, status, hits, pv, bytes FROM temp001 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10') WHERE day = DATE '2025-03-10') TO 'traffic';

CREATE TABLE temp001 AS SELECT day, site, hour, status, country, bot, browser, system, device, CAST(count(*) AS BIGINT) AS hits, CAST(count(*) FILTER (WHERE is_pv) AS BIGINT) AS pv, CAST(sum(bytes) AS BIGINT) AS bytes FROM (SELECT * FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-10') WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10' AND true) WHERE true) GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9;

COPY (SELECT * FROM (SELECT day, site, hour, status, hits, pv, bytes, country, bot, browser, system, device FROM temp001 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10') WHERE day = DATE '2025-03-10') TO 'traffic_with_traits';

CREATE TABLE temp001 AS SELECT millis, day, hour, minute, origin, site, method, kind, status, bytes, request_ms, client, country, region, city, network, visitor, bot, browser, system, device, referrer_host, referrer, referrer_kind, path, utm_source, utm_medium, utm_campaign, utm_term, utm_content, target, logged_offset, peer, forwarded, protocol, agent, upstream_ms, bot_category, is_pv FROM (SELECT * FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-10') WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10' AND true) WHERE true) WHERE status BETWEEN 500 AND 599;

COPY (SELECT * FROM (SELECT millis, day, hour, minute, origin, site, method, kind, status, bytes, request_ms, client, country, region, city, network, visitor, bot, browser, system, device, referrer_host, referrer, referrer_kind, path, utm_source, utm_medium, utm_campaign, utm_term, utm_content, target, logged_offset, peer, forwarded, protocol, agent, upstream_ms, bot_category, is_pv FROM temp001 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10') WHERE day = DATE '2025-03-10') TO 'error_hits';

CREATE TABLE temp001 AS SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, CAST(count(*) AS BIGINT) AS hits, CAST(count(*) FILTER (WHERE is_pv) AS BIGINT) AS pv, CAST(sum(bytes) AS BIGINT) AS bytes, CAST(count(*) FILTER (WHERE status BETWEEN 400 AND 499) AS BIGINT) AS refused FROM (SELECT * FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-10') WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10' AND true) WHERE true) GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13;

COPY (SELECT * FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, hits, pv, bytes, refused FROM temp001 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10') WHERE day = DATE '2025-03-10') TO 'visitors';

CREATE TABLE temp001 AS WITH page_views AS (SELECT * FROM (SELECT * FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-10') WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10' AND true) WHERE is_pv))
SELECT day, site, visitor, millis AS first_millis, CAST(last_millis - millis AS INT) AS length_millis, is_last AS bounced,
    path AS entry_path, exit_path, referrer_host, referrer_kind, utm_source, utm_medium, utm_campaign, country, bot, browser, system, device
FROM (
    SELECT *,
        CASE WHEN is_last THEN millis ELSE lead(millis) OVER endpoints END AS last_millis,
        CASE WHEN is_last THEN path ELSE lead(path) OVER endpoints END AS exit_path
    FROM (
        SELECT day, site, visitor, millis, path, referrer_host, referrer_kind, utm_source, utm_medium, utm_campaign, country, bot, browser, system, device,
            coalesce(millis - lag(millis) OVER views > 1800000, true) AS is_first,
            coalesce((lead(millis) OVER views) - millis > 1800000, true) AS is_last
        FROM page_views
        WINDOW views AS (PARTITION BY visitor, day, site
            ORDER BY millis, referrer_kind = 'internal', path, referrer_host, utm_campaign, utm_source, utm_medium)
    ) WHERE is_first OR is_last
    WINDOW endpoints AS (PARTITION BY visitor, day, site ORDER BY millis, is_last)
) WHERE is_first;

COPY (SELECT * FROM (SELECT day, site, visitor, first_millis, length_millis, bounced, entry_path, exit_path, referrer_host, referrer_kind, utm_source, utm_medium, utm_campaign, country, bot, browser, system, device FROM temp001 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10') WHERE day = DATE '2025-03-10') TO 'visits_with_traits';

CREATE TABLE temp001 AS SELECT path, day, site, count(*) AS pv FROM (SELECT * FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-10') WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10' AND true) WHERE is_pv) GROUP BY 1, 2, 3;

COPY (SELECT * FROM (SELECT path, pv, day, site FROM temp001 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10') WHERE day = DATE '2025-03-10' ORDER BY path) TO 'pages';

CREATE TABLE temp001 AS SELECT path, day, site, country, bot, browser, system, device, count(*) AS pv FROM (SELECT * FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-10') WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10' AND true) WHERE is_pv) GROUP BY 1, 2, 3, 4, 5, 6, 7, 8;

COPY (SELECT * FROM (SELECT path, pv, day, site, country, bot, browser, system, device FROM temp001 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10') WHERE day = DATE '2025-03-10' ORDER BY path) TO 'pages_with_traits';

CREATE TABLE temp001 AS SELECT path, day, site, CAST(count(*) AS BIGINT) AS hits, CAST(sum(bytes) AS BIGINT) AS bytes FROM (SELECT * FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-10') WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10' AND true) WHERE kind = 'asset') GROUP BY 1, 2, 3;

COPY (SELECT * FROM (SELECT path, hits, bytes, day, site FROM temp001 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10') WHERE day = DATE '2025-03-10' ORDER BY path) TO 'assets';

CREATE TABLE temp001 AS SELECT path, status, split_part(split_part(split_part(referrer, '?', 1), '#', 1), ';', 1) AS referrer, day, site, count(*) AS hits FROM (SELECT * FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-10') WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10' AND true) WHERE status BETWEEN 404 AND 599) WHERE status = 404 OR status BETWEEN 500 AND 599 GROUP BY 1, 2, 3, 4, 5;

COPY (SELECT * FROM (SELECT path, status, referrer, hits, day, site FROM temp001 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10') WHERE day = DATE '2025-03-10' ORDER BY path) TO 'failures';

CREATE TABLE temp001 AS SELECT day, site, hour, request_ms, count(*) AS hits FROM (SELECT * FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-10') WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10' AND true) WHERE request_ms BETWEEN 0 AND 2147483647) GROUP BY 1, 2, 3, 4;

COPY (SELECT * FROM (SELECT day, site, hour, request_ms, hits FROM temp001 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10') WHERE day = DATE '2025-03-10') TO 'hour_latency';

CREATE TABLE temp001 AS SELECT path, request_ms, day, site, count(*) AS hits FROM (SELECT * FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-10') WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10' AND true) WHERE request_ms BETWEEN 0 AND 2147483647) GROUP BY 1, 2, 3, 4;

COPY (SELECT * FROM (SELECT path, request_ms, hits, day, site FROM temp001 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10') WHERE day = DATE '2025-03-10' ORDER BY path) TO 'path_latency';

CREATE TABLE temp001 AS WITH earlier AS (
    SELECT visitor, max(day), false, '', '', '', '', '' FROM (SELECT * FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, hits, pv, bytes, refused FROM files('visitors', '2025-03-10') WHERE true) WHERE false)
    WHERE pv > 0 AND visitor IN (SELECT subject FROM (SELECT visitor AS subject, day, true AS is_counted, country, bot, browser, system, device FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, hits, pv, bytes, refused FROM files('visitors', '2025-03-10') WHERE true) WHERE pv > 0)) GROUP BY visitor
)
SELECT day, previous, country, bot, browser, system, device, count(*) AS n FROM (
    SELECT *, lag(day) OVER (PARTITION BY subject ORDER BY day) AS previous
    FROM (SELECT * FROM (SELECT visitor AS subject, day, true AS is_counted, country, bot, browser, system, device FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, hits, pv, bytes, refused FROM files('visitors', '2025-03-10') WHERE true) WHERE pv > 0) UNION ALL SELECT * FROM earlier)
) WHERE is_counted AND (previous IS NULL OR previous < day) GROUP BY day, previous, country, bot, browser, system, device;

COPY (SELECT * FROM (SELECT day, previous, country, bot, browser, system, device, n FROM temp001 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10') WHERE day = DATE '2025-03-10') TO 'visitor_returns';

CREATE TABLE temp001 AS WITH earlier AS (
    SELECT visitor, site, max(day), false, '', '', '', '', '' FROM (SELECT * FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, hits, pv, bytes, refused FROM files('visitors', '2025-03-10') WHERE true) WHERE false)
    WHERE pv > 0 AND visitor IN (SELECT subject FROM (SELECT visitor AS subject, site, day, true AS is_counted, country, bot, browser, system, device FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, hits, pv, bytes, refused FROM files('visitors', '2025-03-10') WHERE true) WHERE pv > 0)) GROUP BY visitor, site
)
SELECT day, previous, country, bot, browser, system, device, site, count(*) AS n FROM (
    SELECT *, lag(day) OVER (PARTITION BY subject, site ORDER BY day) AS previous
    FROM (SELECT * FROM (SELECT visitor AS subject, site, day, true AS is_counted, country, bot, browser, system, device FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, hits, pv, bytes, refused FROM files('visitors', '2025-03-10') WHERE true) WHERE pv > 0) UNION ALL SELECT * FROM earlier)
) WHERE is_counted AND (previous IS NULL OR previous < day) GROUP BY day, previous, country, bot, browser, system, device, site;

COPY (SELECT * FROM (SELECT day, previous, country, bot, browser, system, device, n, site FROM temp001 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10') WHERE day = DATE '2025-03-10') TO 'visitor_returns_by_site';

CREATE TABLE temp001 AS WITH earlier AS (
    SELECT client, max(day), false, '' FROM (SELECT * FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, hits, pv, bytes, refused FROM files('visitors', '2025-03-10') WHERE true) WHERE false)
    WHERE client <> '' AND client IN (SELECT subject FROM (SELECT client AS subject, day, true AS is_counted, country FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, hits, pv, bytes, refused FROM files('visitors', '2025-03-10') WHERE true) WHERE client <> '')) GROUP BY client
)
SELECT day, previous, country, count(*) AS n FROM (
    SELECT *, lag(day) OVER (PARTITION BY subject ORDER BY day) AS previous
    FROM (SELECT * FROM (SELECT client AS subject, day, true AS is_counted, country FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, hits, pv, bytes, refused FROM files('visitors', '2025-03-10') WHERE true) WHERE client <> '') UNION ALL SELECT * FROM earlier)
) WHERE is_counted AND (previous IS NULL OR previous < day) GROUP BY day, previous, country;

COPY (SELECT * FROM (SELECT day, previous, country, n FROM temp001 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10') WHERE day = DATE '2025-03-10') TO 'client_returns';

CREATE TABLE temp001 AS WITH earlier AS (
    SELECT client, site, max(day), false, '' FROM (SELECT * FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, hits, pv, bytes, refused FROM files('visitors', '2025-03-10') WHERE true) WHERE false)
    WHERE client <> '' AND client IN (SELECT subject FROM (SELECT client AS subject, site, day, true AS is_counted, country FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, hits, pv, bytes, refused FROM files('visitors', '2025-03-10') WHERE true) WHERE client <> '')) GROUP BY client, site
)
SELECT day, previous, country, site, count(*) AS n FROM (
    SELECT *, lag(day) OVER (PARTITION BY subject, site ORDER BY day) AS previous
    FROM (SELECT * FROM (SELECT client AS subject, site, day, true AS is_counted, country FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, hits, pv, bytes, refused FROM files('visitors', '2025-03-10') WHERE true) WHERE client <> '') UNION ALL SELECT * FROM earlier)
) WHERE is_counted AND (previous IS NULL OR previous < day) GROUP BY day, previous, country, site;

COPY (SELECT * FROM (SELECT day, previous, country, n, site FROM temp001 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10') WHERE day = DATE '2025-03-10') TO 'client_returns_by_site';

CREATE TABLE temp001 AS WITH seen AS (SELECT visitor, day, country, bot, browser, system, device FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, hits, pv, bytes, refused FROM files('visitors', '2025-03-10') WHERE true) WHERE pv > 0),
first_days AS (
    SELECT visitor, min(day) AS day FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, hits, pv, bytes, refused FROM files('visitors', '2025-03-10') WHERE true)
    WHERE pv > 0 AND visitor IN (SELECT visitor FROM seen) GROUP BY visitor
)
SELECT day, country, bot, browser, system, device, count(DISTINCT visitor) AS visitors
FROM seen JOIN first_days USING (visitor, day) GROUP BY day, country, bot, browser, system, device;

COPY (SELECT * FROM (SELECT day, visitors, country, bot, browser, system, device FROM temp001 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10') WHERE day = DATE '2025-03-10') TO 'newcomers_with_traits';

CREATE TABLE temp001 AS WITH seen AS (SELECT visitor, day, site FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, hits, pv, bytes, refused FROM files('visitors', '2025-03-10') WHERE true) WHERE pv > 0),
first_days AS (
    SELECT visitor, min(day) AS day FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, hits, pv, bytes, refused FROM files('visitors', '2025-03-10') WHERE true)
    WHERE pv > 0 AND visitor IN (SELECT visitor FROM seen) GROUP BY visitor
)
SELECT day, site, count(DISTINCT visitor) AS visitors
FROM seen JOIN first_days USING (visitor, day) GROUP BY day, site;

COPY (SELECT * FROM (SELECT day, visitors, site FROM temp001 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10') WHERE day = DATE '2025-03-10') TO 'newcomers_by_site';
