// Warning banners, the empty and error states, and the line counts in the footer.

import { allDays, embeddedView } from "./api.js";
import { createElement, getElement, updateChildren } from "./dom.js";
import { formatCount, formatPercent } from "./format.js";
import { findMessage, formatMessage, messages } from "./messages.js";
import { buildHref, createRangeChange } from "./state.js";
import { formatSpan } from "./time.js";

/**
 * @param {View} view
 * @returns {boolean} whether no hit matches the view's query
 */
export function isViewEmpty(view) {
  return !view.charts.status_classes;
}

/** @param {View} view */
export function renderBanners(view) {
  const { lines, no_pv, proxy_warning } = view.report;
  updateChildren(getElement("banners"),
    lines.rejected > lines.read / 20 && createElement("p", { class: "banner" }, formatMessage(messages.highRejectionRate, formatPercent(lines.rejected / lines.read))),
    proxy_warning && createProxyBanner(proxy_warning),
    no_pv && createElement("div", { class: "banner info" }, messages.noPV, ...no_pv.map((cause) => createElement("span", {}, ...createCauseNodes(cause)))),
    isViewEmpty(view) && createNoHitsState(view.report));
}

/**
 * @param {ProxyWarning} warning
 * @returns {HTMLElement} the problem and its fix
 */
function createProxyBanner({ kind, percent, address, nginx }) {
  const ratio = formatPercent(percent / 100);
  const proxyName = kind === "private" ? formatMessage(messages.localProxy, address) : kind;
  const [problem, fix] = kind === "untrusted"
    ? [formatMessage(messages.untrustedProxy, ratio, address), messages.untrustedProxyFix]
    : [formatMessage(messages.noForwardedList, ratio, proxyName), messages.noForwardedListFix];
  return createElement("div", { class: "banner" },
    createElement("b", {}, problem), createElement("p", {}, fix), createElement("pre", {}, nginx.join("\n")));
}

/**
 * Creates the empty state for a report without hits, with links that widen the query.
 * @param {WeirReport} report
 * @returns {HTMLElement}
 */
function createNoHitsState({ stored, range, filters, site }) {
  if (!stored.from) return createEmptyState(messages.noHitsYet, embeddedView ? "" : messages.noHitsYetHint);
  /**
   * @param {string} label
   * @param {Partial<State>} changes
   */
  const createLink = (label, changes) => !embeddedView && createElement("a", { class: "button", href: buildHref(changes) }, label);
  return createEmptyState(messages.noHits, formatMessage(messages.storedSpan, formatSpan(stored)),
    (range.from > stored.from || range.to < stored.to) && createLink(messages.showAllDays, createRangeChange({ from: allDays, to: "" })),
    Boolean(filters?.length) && createLink(messages.clearFilters, { filters: [] }),
    site !== "" && createLink(messages.allSites, { site: "" }));
}

/**
 * @param {string} errorMessage
 * @param {() => void} onRetry
 */
export function renderLoadError(errorMessage, onRetry) {
  updateChildren(getElement("banners"), createEmptyState(messages.loadFailed, errorMessage,
    createElement("button", { class: "button primary", click: onRetry }, messages.retry),
    location.hash !== "" && createElement("a", { class: "button", href: "#" }, messages.reset)));
}

/**
 * @param {string} title
 * @param {string} description
 * @param {import("./dom.js").Child[]} actions
 * @returns {HTMLElement}
 */
function createEmptyState(title, description, ...actions) {
  return createElement("div", { class: "card empty-state" },
    createElement("h2", {}, title), createElement("p", {}, description), createElement("div", {}, ...actions));
}

/** @param {WeirReport} report */
export function renderLineCounts({ lines, timezone }) {
  const counts = [lines.read, lines.counted, lines.excluded, lines.rejected].map(formatCount);
  updateChildren(getElement("line-counts"),
    createElement("p", {}, formatMessage(messages.lineCounts, ...counts), " · ", formatMessage(messages.timezone, timezone)),
    createElement("ul", {},
      ...(lines.exclusions ?? []).map((cause) => createElement("li", {}, `${messages.excluded} `, ...createCauseNodes(cause))),
      ...(lines.rejections ?? []).map((cause) => createElement("li", {}, `${messages.rejected} `, ...createCauseNodes(cause)))));
}

/**
 * @param {Cause} cause
 * @returns {(Node | string)[]} the line count, the reason, and the first FILE:LINE locations
 */
function createCauseNodes({ reason, lines, first = [] }) {
  const locationNodes = first.flatMap((sourceLocation) => [" ", createElement("code", {}, sourceLocation)]);
  return [createElement("b", {}, formatCount(lines)), ` · ${findMessage(messages.values.reason, reason) ?? reason}`, ...locationNodes];
}
