CREATE TABLE temp001 AS SELECT day, site, hour, status, CAST(count(*) AS BIGINT) AS hits, CAST(count(*) FILTER (WHERE is_pv) AS BIGINT) AS pv, CAST(sum(bytes) AS BIGINT) AS bytes FROM (SELECT * FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-11') WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11' AND true) WHERE true) GROUP BY 1, 2, 3, 4;

SELECT site, sum(hits) AS hits FROM (SELECT day, site, hour, status, hits, pv, bytes FROM temp001 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-11' UNION ALL SELECT day, site, hour, status, hits, pv, bytes FROM files('traffic', '2025-03-10') WHERE true) GROUP BY 1 ORDER BY hits DESC, site LIMIT 1000;

CREATE TABLE temp002 AS SELECT day, site, hour, status, CAST(count(*) AS BIGINT) AS hits, CAST(count(*) FILTER (WHERE is_pv) AS BIGINT) AS pv, CAST(sum(bytes) AS BIGINT) AS bytes FROM (SELECT * FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-11') WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11' AND (day > DATE '2025-03-11' OR hour * 60 + minute >= 540) AND (day < DATE '2025-03-11' OR hour * 60 + minute < 571) AND NOT (status BETWEEN 400 AND 499) AND (path = $value1)) WHERE true) GROUP BY 1, 2, 3, 4;

CREATE TABLE temp003 AS SELECT day, site, visitor, millis FROM (SELECT * FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-11') WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11' AND (day > DATE '2025-03-11' OR hour * 60 + minute >= 540) AND (day < DATE '2025-03-11' OR hour * 60 + minute < 571) AND NOT (status BETWEEN 400 AND 499) AND (path = $value1)) WHERE is_pv);

CREATE TABLE temp004 AS WITH page_views AS (SELECT * FROM (SELECT * FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-11') WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11' AND true) WHERE is_pv))
SELECT day, site, visitor, millis AS first_millis, CAST(last_millis - millis AS INT) AS length_millis, is_last AS bounced,
    path AS entry_path, exit_path, referrer_host, referrer_kind, utm_source, utm_medium, utm_campaign
FROM (
    SELECT *,
        CASE WHEN is_last THEN millis ELSE lead(millis) OVER endpoints END AS last_millis,
        CASE WHEN is_last THEN path ELSE lead(path) OVER endpoints END AS exit_path
    FROM (
        SELECT day, site, visitor, millis, path, referrer_host, referrer_kind, utm_source, utm_medium, utm_campaign,
            coalesce(millis - lag(millis) OVER views > 1800000, true) AS is_first,
            coalesce((lead(millis) OVER views) - millis > 1800000, true) AS is_last
        FROM page_views
        WINDOW views AS (PARTITION BY visitor, day, site
            ORDER BY millis, referrer_kind = 'internal', path, referrer_host, utm_campaign, utm_source, utm_medium)
    ) WHERE is_first OR is_last
    WINDOW endpoints AS (PARTITION BY visitor, day, site ORDER BY millis, is_last)
) WHERE is_first;

CREATE TABLE temp005 AS SELECT v.* FROM (SELECT day, site, visitor, first_millis, length_millis, bounced, entry_path, exit_path, referrer_host, referrer_kind, utm_source, utm_medium, utm_campaign FROM temp004 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') v SEMI JOIN temp003 m ON m.visitor = v.visitor AND m.day = v.day AND m.site = v.site AND m.millis BETWEEN v.first_millis AND v.first_millis + v.length_millis;

CREATE TABLE temp006 AS SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, CAST(count(*) AS BIGINT) AS hits, CAST(count(*) FILTER (WHERE is_pv) AS BIGINT) AS pv, CAST(sum(bytes) AS BIGINT) AS bytes, CAST(count(*) FILTER (WHERE status BETWEEN 400 AND 499) AS BIGINT) AS refused FROM (SELECT * FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-11') WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11' AND (day > DATE '2025-03-11' OR hour * 60 + minute >= 540) AND (day < DATE '2025-03-11' OR hour * 60 + minute < 571) AND NOT (status BETWEEN 400 AND 499) AND (path = $value1)) WHERE true) GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13;

CREATE TABLE temp007 AS WITH earlier AS (
    SELECT visitor, max(day), false, '', '', '', '', '' FROM (SELECT * FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, hits, pv, bytes, refused FROM temp006) WHERE false)
    WHERE pv > 0 AND visitor IN (SELECT subject FROM (SELECT visitor AS subject, day, true AS is_counted, country, bot, browser, system, device FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, hits, pv, bytes, refused FROM temp006) WHERE pv > 0)) GROUP BY visitor
)
SELECT day, previous, country, bot, browser, system, device, count(*) AS n FROM (
    SELECT *, lag(day) OVER (PARTITION BY subject ORDER BY day) AS previous
    FROM (SELECT * FROM (SELECT visitor AS subject, day, true AS is_counted, country, bot, browser, system, device FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, hits, pv, bytes, refused FROM temp006) WHERE pv > 0) UNION ALL SELECT * FROM earlier)
) WHERE is_counted AND (previous IS NULL OR previous < day) GROUP BY day, previous, country, bot, browser, system, device;

