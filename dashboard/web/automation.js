// The panel that explains why the selected client, or the selected set of signals, was judged automated.

import { buildQuery, fetchView, getRows } from "./api.js";
import { getErrorMessage } from "./dialog.js";
import { createElement, updateChildren } from "./dom.js";
import { formatCount } from "./format.js";
import { findMessage, formatMessage, getValueLabel, messages } from "./messages.js";

/** A client has one classification for each of its user agents on each day, so their number is unbounded. */
const maxClassificationCount = 3;
/** The name in the table bots of a client that sends no user agent. */
const noAgentBotName = "No agent";

/** @returns {Widget} */
export function createAutomationPanel() {
  const element = createElement("section", { class: "card", id: "automation", hidden: true });
  let abortController = new AbortController();
  /** @type {string | undefined} the client or the signals of the last render; undefined before the first */
  let renderedSubject;
  return {
    element,
    dispose: () => abortController.abort(),
    async render({ report }) {
      abortController.abort();
      abortController = new AbortController();
      const { signal } = abortController;
      const client = findSingleFilterValue(report, "client");
      const subject = client || findSingleFilterValue(report, "bot_reason") || "";
      const isNewSubject = renderedSubject !== undefined && renderedSubject !== subject;
      renderedSubject = subject;
      element.hidden = subject === "";
      element.ariaBusy = String(!element.hidden);
      if (element.hidden) return;
      const header = createElement("header", {}, createElement("h2", {}, client ? formatMessage(messages.clientClassification, client) : messages.signalsClassification));
      if (isNewSubject || !element.hasChildNodes()) updateChildren(element, header, createElement("p", {}, messages.loading));
      // The row that was clicked may be far below the panel.
      if (isNewSubject) element.scrollIntoView({ block: "nearest" });
      try {
        updateChildren(element, header, ...createClassifications(await loadBotTables(report, signal)));
      } catch (error) {
        if (signal.aborted) return;
        updateChildren(element, header, createElement("p", { role: "alert" }, getErrorMessage(error)));
      }
      element.ariaBusy = "false";
    },
  };
}

/**
 * @param {WeirReport} report
 * @param {string} dimension
 * @returns {string | undefined} the value of dimension, if the report's filters include exactly one
 */
function findSingleFilterValue({ filters }, dimension) {
  const includingFilters = (filters ?? []).filter((filter) => filter.dimension === dimension && !filter.exclude);
  return includingFilters.length === 1 ? includingFilters[0]?.value : undefined;
}

/**
 * Returns report if it has the tables bots and bot_reasons, and otherwise fetches them. The requests
 * view cannot include them in its query, because its search and offset would apply to them.
 * @param {WeirReport} report
 * @param {AbortSignal} signal
 * @returns {Promise<WeirReport>}
 */
async function loadBotTables(report, signal) {
  if ("bots" in report && "bot_reasons" in report) return report;
  const view = await fetchView(buildQuery(report, { tables: "bots,bot_reasons" }), signal);
  return view.report;
}

/**
 * @param {WeirReport} report
 * @returns {import("./dom.js").Child[]} the classifications with the most hits, and a note on how they were reached
 */
function createClassifications(report) {
  const suspectRows = getRows(report, "bot_reasons");
  const namedBotRows = getRows(report, "bots").filter(({ bot }) => !suspectRows.some((row) => row.bot === bot));
  const rows = [...suspectRows, ...namedBotRows].sort((a, b) => Number(b.hits) - Number(a.hits));
  if (rows.length === 0) return [createElement("p", {}, messages.notAutomated)];
  return [
    createElement("div", { class: "classifications" }, ...rows.slice(0, maxClassificationCount).map(createClassification)),
    rows.length > maxClassificationCount && createElement("small", {}, messages.moreClassifications),
    suspectRows.length > 0 && createElement("small", {}, messages.classificationHint),
  ];
}

/**
 * @param {Row} row of the table bot_reasons or bots
 * @returns {HTMLElement}
 */
function createClassification(row) {
  const sentences = row.bot_reason
    ? String(row.bot_reason).split(",").map((name) => findMessage(messages.signalDescriptions, name) ?? name)
    : [row.bot === noAgentBotName ? messages.sendsNoAgent : messages.sendsBotAgent];
  return createElement("div", {},
    createElement("h3", {},
      createElement("bdi", {}, getValueLabel("bot", String(row.bot))), " ",
      createElement("small", {}, formatMessage(row.hits === 1 ? messages.oneHit : messages.hitCount, formatCount(Number(row.hits))))),
    createElement("ul", {}, ...sentences.map((sentence) => createElement("li", {}, sentence))));
}
