// The panel that takes all hits down to PV, with one row for each rule that removed hits.

import { embeddedView, getRows } from "./api.js";
import { createElement, createTableHead, getElement, setCSSVariable, updateChildren } from "./dom.js";
import { formatCount, formatPercent } from "./format.js";
import { findMessage, formatMessage, getValueLabel, messages } from "./messages.js";
import { buildHref, mergeFilters } from "./state.js";

const outcomesPanelID = "outcomes";
/** The outcome of the hits that no rule removed. */
const pvOutcome = "pv";

/**
 * A row of the panel. The first row, which has all hits, has an empty outcome.
 * @typedef {{outcome: string, label: string, description: string, removedCount: number, remainingCount: number}} OutcomeStep
 */

/** @returns {Widget} */
export function createOutcomesPanel() {
  const list = createElement("div", { class: "list" });
  const header = createElement("header", {}, createElement("h2", {}, messages.outcomes), !embeddedView && createElement("small", {}, messages.outcomesHint));
  return {
    element: createElement("section", { class: "card", id: outcomesPanelID, tabindex: "-1", "aria-label": messages.outcomes }, header, list),
    render({ report }) {
      const rows = getRows(report, "outcomes");
      const hitCount = rows.reduce((sum, row) => sum + Number(row.hits), 0);
      updateChildren(list, hitCount > 0 && createElement("table", { class: "outcomes", "data-table": "outcomes" },
        createTableHead([messages.rule, "", messages.removed, messages.remaining]),
        createElement("tbody", {}, ...listOutcomeSteps(rows, hitCount).map((step) => createOutcomeRow(step, hitCount)))));
    },
  };
}

/** Scrolls to the panel and moves the keyboard focus to it. */
export function focusOutcomesPanel() {
  const panel = getElement(outcomesPanelID);
  panel.focus({ preventScroll: true });
  panel.scrollIntoView({ block: "start" });
}

/**
 * @param {Row[]} rows of the table outcomes, which has no row for pvOutcome if PV is zero
 * @param {number} hitCount the sum of the hits of rows
 * @returns {OutcomeStep[]}
 */
function listOutcomeSteps(rows, hitCount) {
  const pvCount = Number(rows.find((row) => row.outcome === pvOutcome)?.hits ?? 0);
  const ruleSteps = rows.filter((row) => row.outcome !== pvOutcome).map((row) => ({
    outcome: String(row.outcome),
    label: getValueLabel("outcome", String(row.outcome)),
    description: findMessage(messages.outcomeDescriptions, String(row.outcome)) ?? "",
    removedCount: Number(row.hits),
    remainingCount: Number(row.remaining),
  }));
  const pvDescription = formatMessage(messages.ratioOfHits, formatPercent(pvCount / hitCount));
  return [
    { outcome: "", label: messages.allHits, description: "", removedCount: 0, remainingCount: hitCount },
    ...ruleSteps,
    { outcome: pvOutcome, label: messages.pvCard, description: pvDescription, removedCount: 0, remainingCount: pvCount },
  ];
}

/**
 * @param {OutcomeStep} step
 * @param {number} hitCount the count that fills a bar
 * @returns {HTMLElement}
 */
function createOutcomeRow({ outcome, label, description, removedCount, remainingCount }, hitCount) {
  const href = buildHref({ view: "requests", search: "", filters: mergeFilters(outcome ? { outcome } : {}) });
  const hasRequests = !embeddedView && removedCount + remainingCount > 0;
  /**
   * @param {string} className
   * @param {number} count
   */
  const createBar = (className, count) => count > 0 && setCSSVariable(createElement("span", { class: className }), "bar-ratio", (count / hitCount).toFixed(4));
  return createElement("tr", { class: removedCount > 0 ? undefined : "total", "data-outcome": outcome },
    createElement("th", { scope: "row" },
      hasRequests ? createElement("a", { href, "data-key": `outcome,${outcome}`, click: () => scrollTo(0, 0) }, label) : createElement("span", {}, label),
      description !== "" && createElement("small", {}, description)),
    createElement("td", {}, createElement("div", { class: "bars" }, createBar("remaining", remainingCount), createBar("removed", removedCount))),
    createElement("td", {}, removedCount > 0 && `−${formatCount(removedCount)}`),
    createElement("td", {}, formatCount(remainingCount)));
}
