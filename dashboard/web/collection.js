// The status of log collection: a table in the footer, and an alert above the panels for each unhealthy component.

import { fetchComponentStatuses } from "./api.js";
import { createElement, createTableHead, getElement, updateChildren } from "./dom.js";
import { formatBytes, formatCount } from "./format.js";
import { findMessage, formatMessage, messages } from "./messages.js";
import { locale } from "./preferences.js";

const statusPollIntervalMs = 5000;
const relativeTimeFormat = new Intl.RelativeTimeFormat(locale);

/**
 * Fetches and renders the status every statusPollIntervalMs while the page is visible.
 * @returns {Promise<never>}
 */
export async function pollCollectionStatus() {
  for (;;) {
    // Errors are ignored, because the toolbar already reports an unreachable server.
    const components = document.hidden ? undefined : await fetchComponentStatuses().catch(() => undefined);
    if (components) renderCollectionStatus(components);
    await new Promise((resolve) => setTimeout(resolve, statusPollIntervalMs));
  }
}

/** @param {ComponentStatus[]} components */
function renderCollectionStatus(components) {
  const unhealthyComponents = components.filter((component) => component.problem);
  const isUnhealthy = unhealthyComponents.length > 0;
  updateChildren(getElement("alerts"), ...unhealthyComponents.map(createComponentAlert));

  const details = getElement("collection");
  details.hidden = !components.some((component) => component.kind === "sink"); // `weir serve` has no pipeline
  updateChildren(/** @type {HTMLElement} */ (details.firstElementChild),
    createHealthIndicator(isUnhealthy), isUnhealthy ? messages.collectionUnhealthy : messages.collectionHealthy);
  updateChildren(/** @type {HTMLElement} */ (details.lastElementChild), createElement("table", {},
    createTableHead([messages.component, messages.linesProcessed, messages.backlogOrUsage, messages.lastActive]),
    createElement("tbody", {}, ...components.map(createComponentRow))));
}

/**
 * @param {ComponentStatus} component
 * @returns {HTMLElement}
 */
function createComponentAlert(component) {
  const heading = formatMessage(messages.componentUnhealthy, `${getKindLabel(component)} ${component.name}`);
  return createElement("p", { class: "banner error" }, createElement("b", {}, heading), " ", component.problem);
}

/**
 * @param {ComponentStatus} component
 * @returns {HTMLElement}
 */
function createComponentRow(component) {
  const hasLineCount = component.kind === "source" || component.kind === "sink";
  return createElement("tr", {},
    createElement("th", { scope: "row" }, createHealthIndicator(Boolean(component.problem)), `${getKindLabel(component)} `, createElement("code", {}, component.name)),
    createElement("td", {}, hasLineCount ? formatCount(component.lines) : ""),
    createElement("td", {}, formatUsage(component)),
    createElement("td", {}, component.last ? formatRelativeTime(component.last) : ""));
}

/**
 * @param {ComponentStatus} component
 * @returns {string} the backlog or used bytes, and the capacity if the component has one
 */
function formatUsage({ kind, bytes, capacity }) {
  if (capacity) return `${formatBytes(bytes)} / ${formatBytes(capacity)}`;
  return kind === "source" || kind === "channel" ? formatBytes(bytes) : "";
}

/**
 * @param {ComponentStatus} component
 * @returns {string}
 */
function getKindLabel({ kind }) {
  return findMessage(messages.componentKinds, kind) ?? kind;
}

/**
 * @param {boolean} isUnhealthy
 * @returns {HTMLElement}
 */
function createHealthIndicator(isUnhealthy) {
  return createElement("span", { class: isUnhealthy ? "health-indicator unhealthy" : "health-indicator" });
}

/**
 * @param {string} timestamp in RFC 3339 format
 * @returns {string}
 */
function formatRelativeTime(timestamp) {
  const seconds = Math.max(1, (Date.now() - Date.parse(timestamp)) / 1000);
  if (seconds < 120) return relativeTimeFormat.format(-Math.round(seconds), "second");
  if (seconds < 7200) return relativeTimeFormat.format(-Math.round(seconds / 60), "minute");
  return relativeTimeFormat.format(-Math.round(seconds / 3600), "hour");
}
