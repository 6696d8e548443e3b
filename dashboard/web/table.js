// The ranking table and its controls. Each row has a proportional bar, and a click on the row adds a filter.

import { embeddedView, getRows } from "./api.js";
import { createElement, createTableHead, setCSSVariable } from "./dom.js";
import { formatCount } from "./format.js";
import { createIcon, getIconAttributes } from "./icons.js";
import { formatMessage, getDimensionLabel, getValueLabel, isCountryCode, messages } from "./messages.js";
import { applyFilters } from "./state.js";

/** analytics.MaxOffset. */
const maxRowOffset = 100_000;

/**
 * @param {Ranking} ranking
 * @param {Row} row
 * @returns {number} the value of the metric that ranks row
 */
function getSortValue(ranking, row) {
  return Number(row[ranking.metrics[0].column]);
}

/**
 * @param {Ranking} ranking
 * @param {WeirReport} report
 * @returns {Row[]} the ranking's rows in descending order of its first metric
 */
export function getRankedRows(ranking, report) {
  const rows = getRows(report, ranking.table);
  if (!ranking.isComplete) return rows;
  return rows.filter((row) => getSortValue(ranking, row)).sort((a, b) => getSortValue(ranking, b) - getSortValue(ranking, a));
}

/**
 * @param {Ranking} ranking
 * @param {Row} row
 * @returns {string}
 */
export function getRowKey(ranking, row) {
  return String(row[ranking.keyColumn ?? ranking.dimension] ?? "");
}

/**
 * @param {Ranking} ranking
 * @param {Row} row
 * @returns {string}
 */
export function getRowLabel(ranking, row) {
  return getValueLabel(ranking.dimension, getRowKey(ranking, row));
}

/**
 * @param {Ranking} ranking
 * @param {Row[]} rows
 * @param {MetricColumn[]} metrics
 * @returns {HTMLElement}
 */
export function createRankingTable(ranking, rows, metrics) {
  const maxValue = Math.max(1, ...rows.map((row) => getSortValue(ranking, row)));
  const rowElements = rows.map((row) => {
    const barRatio = (getSortValue(ranking, row) / maxValue).toFixed(3);
    const headerCell = setCSSVariable(createElement("th", { scope: "row" }, createRowHeader(ranking, row)), "bar-ratio", barRatio);
    const metricCells = metrics.map(({ column, format = formatCount }) => createElement("td", {}, row[column] === null ? "–" : format(Number(row[column]))));
    return createElement("tr", {}, headerCell, ...metricCells);
  });
  return createElement("table", { class: "ranking", "data-table": ranking.table },
    createTableHead([ranking.heading ?? getDimensionLabel(ranking.dimension), ...metrics.map(({ heading }) => heading)]),
    createElement("tbody", {}, ...rowElements));
}

/**
 * Creates the label of row, with buttons that include and exclude its value.
 * @param {Ranking} ranking
 * @param {Row} row
 * @returns {HTMLElement}
 */
function createRowHeader(ranking, row) {
  const label = getRowLabel(ranking, row);
  const annotation = ranking.getAnnotation?.(row) ?? "";
  const filterValues = ranking.getFilterValues?.(row) ?? { [ranking.dimension]: getRowKey(ranking, row) };
  const canFilter = !embeddedView && Object.keys(filterValues).length > 0;
  const includeButton = createFilterButton(filterValues, { class: "name", title: `${label}\n${annotation}`.trim() },
    "code" in row && createCountryFlag(String(row.code)),
    "status" in row && createStatusBadge(Number(row.status)),
    createElement("bdi", {}, label),
    annotation !== "" && createElement("small", {}, annotation));
  const excludeButton = canFilter && createElement("button",
    { ...getIconAttributes(formatMessage(messages.exclude, label)), click: () => applyFilters(filterValues, true) }, createIcon("exclude"));
  return createElement("div", {}, includeButton, excludeButton);
}

/**
 * Creates a button that filters by values. It creates a span instead if values is empty or the page is a standalone report.
 * @param {Record<string, string>} values by dimension
 * @param {import("./dom.js").Attributes} attributes
 * @param {import("./dom.js").Child[]} content
 * @returns {HTMLElement}
 */
export function createFilterButton(values, attributes, ...content) {
  if (embeddedView || Object.keys(values).length === 0) return createElement("span", attributes, ...content);
  return createElement("button", { ...attributes, "data-key": Object.entries(values).join(), click: () => applyFilters(values) }, ...content);
}

/**
 * Creates a flag emoji from regional indicator symbols. For an invalid code the element is empty, which preserves the alignment.
 * @param {string} code
 * @returns {HTMLElement}
 */
export function createCountryFlag(code) {
  const codePoints = isCountryCode(code) ? [...code].map((letter) => 0x1f1e6 + letter.charCodeAt(0) - 65) : [];
  return createElement("span", { class: "flag", "aria-hidden": true }, String.fromCodePoint(...codePoints));
}

/**
 * @param {number} status
 * @returns {HTMLElement}
 */
export function createStatusBadge(status) {
  return createElement("span", { class: "status", "data-class": `${Math.floor(status / 100)}xx` }, String(status));
}

/**
 * @param {{pageIndex: number, pageSize: number, rowCount: number, hasNextPage: boolean}} pagination
 * @param {(pageIndex: number) => void} onPageChange
 * @returns {HTMLElement}
 */
export function createPager({ pageIndex, pageSize, rowCount, hasNextPage }, onPageChange) {
  const offset = pageIndex * pageSize;
  /**
   * @param {string} label
   * @param {"back" | "forward"} iconName
   * @param {number} targetIndex
   * @param {boolean} disabled
   */
  const createPageButton = (label, iconName, targetIndex, disabled) => createElement("button",
    { ...getIconAttributes(label), disabled, "data-page": String(pageIndex), click: () => onPageChange(targetIndex) }, createIcon(iconName));
  return createElement("div", { class: "pager" },
    rowCount > 0 && createElement("span", {}, formatMessage(messages.rowRange, offset + 1, offset + rowCount)),
    createPageButton(messages.previousPage, "back", pageIndex - 1, pageIndex === 0),
    createPageButton(messages.nextPage, "forward", pageIndex + 1, !hasNextPage || offset + pageSize > maxRowOffset));
}
