// Data access: the HTTP API on a served page, or the embedded view in a standalone HTML report.

import { createElement } from "./dom.js";
import { messages } from "./messages.js";
import { formatFilter, getState } from "./state.js";
import { grainMs, shiftTime } from "./time.js";

/** The view that is embedded in a standalone report, or null on a served page. */
export const embeddedView = /** @type {View | null} */ (JSON.parse(document.getElementById("view")?.textContent ?? "null"));

/** The value of State.from that selects all stored days. */
export const allDays = "all";

/**
 * @param {WeirReport} report
 * @param {string} table
 * @returns {Row[]}
 */
export function getRows(report, table) {
  return Reflect.get(report, table) ?? [];
}

/**
 * Returns the range in the URL. The default is a range with hits: the last 30 days if the
 * stored days begin before that period and end within it, otherwise all stored days.
 * @param {WeirReport} report
 * @returns {Span}
 */
export function getSelectedRange({ stored, today }) {
  const { from, to } = getState();
  if (from || to) return { from, to };
  const monthAgo = shiftTime(today, -29 * grainMs.day);
  const hasRecentHits = stored.to >= monthAgo && stored.to <= shiftTime(today, grainMs.day);
  return hasRecentHits && stored.from <= monthAgo ? { from: "29d", to: "today" } : { from: allDays, to: "" };
}

/**
 * Returns the API parameters for the current state, merged with overrides.
 * @param {WeirReport} report any recent report, which determines the default range
 * @param {QueryParameters} overrides
 * @returns {URLSearchParams}
 */
export function buildQuery(report, overrides) {
  const { site, grain, compare, filters } = getState();
  const { from, to } = getSelectedRange(report);
  const entries = Object.entries({ site, from: from === allDays ? "" : from, to, grain, compare, ...overrides });
  const params = new URLSearchParams(entries.filter(([, value]) => value).map(([name, value]) => [name, String(value)]));
  for (const filter of filters) params.append("filter", formatFilter(filter));
  return params;
}

/**
 * Sends a GET request. Rejects with a displayable message unless the status is 2xx.
 * @param {string} path relative to the page
 * @param {URLSearchParams} params
 * @param {AbortSignal} [signal]
 * @returns {Promise<Response>}
 */
async function sendRequest(path, params, signal) {
  // The base is not location.href, because fetch rejects a URL that contains credentials.
  const url = new URL(`${path}?${params}`, location.origin + location.pathname);
  const response = await fetch(url, { signal }).catch(() => Promise.reject(new Error(messages.unreachable)));
  if (response.ok) return response;
  const body = await response.json().catch(() => ({})); // a proxy's error page is not JSON
  throw new Error(body.error ?? `HTTP ${response.status} ${response.statusText}`);
}

/**
 * @param {URLSearchParams} params
 * @param {AbortSignal} signal
 * @returns {Promise<View>}
 */
export async function fetchView(params, signal) {
  const response = await sendRequest("view", params, signal);
  return response.json();
}

/**
 * Fetches an inexpensive report, for the warehouse's stored range, sites, line counts and version.
 * @param {AbortSignal} signal
 * @returns {Promise<WeirReport>}
 */
export async function fetchMetadata(signal) {
  const view = await fetchView(new URLSearchParams({ tables: "statuses", from: "today", to: "today" }), signal);
  return view.report;
}

/** @returns {Promise<ComponentStatus[] | null>} */
export async function fetchComponentStatuses() {
  const response = await sendRequest("api/v1/status", new URLSearchParams());
  const status = await response.json();
  return status.parts;
}

/**
 * @param {WeirReport} report
 * @param {string} name of the view or table, for the file name
 * @param {QueryParameters} overrides
 * @returns {Promise<void>}
 */
export async function downloadCSV(report, name, overrides) {
  const response = await sendRequest("api/v1/report", buildQuery(report, { ...overrides, limit: 10_000, format: "csv" }));
  // Excel needs a byte order mark to detect UTF-8.
  const href = URL.createObjectURL(new Blob(["\ufeff", await response.blob()], { type: "text/csv" }));
  createElement("a", { href, download: `weir-${name}-${report.range.from}-${report.range.to}.csv`.replaceAll(":", "") }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