CREATE TABLE temp008 AS SELECT day, site, hour, status, CAST(count(*) AS BIGINT) AS hits, CAST(count(*) FILTER (WHERE is_pv) AS BIGINT) AS pv, CAST(sum(bytes) AS BIGINT) AS bytes FROM (SELECT * FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-11') WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11' AND (day > DATE '2025-03-11' OR hour * 60 + minute >= 509) AND (day < DATE '2025-03-11' OR hour * 60 + minute < 540) AND NOT (status BETWEEN 400 AND 499) AND (path = $value1)) WHERE true) GROUP BY 1, 2, 3, 4;

CREATE TABLE temp009 AS SELECT day, site, visitor, millis FROM (SELECT * FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-11') WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11' AND (day > DATE '2025-03-11' OR hour * 60 + minute >= 509) AND (day < DATE '2025-03-11' OR hour * 60 + minute < 540) AND NOT (status BETWEEN 400 AND 499) AND (path = $value1)) WHERE is_pv);

CREATE TABLE temp010 AS SELECT v.* FROM (SELECT day, site, visitor, first_millis, length_millis, bounced, entry_path, exit_path, referrer_host, referrer_kind, utm_source, utm_medium, utm_campaign FROM temp004 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') v SEMI JOIN temp009 m ON m.visitor = v.visitor AND m.day = v.day AND m.site = v.site AND m.millis BETWEEN v.first_millis AND v.first_millis + v.length_millis;

CREATE TABLE temp011 AS SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, CAST(count(*) AS BIGINT) AS hits, CAST(count(*) FILTER (WHERE is_pv) AS BIGINT) AS pv, CAST(sum(bytes) AS BIGINT) AS bytes, CAST(count(*) FILTER (WHERE status BETWEEN 400 AND 499) AS BIGINT) AS refused FROM (SELECT * FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-11') WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11' AND (day > DATE '2025-03-11' OR hour * 60 + minute >= 509) AND (day < DATE '2025-03-11' OR hour * 60 + minute < 540) AND NOT (status BETWEEN 400 AND 499) AND (path = $value1)) WHERE true) GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13;

CREATE TABLE temp012 AS WITH earlier AS (
    SELECT visitor, max(day), false, '', '', '', '', '' FROM (SELECT * FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, hits, pv, bytes, refused FROM temp011) WHERE false)
    WHERE pv > 0 AND visitor IN (SELECT subject FROM (SELECT visitor AS subject, day, true AS is_counted, country, bot, browser, system, device FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, hits, pv, bytes, refused FROM temp011) WHERE pv > 0)) GROUP BY visitor
)
SELECT day, previous, country, bot, browser, system, device, count(*) AS n FROM (
    SELECT *, lag(day) OVER (PARTITION BY subject ORDER BY day) AS previous
    FROM (SELECT * FROM (SELECT visitor AS subject, day, true AS is_counted, country, bot, browser, system, device FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, hits, pv, bytes, refused FROM temp011) WHERE pv > 0) UNION ALL SELECT * FROM earlier)
) WHERE is_counted AND (previous IS NULL OR previous < day) GROUP BY day, previous, country, bot, browser, system, device;

CREATE TABLE temp013 AS SELECT day, site, hour, minute, status, CAST(count(*) AS BIGINT) AS hits, CAST(count(*) FILTER (WHERE is_pv) AS BIGINT) AS pv, CAST(sum(bytes) AS BIGINT) AS bytes FROM (SELECT * FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-11') WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11' AND (day > DATE '2025-03-11' OR hour * 60 + minute >= 540) AND (day < DATE '2025-03-11' OR hour * 60 + minute < 571) AND NOT (status BETWEEN 400 AND 499) AND (path = $value1)) WHERE true) GROUP BY 1, 2, 3, 4, 5;

CREATE TABLE temp014 AS SELECT day, site, hour, minute, request_ms, count(*) AS hits FROM (SELECT * FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-11') WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11' AND (day > DATE '2025-03-11' OR hour * 60 + minute >= 540) AND (day < DATE '2025-03-11' OR hour * 60 + minute < 571) AND NOT (status BETWEEN 400 AND 499) AND (path = $value1)) WHERE request_ms BETWEEN 0 AND 2147483647) GROUP BY 1, 2, 3, 4, 5;

SELECT * FROM
    (
        SELECT sum(hits) AS hits, sum(pv) AS pv, sum(bytes) AS bytes, sum(hits) FILTER (WHERE status BETWEEN 500 AND 599) AS errors
        FROM (SELECT day, site, hour, status, hits, pv, bytes FROM temp002)
    ),
    (
        SELECT count(*) AS visits, count(*) FILTER (WHERE bounced) AS bounces, sum(length_millis) AS visit_millis
        FROM temp005
    ),
    (SELECT sum(n) AS uv FROM temp007 WHERE (previous IS NULL OR previous < DATE '2025-03-11')),
    (SELECT count(DISTINCT client) AS ips FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, hits, pv, bytes, refused FROM temp006) WHERE client <> '');

