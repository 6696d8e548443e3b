// The paginated list of individual requests that match the filters.

import { getRows } from "./api.js";
import { createElement, createTableHead, updateChildren } from "./dom.js";
import { formatBytes, formatMilliseconds } from "./format.js";
import { createIcon } from "./icons.js";
import { formatMessage, getValueLabel, messages } from "./messages.js";
import { joinAnnotations } from "./rankings.js";
import { buildHref, getState, updateState } from "./state.js";
import { createCountryFlag, createFilterButton, createPager, createStatusBadge } from "./table.js";
import { formatDay } from "./time.js";

const requestsPageSize = 50;

/** @returns {number} the zero-based page index in the URL */
function getRequestsPageIndex() {
  return Math.max(0, Math.trunc(Number(getState().page)) || 0);
}

/** @param {number} pageIndex */
function setRequestsPageIndex(pageIndex) {
  updateState({ page: pageIndex ? String(pageIndex) : "" });
  scrollTo(0, 0);
}

/**
 * Returns the query parameters for the current page. limit includes one extra row, which indicates that a next page exists.
 * @returns {QueryParameters}
 */
export function getRequestsPagination() {
  return { limit: requestsPageSize + 1, offset: getRequestsPageIndex() * requestsPageSize, search: getState().search };
}

/** @returns {Widget} */
export function createRequestList() {
  const headerPager = createElement("div");
  const list = createElement("div", { class: "list" });
  const searchInput = createElement("input", { type: "search", placeholder: messages.searchTargets, "aria-label": messages.searchTargets });
  let debounceTimer = 0;
  searchInput.addEventListener("input", () => {
    clearTimeout(debounceTimer);
    debounceTimer = setTimeout(() => location.replace(buildHref({ search: searchInput.value.trim() })), 300);
  });
  const header = createElement("header", {},
    createElement("h2", {}, messages.matchingRequests), createElement("label", { class: "search" }, createIcon("search"), searchInput), headerPager);
  return {
    element: createElement("section", { class: "card", id: "requests" }, header, list),
    dispose: () => clearTimeout(debounceTimer),
    render({ report }) {
      const matchingRows = getRows(report, "requests");
      const rows = matchingRows.slice(0, requestsPageSize);
      const pagination = { pageIndex: getRequestsPageIndex(), pageSize: requestsPageSize, rowCount: rows.length, hasNextPage: matchingRows.length > rows.length };
      updateChildren(headerPager, createPager(pagination, setRequestsPageIndex));
      if (document.activeElement !== searchInput) searchInput.value = getState().search;
      updateChildren(list,
        rows.length === 0 ? createElement("p", { class: "empty" }, messages.noMatch) : createRequestTable(rows, report),
        rows.length > 10 && createPager(pagination, setRequestsPageIndex));
    },
  };
}

/**
 * @param {Row[]} rows
 * @param {WeirReport} report
 * @returns {HTMLElement}
 */
function createRequestTable(rows, report) {
  const showSite = !report.site && (report.site_names ?? []).length > 1;
  const showDuration = rows.some((row) => row.request_ms !== null);
  const headings = [messages.time, messages.dimensions.status, messages.request, messages.dimensions.client, messages.bytes];
  if (showDuration) headings.push(messages.duration);
  return createElement("table", { class: "requests", "data-table": "requests" },
    createTableHead(headings),
    createElement("tbody", {}, ...rows.map((row) => createRequestRow(row, showSite, showDuration))));
}

/**
 * @param {Row} row
 * @param {boolean} showSite
 * @param {boolean} showDuration
 * @returns {HTMLElement}
 */
function createRequestRow(row, showSite, showDuration) {
  const getCell = (/** @type {string} */ column) => String(row[column] ?? "");
  // nginx logs a missing header as "-".
  const getHeader = (/** @type {string} */ column) => (getCell(column) === "-" ? "" : getCell(column));
  const referrer = getHeader("referrer");
  const annotation = joinAnnotations(showSite ? getCell("site") : "", referrer && formatMessage(messages.referredBy, referrer), getHeader("agent"));
  return createElement("tr", {},
    createElement("td", { title: getCell("time").replace("T", " ") }, getCell("time").slice(11), createElement("small", {}, formatDay(getCell("time")))),
    createElement("td", {}, createFilterButton({ status: getCell("status") }, {}, createStatusBadge(Number(row.status)))),
    createElement("td", {},
      createElement("code", {}, createElement("b", {}, getCell("method")), " ", createElement("bdi", {}, getCell("target"))),
      createElement("small", { title: annotation }, annotation)),
    createElement("td", {},
      createFilterButton({ client: getCell("client") }, { class: "client" }, getValueLabel("client", getCell("client"))),
      getCell("code") !== "" && createElement("small", {}, createCountryFlag(getCell("code")), getValueLabel("country", getCell("code")))),
    createElement("td", {}, formatBytes(Number(row.bytes))),
    showDuration && createElement("td", {}, row.request_ms === null ? "–" : formatMilliseconds(Number(row.request_ms))));
}
