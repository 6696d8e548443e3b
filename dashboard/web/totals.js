// The totals row. Each card shows one metric and its change from the previous period.

import { embeddedView } from "./api.js";
import { createElement, setCSSVariable, updateChildren } from "./dom.js";
import { formatCardCount, formatCompact, formatPercent } from "./format.js";
import { createIcon } from "./icons.js";
import { formatMessage, messages } from "./messages.js";
import { locale } from "./preferences.js";
import { formatSpan } from "./time.js";

/**
 * @param {CardSpec[]} cards
 * @returns {WidgetSpec}
 */
export function defineTotalsRow(cards) {
  return {
    tables: ["totals"],
    createWidget() {
      const element = setCSSVariable(createElement("dl", { class: "card totals" }), "card-count", cards.length);
      return { element, render: ({ report }) => updateChildren(element, ...cards.map((card, i) => createTotalsCard(card, report, i === 0))) };
    },
  };
}

/**
 * @param {CardSpec} card
 * @param {WeirReport} report
 * @param {boolean} isFirst only the first card states that the previous period has no hits
 * @returns {HTMLElement}
 */
function createTotalsCard(card, report, isFirst) {
  const { name, label, explanation, format = formatCardCount, getValue = (totals) => totals[name] } = card;
  const currentValue = report.totals && getValue(report.totals);
  const previousValue = report.previous && getValue(report.previous);
  const previousAttributes = { class: "previous", title: formatSpan(report.previous_range) };
  return createElement("div", { "data-total": name },
    createElement("dt", {},
      explanation ? createElement("button", { title: explanation.title, "data-key": `explain-${name}`, click: explanation.show }, label, createIcon("help")) : label),
    createElement("dd", { class: "current", title: currentValue?.toLocaleString(locale, { maximumFractionDigits: 6 }) },
      currentValue === undefined ? "–" : format(currentValue)),
    !report.previous && isFirst && !embeddedView && createElement("dd", previousAttributes, messages.noPreviousPeriod),
    previousValue !== undefined && createElement("dd", previousAttributes,
      currentValue !== undefined && currentValue !== previousValue && createChangeIndicator(card, currentValue, previousValue),
      createElement("span", {}, formatMessage(messages.versus, format(previousValue)))));
}

/**
 * Shows the change of a percentage in percentage points, and any other change relative to previousValue.
 * @param {CardSpec} card
 * @param {number} currentValue
 * @param {number} previousValue which differs from currentValue
 * @returns {HTMLElement}
 */
function createChangeIndicator({ format = formatCardCount, better }, currentValue, previousValue) {
  const direction = currentValue > previousValue ? "higher" : "lower";
  const className = !better ? "" : direction === better ? "improvement" : "regression";
  const difference = Math.abs(currentValue - previousValue);
  const relativeChange = difference / previousValue;
  const magnitude = format === formatPercent ? formatMessage(messages.percentagePoints, formatPercent(difference).replace("%", ""))
    : previousValue === 0 ? format(currentValue)
    : currentValue >= 10 * previousValue ? `${formatCompact(Math.round(currentValue / previousValue))}×`
    : relativeChange.toLocaleString(locale, { style: "percent", maximumFractionDigits: relativeChange < 0.1 ? 1 : 0 });
  return createElement("b", { class: className }, `${direction === "higher" ? "↑" : "↓"}\u200a${magnitude}`);
}
