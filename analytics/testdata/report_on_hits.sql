CREATE TABLE temp001 AS SELECT day, site, hour, status, CAST(count(*) AS BIGINT) AS hits, CAST(count(*) FILTER (WHERE is_pv) AS BIGINT) AS pv, CAST(sum(bytes) AS BIGINT) AS bytes FROM (SELECT * FROM (SELECT * FROM (SELECT *, CASE WHEN NOT (kind = 'page' OR page_rule <> '') AND (method NOT IN ('GET', '') OR kind = 'other' AND status IN (200, 304)) THEN 'method' WHEN status NOT IN (200, 304) THEN 'status' WHEN kind = 'asset' THEN 'asset' WHEN kind = 'api' THEN 'api' WHEN kind = 'feed' THEN 'feed' WHEN kind = 'probe' THEN 'probe' WHEN kind = 'background' AND page_rule = '' THEN 'background' WHEN page_rule = 'embedded' THEN 'embedded' WHEN page_rule = 'frame' THEN 'frame' WHEN page_rule = 'prefetch' THEN 'prefetch' WHEN page_rule = 'subrequest' THEN 'subrequest' WHEN NOT is_pv AND bot_reason = '' THEN 'bot' WHEN NOT is_pv THEN 'suspected' WHEN true THEN 'pv' END AS outcome FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-11'))) WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11' AND true) WHERE true) GROUP BY 1, 2, 3, 4;

CREATE TABLE temp002 AS SELECT day, site, visitor, CASE WHEN visit_edge = 2 THEN millis - visit_ms ELSE millis END AS first_millis, visit_ms AS length_millis, visit_edge <> 2 AS is_entry, visit_edge <> 1 AS is_exit, path, referrer_host, referrer_kind, utm_source, utm_medium, utm_campaign FROM (SELECT * FROM (SELECT * FROM (SELECT *, CASE WHEN NOT (kind = 'page' OR page_rule <> '') AND (method NOT IN ('GET', '') OR kind = 'other' AND status IN (200, 304)) THEN 'method' WHEN status NOT IN (200, 304) THEN 'status' WHEN kind = 'asset' THEN 'asset' WHEN kind = 'api' THEN 'api' WHEN kind = 'feed' THEN 'feed' WHEN kind = 'probe' THEN 'probe' WHEN kind = 'background' AND page_rule = '' THEN 'background' WHEN page_rule = 'embedded' THEN 'embedded' WHEN page_rule = 'frame' THEN 'frame' WHEN page_rule = 'prefetch' THEN 'prefetch' WHEN page_rule = 'subrequest' THEN 'subrequest' WHEN NOT is_pv AND bot_reason = '' THEN 'bot' WHEN NOT is_pv THEN 'suspected' WHEN true THEN 'pv' END AS outcome FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-11'))) WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11' AND true) WHERE (kind = 'page' OR page_rule <> '')) WHERE is_pv AND visit_edge > 0;

CREATE TABLE temp003 AS SELECT referrer_host, referrer_kind, utm_source, utm_medium, utm_campaign, is_entry, is_exit, count(*) AS visits, CAST(sum(length_millis) AS BIGINT) AS length_millis FROM (SELECT day, site, visitor, first_millis, length_millis, is_entry, is_exit, path, referrer_host, referrer_kind, utm_source, utm_medium, utm_campaign FROM temp002 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') GROUP BY referrer_host, referrer_kind, utm_source, utm_medium, utm_campaign, is_entry, is_exit;

CREATE TABLE temp004 AS SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, proxy, bot_reason, CAST(count(*) AS BIGINT) AS hits, CAST(count(*) FILTER (WHERE is_pv) AS BIGINT) AS pv, CAST(sum(bytes) AS BIGINT) AS bytes, CAST(count(*) FILTER (WHERE status BETWEEN 400 AND 499) AS BIGINT) AS refused FROM (SELECT * FROM (SELECT * FROM (SELECT *, CASE WHEN NOT (kind = 'page' OR page_rule <> '') AND (method NOT IN ('GET', '') OR kind = 'other' AND status IN (200, 304)) THEN 'method' WHEN status NOT IN (200, 304) THEN 'status' WHEN kind = 'asset' THEN 'asset' WHEN kind = 'api' THEN 'api' WHEN kind = 'feed' THEN 'feed' WHEN kind = 'probe' THEN 'probe' WHEN kind = 'background' AND page_rule = '' THEN 'background' WHEN page_rule = 'embedded' THEN 'embedded' WHEN page_rule = 'frame' THEN 'frame' WHEN page_rule = 'prefetch' THEN 'prefetch' WHEN page_rule = 'subrequest' THEN 'subrequest' WHEN NOT is_pv AND bot_reason = '' THEN 'bot' WHEN NOT is_pv THEN 'suspected' WHEN true THEN 'pv' END AS outcome FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-11'))) WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11' AND true) WHERE true) GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15;

CREATE TABLE temp005 AS SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, proxy, bot_reason, CAST(count(*) AS BIGINT) AS hits, CAST(count(*) FILTER (WHERE is_pv) AS BIGINT) AS pv, CAST(sum(bytes) AS BIGINT) AS bytes, CAST(count(*) FILTER (WHERE status BETWEEN 400 AND 499) AS BIGINT) AS refused FROM (SELECT * FROM (SELECT * FROM (SELECT *, CASE WHEN NOT (kind = 'page' OR page_rule <> '') AND (method NOT IN ('GET', '') OR kind = 'other' AND status IN (200, 304)) THEN 'method' WHEN status NOT IN (200, 304) THEN 'status' WHEN kind = 'asset' THEN 'asset' WHEN kind = 'api' THEN 'api' WHEN kind = 'feed' THEN 'feed' WHEN kind = 'probe' THEN 'probe' WHEN kind = 'background' AND page_rule = '' THEN 'background' WHEN page_rule = 'embedded' THEN 'embedded' WHEN page_rule = 'frame' THEN 'frame' WHEN page_rule = 'prefetch' THEN 'prefetch' WHEN page_rule = 'subrequest' THEN 'subrequest' WHEN NOT is_pv AND bot_reason = '' THEN 'bot' WHEN NOT is_pv THEN 'suspected' WHEN true THEN 'pv' END AS outcome FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-10'))) WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10' AND true) WHERE true) GROUP BY 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15;

CREATE TABLE temp006 AS WITH earlier AS (
    SELECT visitor, max(day), false, '', '', '', '', '' FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, proxy, bot_reason, hits, pv, bytes, refused FROM temp005 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10')
    WHERE pv > 0 AND visitor IN (SELECT subject FROM (SELECT visitor AS subject, day, true AS is_counted, country, bot, browser, system, device FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, proxy, bot_reason, hits, pv, bytes, refused FROM temp004 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') WHERE pv > 0)) GROUP BY visitor
)
SELECT day, previous, country, bot, browser, system, device, count(*) AS n FROM (
    SELECT *, lag(day) OVER (PARTITION BY subject ORDER BY day) AS previous
    FROM (SELECT * FROM (SELECT visitor AS subject, day, true AS is_counted, country, bot, browser, system, device FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, proxy, bot_reason, hits, pv, bytes, refused FROM temp004 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') WHERE pv > 0) UNION ALL SELECT * FROM earlier)
) WHERE is_counted AND (previous IS NULL OR previous < day) GROUP BY day, previous, country, bot, browser, system, device;

CREATE TABLE temp007 AS SELECT day, site, hour, status, CAST(count(*) AS BIGINT) AS hits, CAST(count(*) FILTER (WHERE is_pv) AS BIGINT) AS pv, CAST(sum(bytes) AS BIGINT) AS bytes FROM (SELECT * FROM (SELECT * FROM (SELECT *, CASE WHEN NOT (kind = 'page' OR page_rule <> '') AND (method NOT IN ('GET', '') OR kind = 'other' AND status IN (200, 304)) THEN 'method' WHEN status NOT IN (200, 304) THEN 'status' WHEN kind = 'asset' THEN 'asset' WHEN kind = 'api' THEN 'api' WHEN kind = 'feed' THEN 'feed' WHEN kind = 'probe' THEN 'probe' WHEN kind = 'background' AND page_rule = '' THEN 'background' WHEN page_rule = 'embedded' THEN 'embedded' WHEN page_rule = 'frame' THEN 'frame' WHEN page_rule = 'prefetch' THEN 'prefetch' WHEN page_rule = 'subrequest' THEN 'subrequest' WHEN NOT is_pv AND bot_reason = '' THEN 'bot' WHEN NOT is_pv THEN 'suspected' WHEN true THEN 'pv' END AS outcome FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-10'))) WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10' AND true) WHERE true) GROUP BY 1, 2, 3, 4;

CREATE TABLE temp008 AS SELECT day, site, visitor, CASE WHEN visit_edge = 2 THEN millis - visit_ms ELSE millis END AS first_millis, visit_ms AS length_millis, visit_edge <> 2 AS is_entry, visit_edge <> 1 AS is_exit, path, referrer_host, referrer_kind, utm_source, utm_medium, utm_campaign FROM (SELECT * FROM (SELECT * FROM (SELECT *, CASE WHEN NOT (kind = 'page' OR page_rule <> '') AND (method NOT IN ('GET', '') OR kind = 'other' AND status IN (200, 304)) THEN 'method' WHEN status NOT IN (200, 304) THEN 'status' WHEN kind = 'asset' THEN 'asset' WHEN kind = 'api' THEN 'api' WHEN kind = 'feed' THEN 'feed' WHEN kind = 'probe' THEN 'probe' WHEN kind = 'background' AND page_rule = '' THEN 'background' WHEN page_rule = 'embedded' THEN 'embedded' WHEN page_rule = 'frame' THEN 'frame' WHEN page_rule = 'prefetch' THEN 'prefetch' WHEN page_rule = 'subrequest' THEN 'subrequest' WHEN NOT is_pv AND bot_reason = '' THEN 'bot' WHEN NOT is_pv THEN 'suspected' WHEN true THEN 'pv' END AS outcome FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-10'))) WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10' AND true) WHERE (kind = 'page' OR page_rule <> '')) WHERE is_pv AND visit_edge > 0;

CREATE TABLE temp009 AS SELECT referrer_host, referrer_kind, utm_source, utm_medium, utm_campaign, is_entry, is_exit, count(*) AS visits, CAST(sum(length_millis) AS BIGINT) AS length_millis FROM (SELECT day, site, visitor, first_millis, length_millis, is_entry, is_exit, path, referrer_host, referrer_kind, utm_source, utm_medium, utm_campaign FROM temp008 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10') GROUP BY referrer_host, referrer_kind, utm_source, utm_medium, utm_campaign, is_entry, is_exit;

CREATE TABLE temp010 AS WITH earlier AS (
    SELECT visitor, max(day), false, '', '', '', '', '' FROM (SELECT * FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, proxy, bot_reason, hits, pv, bytes, refused FROM temp005 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10') WHERE false)
    WHERE pv > 0 AND visitor IN (SELECT subject FROM (SELECT visitor AS subject, day, true AS is_counted, country, bot, browser, system, device FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, proxy, bot_reason, hits, pv, bytes, refused FROM temp005 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10') WHERE pv > 0)) GROUP BY visitor
)
SELECT day, previous, country, bot, browser, system, device, count(*) AS n FROM (
    SELECT *, lag(day) OVER (PARTITION BY subject ORDER BY day) AS previous
    FROM (SELECT * FROM (SELECT visitor AS subject, day, true AS is_counted, country, bot, browser, system, device FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, proxy, bot_reason, hits, pv, bytes, refused FROM temp005 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10') WHERE pv > 0) UNION ALL SELECT * FROM earlier)
) WHERE is_counted AND (previous IS NULL OR previous < day) GROUP BY day, previous, country, bot, browser, system, device;

CREATE TABLE temp011 AS SELECT path, status, split_part(split_part(split_part(referrer, '?', 1), '#', 1), ';', 1) AS referrer, count(*) AS hits FROM (SELECT * FROM (SELECT * FROM (SELECT *, CASE WHEN NOT (kind = 'page' OR page_rule <> '') AND (method NOT IN ('GET', '') OR kind = 'other' AND status IN (200, 304)) THEN 'method' WHEN status NOT IN (200, 304) THEN 'status' WHEN kind = 'asset' THEN 'asset' WHEN kind = 'api' THEN 'api' WHEN kind = 'feed' THEN 'feed' WHEN kind = 'probe' THEN 'probe' WHEN kind = 'background' AND page_rule = '' THEN 'background' WHEN page_rule = 'embedded' THEN 'embedded' WHEN page_rule = 'frame' THEN 'frame' WHEN page_rule = 'prefetch' THEN 'prefetch' WHEN page_rule = 'subrequest' THEN 'subrequest' WHEN NOT is_pv AND bot_reason = '' THEN 'bot' WHEN NOT is_pv THEN 'suspected' WHEN true THEN 'pv' END AS outcome FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-11'))) WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11' AND true) WHERE status BETWEEN 404 AND 599) WHERE status = 404 OR status BETWEEN 500 AND 599 GROUP BY 1, 2, 3;

CREATE TABLE temp012 AS SELECT day, site, hour, request_ms, count(*) AS hits FROM (SELECT * FROM (SELECT * FROM (SELECT *, CASE WHEN NOT (kind = 'page' OR page_rule <> '') AND (method NOT IN ('GET', '') OR kind = 'other' AND status IN (200, 304)) THEN 'method' WHEN status NOT IN (200, 304) THEN 'status' WHEN kind = 'asset' THEN 'asset' WHEN kind = 'api' THEN 'api' WHEN kind = 'feed' THEN 'feed' WHEN kind = 'probe' THEN 'probe' WHEN kind = 'background' AND page_rule = '' THEN 'background' WHEN page_rule = 'embedded' THEN 'embedded' WHEN page_rule = 'frame' THEN 'frame' WHEN page_rule = 'prefetch' THEN 'prefetch' WHEN page_rule = 'subrequest' THEN 'subrequest' WHEN NOT is_pv AND bot_reason = '' THEN 'bot' WHEN NOT is_pv THEN 'suspected' WHEN true THEN 'pv' END AS outcome FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-11'))) WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11' AND true) WHERE request_ms BETWEEN 0 AND 2147483647) GROUP BY 1, 2, 3, 4;

CREATE TABLE temp013 AS SELECT path, request_ms, count(*) AS hits FROM (SELECT * FROM (SELECT * FROM (SELECT *, CASE WHEN NOT (kind = 'page' OR page_rule <> '') AND (method NOT IN ('GET', '') OR kind = 'other' AND status IN (200, 304)) THEN 'method' WHEN status NOT IN (200, 304) THEN 'status' WHEN kind = 'asset' THEN 'asset' WHEN kind = 'api' THEN 'api' WHEN kind = 'feed' THEN 'feed' WHEN kind = 'probe' THEN 'probe' WHEN kind = 'background' AND page_rule = '' THEN 'background' WHEN page_rule = 'embedded' THEN 'embedded' WHEN page_rule = 'frame' THEN 'frame' WHEN page_rule = 'prefetch' THEN 'prefetch' WHEN page_rule = 'subrequest' THEN 'subrequest' WHEN NOT is_pv AND bot_reason = '' THEN 'bot' WHEN NOT is_pv THEN 'suspected' WHEN true THEN 'pv' END AS outcome FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-11'))) WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11' AND true) WHERE request_ms BETWEEN 0 AND 2147483647) GROUP BY 1, 2;

CREATE TABLE temp014 AS SELECT path, count(*) AS pv FROM (SELECT * FROM (SELECT * FROM (SELECT *, CASE WHEN NOT (kind = 'page' OR page_rule <> '') AND (method NOT IN ('GET', '') OR kind = 'other' AND status IN (200, 304)) THEN 'method' WHEN status NOT IN (200, 304) THEN 'status' WHEN kind = 'asset' THEN 'asset' WHEN kind = 'api' THEN 'api' WHEN kind = 'feed' THEN 'feed' WHEN kind = 'probe' THEN 'probe' WHEN kind = 'background' AND page_rule = '' THEN 'background' WHEN page_rule = 'embedded' THEN 'embedded' WHEN page_rule = 'frame' THEN 'frame' WHEN page_rule = 'prefetch' THEN 'prefetch' WHEN page_rule = 'subrequest' THEN 'subrequest' WHEN NOT is_pv AND bot_reason = '' THEN 'bot' WHEN NOT is_pv THEN 'suspected' WHEN true THEN 'pv' END AS outcome FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-11'))) WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11' AND true) WHERE (kind = 'page' OR page_rule <> '')) WHERE is_pv GROUP BY 1;

CREATE TABLE temp015 AS SELECT path, is_entry, is_exit, count(*) AS visits, CAST(sum(length_millis) AS BIGINT) AS length_millis FROM (SELECT day, site, visitor, first_millis, length_millis, is_entry, is_exit, path, referrer_host, referrer_kind, utm_source, utm_medium, utm_campaign FROM temp002 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') GROUP BY path, is_entry, is_exit;

CREATE TABLE temp016 AS SELECT path, CAST(count(*) AS BIGINT) AS hits, CAST(sum(bytes) AS BIGINT) AS bytes FROM (SELECT * FROM (SELECT * FROM (SELECT *, CASE WHEN NOT (kind = 'page' OR page_rule <> '') AND (method NOT IN ('GET', '') OR kind = 'other' AND status IN (200, 304)) THEN 'method' WHEN status NOT IN (200, 304) THEN 'status' WHEN kind = 'asset' THEN 'asset' WHEN kind = 'api' THEN 'api' WHEN kind = 'feed' THEN 'feed' WHEN kind = 'probe' THEN 'probe' WHEN kind = 'background' AND page_rule = '' THEN 'background' WHEN page_rule = 'embedded' THEN 'embedded' WHEN page_rule = 'frame' THEN 'frame' WHEN page_rule = 'prefetch' THEN 'prefetch' WHEN page_rule = 'subrequest' THEN 'subrequest' WHEN NOT is_pv AND bot_reason = '' THEN 'bot' WHEN NOT is_pv THEN 'suspected' WHEN true THEN 'pv' END AS outcome FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-11'))) WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11' AND true) WHERE kind = 'asset') GROUP BY 1;

CREATE TABLE temp017 AS SELECT kind, method, status, page_rule, CAST(count(*) AS BIGINT) AS hits FROM (SELECT * FROM (SELECT * FROM (SELECT *, CASE WHEN NOT (kind = 'page' OR page_rule <> '') AND (method NOT IN ('GET', '') OR kind = 'other' AND status IN (200, 304)) THEN 'method' WHEN status NOT IN (200, 304) THEN 'status' WHEN kind = 'asset' THEN 'asset' WHEN kind = 'api' THEN 'api' WHEN kind = 'feed' THEN 'feed' WHEN kind = 'probe' THEN 'probe' WHEN kind = 'background' AND page_rule = '' THEN 'background' WHEN page_rule = 'embedded' THEN 'embedded' WHEN page_rule = 'frame' THEN 'frame' WHEN page_rule = 'prefetch' THEN 'prefetch' WHEN page_rule = 'subrequest' THEN 'subrequest' WHEN NOT is_pv AND bot_reason = '' THEN 'bot' WHEN NOT is_pv THEN 'suspected' WHEN true THEN 'pv' END AS outcome FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-11'))) WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11' AND true) WHERE true) GROUP BY 1, 2, 3, 4;

CREATE TABLE temp018 AS SELECT kind, page_rule, is_pv, bot_reason, count(*) AS hits FROM (SELECT * FROM (SELECT * FROM (SELECT *, CASE WHEN NOT (kind = 'page' OR page_rule <> '') AND (method NOT IN ('GET', '') OR kind = 'other' AND status IN (200, 304)) THEN 'method' WHEN status NOT IN (200, 304) THEN 'status' WHEN kind = 'asset' THEN 'asset' WHEN kind = 'api' THEN 'api' WHEN kind = 'feed' THEN 'feed' WHEN kind = 'probe' THEN 'probe' WHEN kind = 'background' AND page_rule = '' THEN 'background' WHEN page_rule = 'embedded' THEN 'embedded' WHEN page_rule = 'frame' THEN 'frame' WHEN page_rule = 'prefetch' THEN 'prefetch' WHEN page_rule = 'subrequest' THEN 'subrequest' WHEN NOT is_pv AND bot_reason = '' THEN 'bot' WHEN NOT is_pv THEN 'suspected' WHEN true THEN 'pv' END AS outcome FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-11'))) WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11' AND true) WHERE (kind = 'page' OR page_rule <> '')) GROUP BY 1, 2, 3, 4;

SELECT * FROM
    (
        SELECT sum(hits) AS hits, sum(pv) AS pv, sum(bytes) AS bytes, sum(hits) FILTER (WHERE status BETWEEN 500 AND 599) AS errors
        FROM (SELECT day, site, hour, status, hits, pv, bytes FROM temp001 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11')
    ),
    (
        SELECT sum(visits) AS visits, sum(visits) FILTER (WHERE is_exit) AS bounces, sum(length_millis) AS visit_millis
        FROM temp003 WHERE is_entry
    ),
    (SELECT sum(n) AS uv FROM (SELECT day, previous, country, bot, browser, system, device, n FROM temp006 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') WHERE (previous IS NULL OR previous < DATE '2025-03-11')),
    (SELECT count(DISTINCT client) AS ips FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, proxy, bot_reason, hits, pv, bytes, refused FROM temp004 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') WHERE client <> '');

SELECT * FROM
    (
        SELECT sum(hits) AS hits, sum(pv) AS pv, sum(bytes) AS bytes, sum(hits) FILTER (WHERE status BETWEEN 500 AND 599) AS errors
        FROM (SELECT day, site, hour, status, hits, pv, bytes FROM temp007 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10')
    ),
    (
        SELECT sum(visits) AS visits, sum(visits) FILTER (WHERE is_exit) AS bounces, sum(length_millis) AS visit_millis
        FROM temp009 WHERE is_entry
    ),
    (SELECT sum(n) AS uv FROM (SELECT day, previous, country, bot, browser, system, device, n FROM temp010 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10') WHERE (previous IS NULL OR previous < DATE '2025-03-10')),
    (SELECT count(DISTINCT client) AS ips FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, proxy, bot_reason, hits, pv, bytes, refused FROM temp005 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10') WHERE client <> '');

SELECT proxy, sum(hits) AS hits, sum(visitors) AS visitors, count(*) AS addresses,
    min(client) FILTER (WHERE hits = max_hits) AS address
FROM (
    SELECT *, max(hits) OVER (PARTITION BY proxy) AS max_hits
    FROM (
        SELECT proxy, client, sum(hits) AS hits, count(DISTINCT visitor) AS visitors
        FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, proxy, bot_reason, hits, pv, bytes, refused FROM temp004 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') WHERE proxy <> '' GROUP BY proxy, client
    )
) GROUP BY proxy ORDER BY proxy;

WITH days AS (
    SELECT day, sum(hits) AS hits, sum(pv) AS pv, sum(bytes) AS bytes, sum(CASE WHEN status BETWEEN 500 AND 599 THEN hits ELSE 0 END) AS errors
    FROM (SELECT day, site, hour, status, hits, pv, bytes FROM temp001 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') GROUP BY day
), active AS (
    SELECT days.day,
        sum(n) FILTER (WHERE r.day > days.day - 7 AND (previous IS NULL OR previous <= days.day - 7)) AS wau,
        sum(n) FILTER (WHERE previous IS NULL OR previous <= days.day - 30) AS mau
    FROM days JOIN (SELECT day, previous, sum(n) AS n FROM (SELECT day, previous, country, bot, browser, system, device, n FROM temp006 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-11' UNION ALL SELECT day, previous, country, bot, browser, system, device, n FROM temp010 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-11') GROUP BY day, previous) r
        ON r.day <= days.day AND r.day > days.day - 30
    GROUP BY days.day
), arrivals AS (
    SELECT day, sum(visitors) AS visitors FROM (SELECT day, n AS visitors FROM (SELECT day, previous, country, bot, browser, system, device, n FROM temp006 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') WHERE previous IS NULL) GROUP BY day
)
SELECT day AS date, hits, pv, coalesce(uv, 0) AS uv, bytes, errors,
    coalesce(wau, 0) AS wau, coalesce(mau, 0) AS mau, coalesce(visitors, 0) AS new
FROM days LEFT JOIN (SELECT day, sum(n) AS uv FROM (SELECT day, previous, country, bot, browser, system, device, n FROM temp006 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') GROUP BY day
) USING (day) LEFT JOIN active USING (day) LEFT JOIN arrivals USING (day) ORDER BY date;

SELECT concat(CAST(day AS STRING), 'T', lpad(CAST(hour AS STRING), 2, '0'), ':00') AS time, hits, pv, coalesce(uv, 0) AS uv, http_2xx, http_3xx, http_4xx, http_5xx
FROM (
    SELECT day, hour, sum(hits) AS hits, sum(pv) AS pv,
        sum(CASE WHEN status BETWEEN 200 AND 299 THEN hits ELSE 0 END) AS http_2xx,
        sum(CASE WHEN status BETWEEN 300 AND 399 THEN hits ELSE 0 END) AS http_3xx,
        sum(CASE WHEN status BETWEEN 400 AND 499 THEN hits ELSE 0 END) AS http_4xx,
        sum(CASE WHEN status BETWEEN 500 AND 599 THEN hits ELSE 0 END) AS http_5xx
    FROM (SELECT day, site, hour, status, hits, pv, bytes FROM temp001 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11')
    GROUP BY day, hour
) LEFT JOIN (
    SELECT day, hour, count(DISTINCT visitor) AS uv FROM (SELECT * FROM (SELECT * FROM (SELECT * FROM (SELECT *, CASE WHEN NOT (kind = 'page' OR page_rule <> '') AND (method NOT IN ('GET', '') OR kind = 'other' AND status IN (200, 304)) THEN 'method' WHEN status NOT IN (200, 304) THEN 'status' WHEN kind = 'asset' THEN 'asset' WHEN kind = 'api' THEN 'api' WHEN kind = 'feed' THEN 'feed' WHEN kind = 'probe' THEN 'probe' WHEN kind = 'background' AND page_rule = '' THEN 'background' WHEN page_rule = 'embedded' THEN 'embedded' WHEN page_rule = 'frame' THEN 'frame' WHEN page_rule = 'prefetch' THEN 'prefetch' WHEN page_rule = 'subrequest' THEN 'subrequest' WHEN NOT is_pv AND bot_reason = '' THEN 'bot' WHEN NOT is_pv THEN 'suspected' WHEN true THEN 'pv' END AS outcome FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-11'))) WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11' AND true) WHERE (kind = 'page' OR page_rule <> '')) WHERE is_pv) GROUP BY day, hour
) USING (day, hour) ORDER BY time;

SELECT concat(CAST(day AS STRING), 'T', lpad(CAST(hour AS STRING), 2, '0'), ':00') AS time, hits, pv, coalesce(uv, 0) AS uv, http_2xx, http_3xx, http_4xx, http_5xx
FROM (
    SELECT day, hour, sum(hits) AS hits, sum(pv) AS pv,
        sum(CASE WHEN status BETWEEN 200 AND 299 THEN hits ELSE 0 END) AS http_2xx,
        sum(CASE WHEN status BETWEEN 300 AND 399 THEN hits ELSE 0 END) AS http_3xx,
        sum(CASE WHEN status BETWEEN 400 AND 499 THEN hits ELSE 0 END) AS http_4xx,
        sum(CASE WHEN status BETWEEN 500 AND 599 THEN hits ELSE 0 END) AS http_5xx
    FROM (SELECT day, site, hour, status, hits, pv, bytes FROM temp007 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10')
    GROUP BY day, hour
) LEFT JOIN (
    SELECT day, hour, count(DISTINCT visitor) AS uv FROM (SELECT * FROM (SELECT * FROM (SELECT * FROM (SELECT *, CASE WHEN NOT (kind = 'page' OR page_rule <> '') AND (method NOT IN ('GET', '') OR kind = 'other' AND status IN (200, 304)) THEN 'method' WHEN status NOT IN (200, 304) THEN 'status' WHEN kind = 'asset' THEN 'asset' WHEN kind = 'api' THEN 'api' WHEN kind = 'feed' THEN 'feed' WHEN kind = 'probe' THEN 'probe' WHEN kind = 'background' AND page_rule = '' THEN 'background' WHEN page_rule = 'embedded' THEN 'embedded' WHEN page_rule = 'frame' THEN 'frame' WHEN page_rule = 'prefetch' THEN 'prefetch' WHEN page_rule = 'subrequest' THEN 'subrequest' WHEN NOT is_pv AND bot_reason = '' THEN 'bot' WHEN NOT is_pv THEN 'suspected' WHEN true THEN 'pv' END AS outcome FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-10'))) WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-10' AND true) WHERE (kind = 'page' OR page_rule <> '')) WHERE is_pv) GROUP BY day, hour
) USING (day, hour) ORDER BY time;

SELECT (weekday(day) - weekday(DATE '2024-01-01') + 7) % 7 + 1 AS weekday, hour, sum(pv) AS pv, sum(hits) AS hits FROM (SELECT day, site, hour, status, hits, pv, bytes FROM temp001 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') GROUP BY 1, 2 ORDER BY weekday, hour;

SELECT status, sum(hits) AS hits FROM (SELECT day, site, hour, status, hits, pv, bytes FROM temp001 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') GROUP BY 1 ORDER BY hits DESC, status;

SELECT * FROM (SELECT path, status, sum(hits) AS hits, coalesce(min(referrer) FILTER (WHERE referrer <> '' AND hits = max_hits), '') AS referrer
FROM (
    SELECT *, max(CASE WHEN referrer <> '' THEN hits END) OVER (PARTITION BY path, status) AS max_hits
    FROM (
        SELECT path, status, referrer, sum(hits) AS hits FROM (SELECT path, status, referrer, hits FROM temp011)
        WHERE status BETWEEN 500 AND 599 AND path IN (
            SELECT path FROM (SELECT path, status, referrer, hits FROM temp011) WHERE status BETWEEN 500 AND 599 AND ($search = '' OR contains(lower(replace(replace(path, 'İ', 'i'), 'Σ', 'σ')), $search))
            GROUP BY path, status ORDER BY sum(hits) DESC, path, status LIMIT 50
        )
        GROUP BY path, status, referrer
    )
) GROUP BY path, status) WHERE ($search = '' OR contains(lower(replace(replace(path, 'İ', 'i'), 'Σ', 'σ')), $search)) ORDER BY hits DESC, path, status LIMIT 50 OFFSET 0;

SELECT * FROM (SELECT path, sum(hits) AS hits, coalesce(min(referrer) FILTER (WHERE referrer <> '' AND hits = max_hits), '') AS referrer
FROM (
    SELECT *, max(CASE WHEN referrer <> '' THEN hits END) OVER (PARTITION BY path) AS max_hits
    FROM (
        SELECT path, referrer, sum(hits) AS hits FROM (SELECT path, status, referrer, hits FROM temp011)
        WHERE status = 404 AND path IN (
            SELECT path FROM (SELECT path, status, referrer, hits FROM temp011) WHERE status = 404 AND ($search = '' OR contains(lower(replace(replace(path, 'İ', 'i'), 'Σ', 'σ')), $search))
            GROUP BY path ORDER BY sum(hits) DESC, path LIMIT 50
        )
        GROUP BY path, referrer
    )
) GROUP BY path) WHERE ($search = '' OR contains(lower(replace(replace(path, 'İ', 'i'), 'Σ', 'σ')), $search)) ORDER BY hits DESC, path LIMIT 50 OFFSET 0;

SELECT * FROM (SELECT referrer, sum(hits) AS hits FROM (SELECT path, status, referrer, hits FROM temp011) WHERE referrer <> '' GROUP BY 1) WHERE ($search = '' OR contains(lower(replace(replace(referrer, 'İ', 'i'), 'Σ', 'σ')), $search)) ORDER BY hits DESC, referrer LIMIT 50 OFFSET 0;

WITH latencies AS (
    SELECT * FROM (SELECT day, site, hour, request_ms, hits FROM temp012 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11')
)
SELECT concat(CAST(day AS STRING), 'T', lpad(CAST(hour AS STRING), 2, '0'), ':00') AS time, p50, p95, p99 FROM (SELECT day, hour, sum(hits) AS hits,
    min(request_ms) FILTER (WHERE 100 * cumulative_hits >= 50 * total_hits) AS p50,
    min(request_ms) FILTER (WHERE 100 * cumulative_hits >= 95 * total_hits) AS p95,
    min(request_ms) FILTER (WHERE 100 * cumulative_hits >= 99 * total_hits) AS p99,
    sum(hits * request_ms) AS total_ms
FROM (
    SELECT *, sum(hits) OVER (PARTITION BY day, hour ORDER BY request_ms) AS cumulative_hits,
        sum(hits) OVER (PARTITION BY day, hour) AS total_hits
    FROM (SELECT day, hour, request_ms, CAST(sum(hits) AS BIGINT) AS hits FROM latencies GROUP BY day, hour, request_ms)
) GROUP BY day, hour
) ORDER BY time;

SELECT * FROM (WITH latencies AS (
    SELECT * FROM (SELECT path, request_ms, hits FROM temp013) WHERE path IN (
        SELECT path FROM (SELECT path, request_ms, hits FROM temp013) WHERE ($search = '' OR contains(lower(replace(replace(path, 'İ', 'i'), 'Σ', 'σ')), $search))
        GROUP BY path ORDER BY sum(hits * request_ms) DESC, path LIMIT 50
    )
)
SELECT path, sum(hits) AS hits,
    min(request_ms) FILTER (WHERE 100 * cumulative_hits >= 50 * total_hits) AS p50,
    min(request_ms) FILTER (WHERE 100 * cumulative_hits >= 95 * total_hits) AS p95,
    min(request_ms) FILTER (WHERE 100 * cumulative_hits >= 99 * total_hits) AS p99,
    sum(hits * request_ms) AS total_ms
FROM (
    SELECT *, sum(hits) OVER (PARTITION BY path ORDER BY request_ms) AS cumulative_hits,
        sum(hits) OVER (PARTITION BY path) AS total_hits
    FROM (SELECT path, request_ms, CAST(sum(hits) AS BIGINT) AS hits FROM latencies GROUP BY path, request_ms)
) GROUP BY path) WHERE ($search = '' OR contains(lower(replace(replace(path, 'İ', 'i'), 'Σ', 'σ')), $search)) ORDER BY total_ms DESC, path LIMIT 50 OFFSET 0;

SELECT country AS code, hits, coalesce(uv, 0) AS uv
FROM (SELECT country, sum(hits) AS hits FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, proxy, bot_reason, hits, pv, bytes, refused FROM temp004 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') GROUP BY country)
LEFT JOIN (
    SELECT country, sum(n) AS uv FROM (SELECT day, previous, country, bot, browser, system, device, n FROM temp006 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') WHERE (previous IS NULL OR previous < DATE '2025-03-11') GROUP BY country
) USING (country) ORDER BY hits DESC, code;

SELECT region, sum(hits) AS hits, count(DISTINCT visitor) FILTER (WHERE pv > 0) AS uv FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, proxy, bot_reason, hits, pv, bytes, refused FROM temp004 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') WHERE country = 'CN' AND region <> '' GROUP BY 1 ORDER BY hits DESC, region;

SELECT * FROM (SELECT region, country AS code, sum(hits) AS hits, count(DISTINCT visitor) FILTER (WHERE pv > 0) AS uv FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, proxy, bot_reason, hits, pv, bytes, refused FROM temp004 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') WHERE region <> '' GROUP BY 1, 2) WHERE ($search = '' OR contains(lower(replace(replace(region, 'İ', 'i'), 'Σ', 'σ')), $search)) ORDER BY hits DESC, region, code LIMIT 50 OFFSET 0;

SELECT * FROM (SELECT city, country AS code, sum(hits) AS hits, count(DISTINCT visitor) FILTER (WHERE pv > 0) AS uv FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, proxy, bot_reason, hits, pv, bytes, refused FROM temp004 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') WHERE city <> '' GROUP BY 1, 2) WHERE ($search = '' OR contains(lower(replace(replace(city, 'İ', 'i'), 'Σ', 'σ')), $search)) ORDER BY hits DESC, city, code LIMIT 50 OFFSET 0;

SELECT * FROM (SELECT network, sum(hits) AS hits, count(DISTINCT client) AS ips FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, proxy, bot_reason, hits, pv, bytes, refused FROM temp004 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') WHERE network <> '' GROUP BY 1) WHERE ($search = '' OR contains(lower(replace(replace(network, 'İ', 'i'), 'Σ', 'σ')), $search)) ORDER BY hits DESC, network LIMIT 50 OFFSET 0;

SELECT * FROM (SELECT path, sum(pv) AS pv FROM (SELECT path, pv FROM temp014) GROUP BY 1) WHERE ($search = '' OR contains(lower(replace(replace(path, 'İ', 'i'), 'Σ', 'σ')), $search)) ORDER BY pv DESC, path LIMIT 50 OFFSET 0;

SELECT * FROM (SELECT path, sum(visits) AS visits, coalesce(sum(visits) FILTER (WHERE is_exit), 0) AS bounces FROM temp015 WHERE is_entry GROUP BY 1) WHERE ($search = '' OR contains(lower(replace(replace(path, 'İ', 'i'), 'Σ', 'σ')), $search)) ORDER BY visits DESC, path LIMIT 50 OFFSET 0;

SELECT * FROM (SELECT path, sum(visits) AS visits FROM temp015 WHERE is_exit GROUP BY 1) WHERE ($search = '' OR contains(lower(replace(replace(path, 'İ', 'i'), 'Σ', 'σ')), $search)) ORDER BY visits DESC, path LIMIT 50 OFFSET 0;

SELECT * FROM (SELECT path, sum(hits) AS hits, sum(bytes) AS bytes FROM (SELECT path, hits, bytes FROM temp016) GROUP BY 1) WHERE ($search = '' OR contains(lower(replace(replace(path, 'İ', 'i'), 'Σ', 'σ')), $search)) ORDER BY bytes DESC, path LIMIT 50 OFFSET 0;

SELECT * FROM (SELECT referrer_host, sum(visits) AS visits FROM temp003 WHERE is_entry AND referrer_host <> '' AND referrer_kind <> 'internal' GROUP BY 1) WHERE ($search = '' OR contains(lower(replace(replace(referrer_host, 'İ', 'i'), 'Σ', 'σ')), $search)) ORDER BY visits DESC, referrer_host LIMIT 50 OFFSET 0;

SELECT * FROM (SELECT referrer_kind, sum(visits) AS visits FROM temp003 WHERE is_entry GROUP BY 1) WHERE ($search = '' OR contains(lower(replace(replace(referrer_kind, 'İ', 'i'), 'Σ', 'σ')), $search)) ORDER BY visits DESC, referrer_kind LIMIT 50 OFFSET 0;

SELECT * FROM (SELECT utm_campaign, utm_source, utm_medium, sum(visits) AS visits FROM temp003 WHERE is_entry AND (utm_campaign <> '' OR utm_source <> '' OR utm_medium <> '') GROUP BY 1, 2, 3) WHERE ($search = '' OR contains(lower(replace(replace(utm_campaign, 'İ', 'i'), 'Σ', 'σ')), $search)) ORDER BY visits DESC, utm_campaign, utm_source, utm_medium LIMIT 50 OFFSET 0;

SELECT * FROM (SELECT browser, sum(n) AS uv FROM (SELECT * FROM (SELECT day, previous, country, bot, browser, system, device, n FROM temp006 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') WHERE (previous IS NULL OR previous < DATE '2025-03-11')) GROUP BY 1) WHERE ($search = '' OR contains(lower(replace(replace(browser, 'İ', 'i'), 'Σ', 'σ')), $search)) ORDER BY uv DESC, browser LIMIT 50 OFFSET 0;

SELECT * FROM (SELECT system, sum(n) AS uv FROM (SELECT * FROM (SELECT day, previous, country, bot, browser, system, device, n FROM temp006 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') WHERE (previous IS NULL OR previous < DATE '2025-03-11')) GROUP BY 1) WHERE ($search = '' OR contains(lower(replace(replace(system, 'İ', 'i'), 'Σ', 'σ')), $search)) ORDER BY uv DESC, system LIMIT 50 OFFSET 0;

SELECT * FROM (SELECT device, sum(n) AS uv FROM (SELECT * FROM (SELECT day, previous, country, bot, browser, system, device, n FROM temp006 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') WHERE (previous IS NULL OR previous < DATE '2025-03-11')) GROUP BY 1) WHERE ($search = '' OR contains(lower(replace(replace(device, 'İ', 'i'), 'Σ', 'σ')), $search)) ORDER BY uv DESC, device LIMIT 50 OFFSET 0;

SELECT outcome, hits, CASE WHEN outcome = 'pv' THEN hits ELSE sum(hits) OVER () - sum(hits) OVER (ORDER BY CASE outcome WHEN 'method' THEN 0 WHEN 'status' THEN 1 WHEN 'asset' THEN 2 WHEN 'api' THEN 3 WHEN 'feed' THEN 4 WHEN 'probe' THEN 5 WHEN 'background' THEN 6 WHEN 'embedded' THEN 7 WHEN 'frame' THEN 8 WHEN 'prefetch' THEN 9 WHEN 'subrequest' THEN 10 WHEN 'bot' THEN 11 WHEN 'suspected' THEN 12 WHEN 'pv' THEN 13 END) END AS remaining
FROM (
    SELECT CASE WHEN NOT (kind = 'page' OR page_rule <> '') AND (method NOT IN ('GET', '') OR kind = 'other' AND status IN (200, 304)) THEN 'method' WHEN status NOT IN (200, 304) THEN 'status' WHEN kind = 'asset' THEN 'asset' WHEN kind = 'api' THEN 'api' WHEN kind = 'feed' THEN 'feed' WHEN kind = 'probe' THEN 'probe' WHEN kind = 'background' AND page_rule = '' THEN 'background' WHEN page_rule = 'embedded' THEN 'embedded' WHEN page_rule = 'frame' THEN 'frame' WHEN page_rule = 'prefetch' THEN 'prefetch' WHEN page_rule = 'subrequest' THEN 'subrequest' WHEN NOT is_pv AND bot_reason = '' THEN 'bot' WHEN NOT is_pv THEN 'suspected' WHEN true THEN 'pv' END AS outcome, sum(hits) AS hits
    FROM (
        SELECT kind, method, status, page_rule, false AS is_pv, '' AS bot_reason, hits FROM (SELECT kind, method, status, page_rule, hits FROM temp017) WHERE NOT (kind = 'page' OR page_rule <> '')
        UNION ALL
        SELECT kind, 'GET', 200, page_rule, is_pv, bot_reason, hits FROM (SELECT kind, page_rule, is_pv, bot_reason, hits FROM temp018)
    ) GROUP BY 1
) ORDER BY CASE outcome WHEN 'method' THEN 0 WHEN 'status' THEN 1 WHEN 'asset' THEN 2 WHEN 'api' THEN 3 WHEN 'feed' THEN 4 WHEN 'probe' THEN 5 WHEN 'background' THEN 6 WHEN 'embedded' THEN 7 WHEN 'frame' THEN 8 WHEN 'prefetch' THEN 9 WHEN 'subrequest' THEN 10 WHEN 'bot' THEN 11 WHEN 'suspected' THEN 12 WHEN 'pv' THEN 13 END;

SELECT * FROM (SELECT bot, sum(hits) AS hits FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, proxy, bot_reason, hits, pv, bytes, refused FROM temp004 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') WHERE bot <> '' GROUP BY 1) WHERE ($search = '' OR contains(lower(replace(replace(bot, 'İ', 'i'), 'Σ', 'σ')), $search)) ORDER BY hits DESC, bot LIMIT 50 OFFSET 0;

SELECT * FROM (SELECT bot_category, sum(hits) AS hits, sum(bytes) AS bytes FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, proxy, bot_reason, hits, pv, bytes, refused FROM temp004 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') WHERE bot_category <> '' GROUP BY 1) WHERE ($search = '' OR contains(lower(replace(replace(bot_category, 'İ', 'i'), 'Σ', 'σ')), $search)) ORDER BY hits DESC, bot_category LIMIT 50 OFFSET 0;

SELECT * FROM (SELECT bot_reason, bot, sum(hits) AS hits, count(DISTINCT client) AS ips FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, proxy, bot_reason, hits, pv, bytes, refused FROM temp004 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') WHERE bot_reason <> '' GROUP BY 1, 2) WHERE ($search = '' OR contains(lower(replace(replace(bot_reason, 'İ', 'i'), 'Σ', 'σ')), $search)) ORDER BY hits DESC, bot_reason, bot LIMIT 50 OFFSET 0;

SELECT * FROM (SELECT client, max(country) AS code,
    CASE WHEN 2 * sum(hits) FILTER (WHERE bot <> '') > sum(hits)
        THEN min(bot) FILTER (WHERE bot <> '' AND hits = max_bot_hits) ELSE '' END AS bot,
    sum(hits) AS hits, sum(refused) AS refused, sum(bytes) AS bytes
FROM (
    SELECT *, max(CASE WHEN bot <> '' THEN hits END) OVER (PARTITION BY client) AS max_bot_hits
    FROM (
        SELECT client, bot, max(country) AS country, sum(hits) AS hits, sum(refused) AS refused, sum(bytes) AS bytes
        FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, proxy, bot_reason, hits, pv, bytes, refused FROM temp004 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') WHERE client IN (
            SELECT client FROM (SELECT day, site, visitor, client, country, region, city, network, bot, browser, system, device, bot_category, proxy, bot_reason, hits, pv, bytes, refused FROM temp004 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') WHERE client <> '' AND ($search = '' OR contains(lower(replace(replace(client, 'İ', 'i'), 'Σ', 'σ')), $search))
            GROUP BY client ORDER BY sum(hits) DESC, client LIMIT 50
        ) GROUP BY client, bot
    )
) GROUP BY client) WHERE ($search = '' OR contains(lower(replace(replace(client, 'İ', 'i'), 'Σ', 'σ')), $search)) ORDER BY hits DESC, client LIMIT 50 OFFSET 0;

SELECT * FROM (SELECT site, sum(hits) AS hits, sum(pv) AS pv FROM (SELECT day, site, hour, status, hits, pv, bytes FROM temp001 WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11') GROUP BY 1) WHERE ($search = '' OR contains(lower(replace(replace(site, 'İ', 'i'), 'Σ', 'σ')), $search)) ORDER BY hits DESC, site LIMIT 50 OFFSET 0;

SELECT concat(concat(CAST(day AS STRING), 'T', lpad(CAST(hour AS STRING), 2, '0'), ':', lpad(CAST(minute AS STRING), 2, '0')), ':', lpad(CAST(CAST(floor(millis % 60000 / 1000) AS INT) AS STRING), 2, '0')) AS time,
    site, client, country AS code, method, target, status, bytes, request_ms, referrer, agent
FROM (SELECT * FROM (SELECT * FROM (SELECT * FROM (SELECT *, CASE WHEN NOT (kind = 'page' OR page_rule <> '') AND (method NOT IN ('GET', '') OR kind = 'other' AND status IN (200, 304)) THEN 'method' WHEN status NOT IN (200, 304) THEN 'status' WHEN kind = 'asset' THEN 'asset' WHEN kind = 'api' THEN 'api' WHEN kind = 'feed' THEN 'feed' WHEN kind = 'probe' THEN 'probe' WHEN kind = 'background' AND page_rule = '' THEN 'background' WHEN page_rule = 'embedded' THEN 'embedded' WHEN page_rule = 'frame' THEN 'frame' WHEN page_rule = 'prefetch' THEN 'prefetch' WHEN page_rule = 'subrequest' THEN 'subrequest' WHEN NOT is_pv AND bot_reason = '' THEN 'bot' WHEN NOT is_pv THEN 'suspected' WHEN true THEN 'pv' END AS outcome FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-11'))) WHERE day BETWEEN DATE '2025-03-11' AND DATE '2025-03-11' AND true) WHERE true) WHERE ($search = '' OR contains(lower(replace(replace(target, 'İ', 'i'), 'Σ', 'σ')), $search)) ORDER BY millis DESC, visitor, target, status, site, method, bytes, request_ms NULLS LAST, referrer LIMIT 50 OFFSET 0)
ORDER BY millis DESC, visitor, target, status, site, method, bytes, request_ms NULLS LAST, referrer;

SELECT outcome, hits, CASE WHEN outcome = 'pv' THEN hits ELSE sum(hits) OVER () - sum(hits) OVER (ORDER BY CASE outcome WHEN 'method' THEN 0 WHEN 'status' THEN 1 WHEN 'asset' THEN 2 WHEN 'api' THEN 3 WHEN 'feed' THEN 4 WHEN 'probe' THEN 5 WHEN 'background' THEN 6 WHEN 'embedded' THEN 7 WHEN 'frame' THEN 8 WHEN 'prefetch' THEN 9 WHEN 'subrequest' THEN 10 WHEN 'bot' THEN 11 WHEN 'suspected' THEN 12 WHEN 'pv' THEN 13 END) END AS remaining
FROM (
    SELECT CASE WHEN NOT (kind = 'page' OR page_rule <> '') AND (method NOT IN ('GET', '') OR kind = 'other' AND status IN (200, 304)) THEN 'method' WHEN status NOT IN (200, 304) THEN 'status' WHEN kind = 'asset' THEN 'asset' WHEN kind = 'api' THEN 'api' WHEN kind = 'feed' THEN 'feed' WHEN kind = 'probe' THEN 'probe' WHEN kind = 'background' AND page_rule = '' THEN 'background' WHEN page_rule = 'embedded' THEN 'embedded' WHEN page_rule = 'frame' THEN 'frame' WHEN page_rule = 'prefetch' THEN 'prefetch' WHEN page_rule = 'subrequest' THEN 'subrequest' WHEN NOT is_pv AND bot_reason = '' THEN 'bot' WHEN NOT is_pv THEN 'suspected' WHEN true THEN 'pv' END AS outcome, sum(hits) AS hits
    FROM (
        SELECT kind, method, status, page_rule, false AS is_pv, '' AS bot_reason, hits FROM (SELECT kind, method, status, page_rule, hits FROM temp017) WHERE NOT (kind = 'page' OR page_rule <> '')
        UNION ALL
        SELECT kind, 'GET', 200, page_rule, is_pv, bot_reason, hits FROM (SELECT kind, page_rule, is_pv, bot_reason, hits FROM temp018)
    ) GROUP BY 1
) ORDER BY CASE outcome WHEN 'method' THEN 0 WHEN 'status' THEN 1 WHEN 'asset' THEN 2 WHEN 'api' THEN 3 WHEN 'feed' THEN 4 WHEN 'probe' THEN 5 WHEN 'background' THEN 6 WHEN 'embedded' THEN 7 WHEN 'frame' THEN 8 WHEN 'prefetch' THEN 9 WHEN 'subrequest' THEN 10 WHEN 'bot' THEN 11 WHEN 'suspected' THEN 12 WHEN 'pv' THEN 13 END;

CREATE TABLE temp019 AS SELECT day, site, CAST(count(*) AS BIGINT) AS hits FROM (SELECT * FROM (SELECT * FROM (SELECT *, CASE WHEN NOT (kind = 'page' OR page_rule <> '') AND (method NOT IN ('GET', '') OR kind = 'other' AND status IN (200, 304)) THEN 'method' WHEN status NOT IN (200, 304) THEN 'status' WHEN kind = 'asset' THEN 'asset' WHEN kind = 'api' THEN 'api' WHEN kind = 'feed' THEN 'feed' WHEN kind = 'probe' THEN 'probe' WHEN kind = 'background' AND page_rule = '' THEN 'background' WHEN page_rule = 'embedded' THEN 'embedded' WHEN page_rule = 'frame' THEN 'frame' WHEN page_rule = 'prefetch' THEN 'prefetch' WHEN page_rule = 'subrequest' THEN 'subrequest' WHEN NOT is_pv AND bot_reason = '' THEN 'bot' WHEN NOT is_pv THEN 'suspected' WHEN true THEN 'pv' END AS outcome FROM (SELECT *, kind = 'page' AND bot = '' AS is_pv FROM files('hits', '2025-03-10 2025-03-11'))) WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-11' AND true) WHERE true) GROUP BY 1, 2;

SELECT site, sum(hits) AS hits FROM (SELECT day, site, hits FROM temp019 WHERE day BETWEEN DATE '2025-03-10' AND DATE '2025-03-11') GROUP BY 1 ORDER BY hits DESC, site LIMIT 1000;
