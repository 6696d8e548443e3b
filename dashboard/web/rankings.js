// Metric columns and row callbacks for the rankings that views.js declares.

import { formatBytes, formatDuration, formatMilliseconds } from "./format.js";
import { formatMessage, getValueLabel, messages } from "./messages.js";

/** @satisfies {Record<string, MetricColumn>} */
export const metricColumns = {
  hits: { column: "hits", heading: messages.hits },
  pv: { column: "pv", heading: messages.pv },
  uv: { column: "uv", heading: messages.uv },
  ips: { column: "ips", heading: messages.ips },
  visits: { column: "visits", heading: messages.visits },
  bytes: { column: "bytes", heading: messages.bytes, format: formatBytes },
};

/** @type {Ranking["metrics"]} */
export const latencyColumns = [
  { column: "total_ms", heading: messages.totalTime, format: (ms) => (ms < 60_000 ? formatMilliseconds(ms) : formatDuration(ms / 1000)) },
  ...["p50", "p95", "p99"].map((column) => ({ column, heading: column, format: formatMilliseconds })),
];

/**
 * Joins the nonempty values with a separator.
 * @param {(string | number | null | undefined)[]} values
 * @returns {string}
 */
export function joinAnnotations(...values) {
  return values.filter(Boolean).join(" · ");
}

/**
 * @param {Row} row
 * @returns {string}
 */
export function getReferrerAnnotation(row) {
  return row.referrer ? formatMessage(messages.referredBy, String(row.referrer).replace(/^https?:\/\//, "")) : "";
}

/**
 * @param {Row} row
 * @returns {string}
 */
export function getCountryAnnotation(row) {
  return row.code ? getValueLabel("country", String(row.code)) : "";
}

/**
 * @param {Row} row
 * @returns {string}
 */
export function getBotAnnotation(row) {
  return row.bot ? getValueLabel("bot", String(row.bot)) : "";
}

/**
 * Returns the referrer_host filter for row.referrer. The host is normalized as in etl/enrich/referrer.
 * @param {Row} row
 * @returns {Record<string, string>}
 */
export function getReferrerFilterValues(row) {
  const host = (URL.parse(String(row.referrer)) ?? URL.parse(`http://${row.referrer}`))?.hostname;
  return host ? { referrer_host: host.replace(/^www\.(?=.*\.)|^\[|\]$/g, "") } : {};
}