SELECT * FROM
    (
        SELECT sum(hits) AS hits, sum(pv) AS pv, sum(bytes) AS bytes, sum(hits) FILTER (WHERE status BETWEEN 500 AND 599) AS errors
        FROM (SELECT day, site, hour, status, hits, pv, bytes FROM temp008)
    ),
    (
        SELECT count(*) AS visits, count(*) FILTER (WHERE bounced) AS bounces, sum(length_millis) AS visit_millis
        FROM temp010
    ),
    (SELECT sum(n) AS uv FROM temp012 WHERE (previous IS NULL OR previous < DATE '2025-03-11')),
    (SELECT count(DISTINCT client) AS ips FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, hits, pv, bytes, refused FROM temp011) WHERE client <> '');

SELECT concat(CAST(day AS STRING), 'T', lpad(CAST(hour AS STRING), 2, '0'), ':', lpad(CAST(minute AS STRING), 2, '0')) AS time, hits, pv, coalesce(uv, 0) AS uv, http_2xx, http_3xx, http_4xx, http_5xx
FROM (
    SELECT day, hour, minute, sum(hits) AS hits, sum(pv) AS pv,
        sum(CASE WHEN status BETWEEN 200 AND 299 THEN hits ELSE 0 END) AS http_2xx,
        sum(CASE WHEN status BETWEEN 300 AND 399 THEN hits ELSE 0 END) AS http_3xx,
        sum(CASE WHEN status BETWEEN 400 AND 499 THEN hits ELSE 0 END) AS http_4xx,
        sum(CASE WHEN status BETWEEN 500 AND 599 THEN hits ELSE 0 END) AS http_5xx
    FROM (SELECT day, site, hour, minute, status, hits, pv, bytes FROM temp013)
    GROUP BY day, hour, minute
) LEFT JOIN (
    SELECT day, hour, minute, count(DISTINCT visitor) AS uv FROM (SELECT * FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-11') WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11' AND (day > DATE '2025-03-11' OR hour * 60 + minute >= 540) AND (day < DATE '2025-03-11' OR hour * 60 + minute < 571) AND NOT (status BETWEEN 400 AND 499) AND (path = $value1)) WHERE is_pv) GROUP BY day, hour, minute
) USING (day, hour, minute) ORDER BY time;

WITH latencies AS (
    SELECT * FROM (SELECT day, site, hour, minute, request_ms, hits FROM temp014)
)
SELECT concat(CAST(day AS STRING), 'T', lpad(CAST(hour AS STRING), 2, '0'), ':', lpad(CAST(minute AS STRING), 2, '0')) AS time, p50, p95, p99 FROM (SELECT day, hour, minute, sum(hits) AS hits,
    min(request_ms) FILTER (WHERE 100 * cumulative_hits >= 50 * total_hits) AS p50,
    min(request_ms) FILTER (WHERE 100 * cumulative_hits >= 95 * total_hits) AS p95,
    min(request_ms) FILTER (WHERE 100 * cumulative_hits >= 99 * total_hits) AS p99,
    sum(hits * request_ms) AS total_ms
FROM (
    SELECT *, sum(hits) OVER (PARTITION BY day, hour, minute ORDER BY request_ms) AS cumulative_hits,
        sum(hits) OVER (PARTITION BY day, hour, minute) AS total_hits
    FROM (SELECT day, hour, minute, request_ms, CAST(sum(hits) AS BIGINT) AS hits FROM latencies GROUP BY day, hour, minute, request_ms)
) GROUP BY day, hour, minute
) ORDER BY time;

SELECT * FROM (SELECT entry_path AS path, count(*) AS visits, count(*) FILTER (WHERE bounced) AS bounces FROM temp005 GROUP BY 1) WHERE ($search = '' OR contains(lower(replace(replace(path, 'İ', 'i'), 'Σ', 'σ')), $search)) ORDER BY visits DESC, path LIMIT 50 OFFSET 0;

CREATE TABLE temp015 AS SELECT kind, method, status, CAST(count(*) AS BIGINT) AS hits FROM (SELECT * FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-11') WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11' AND (day > DATE '2025-03-11' OR hour * 60 + minute >= 540) AND (day < DATE '2025-03-11' OR hour * 60 + minute < 571) AND NOT (status BETWEEN 400 AND 499) AND (path = $value1)) WHERE true) GROUP BY 1, 2, 3;

SELECT CASE
    WHEN kind = 'page' THEN 'from a bot'
    WHEN method NOT IN ('GET', '') THEN 'not a GET'
    WHEN status NOT IN (200, 304) THEN 'not answered 200 or 304'
    WHEN kind = 'asset' THEN 'an asset'
    WHEN kind = 'api' THEN 'an API call'
    WHEN kind = 'feed' THEN 'a feed'
    WHEN kind = 'probe' THEN 'a probe'
    WHEN kind = 'background' THEN 'a background request'
    ELSE 'not a GET' END AS reason, sum(hits) AS hits
FROM (SELECT kind, method, status, hits FROM temp015) GROUP BY 1 ORDER BY hits DESC, reason;
