// A panel: a card with a title and one or more tabs, each with a chart, a ranking or both.

import { embeddedView } from "./api.js";
import { Chart } from "./chart.js";
import { openDetailsDialog } from "./details.js";
import { createElement, createSelect, setCSSVariable, updateChildren } from "./dom.js";
import { messages } from "./messages.js";
import { updateState } from "./state.js";
import { createRankingTable, getRankedRows } from "./table.js";
import { getDurationMs, grainMs } from "./time.js";

const defaultRowLimit = 8;
/** The limit that analytics sets on the number of minute or hour buckets. */
const maxBucketCount = 10_080;

/**
 * @param {PanelSpec} spec
 * @returns {WidgetSpec}
 */
export function definePanel(spec) {
  return {
    tables: spec.tabs.flatMap(({ tables = [], ranking }) => (ranking ? [...tables, ranking.table] : tables)),
    createWidget: () => new Panel(spec),
  };
}

/**
 * Defines a panel whose only tab is ranking. The panel's ID is the table name.
 * @param {Omit<PanelSpec, "id" | "tabs">} spec
 * @param {Ranking} ranking
 * @returns {WidgetSpec}
 */
export function defineRankingPanel(spec, ranking) {
  return definePanel({ ...spec, id: ranking.table, tabs: [{ label: spec.title, ranking }] });
}

/** @implements {Widget} */
class Panel {
  #spec;
  #header = createElement("header");
  #body = createElement("div", { class: "body" });
  #list = createElement("div", { class: "list" });
  #chart = new Chart();
  /** @type {Tab | undefined} */
  #selectedTab;
  /** @type {View | undefined} */
  #view;

  /** @param {PanelSpec} spec */
  constructor(spec) {
    this.#spec = spec;
    this.element = setCSSVariable(createElement("section", { class: "card", id: spec.id }, this.#header, this.#body), "span", spec.span);
    this.element.dataset.span = String(spec.span);
    this.element.hidden = Boolean(spec.hideIfEmpty);
    this.#header.append(createElement("h2", {}, spec.title));
    this.#body.append(this.#chart.element, this.#list);
    this.#chart.element.hidden = true;
  }

  /** @param {View} view */
  render(view) {
    this.#view = view;
    const { tabs, title, rowLimit = defaultRowLimit, hideIfEmpty, isRedundant, hasGrainSelect } = this.#spec;
    // The default is the first tab with data. A scanner, for example, has hits but no page views.
    const firstTabWithData = tabs.find((candidate) => hasData(candidate, view));
    const tab = this.#selectedTab ?? firstTabWithData ?? tabs[0];
    const { ranking } = tab;
    this.element.hidden = Boolean((hideIfEmpty && !firstTabWithData) || isRedundant?.(view.report));

    // The empty message replaces a chart of counts that are all zero.
    const option = tab.unit || ranking || hasData(tab, view) ? view.charts[tab.chart ?? ""] : undefined;
    const rows = ranking ? getRankedRows(ranking, view.report).slice(0, tab.rowLimit ?? rowLimit) : [];
    updateChildren(this.#header,
      createElement("h2", {}, title),
      tabs.length > 1 && this.#createTabButtons(tab),
      hasGrainSelect && !embeddedView && createGrainSelect(view.report));
    this.#list.hidden = Boolean(option) && !ranking;
    if (ranking && rows.length > 0) updateChildren(this.#list, createRankingTable(ranking, rows, ranking.metrics), this.#createDetailsButton(ranking));
    else updateChildren(this.#list, createElement("p", { class: "empty" }, tab.emptyMessage ?? ranking?.emptyMessage ?? messages.noData));
    this.#chart.element.hidden = !option;
    if (option) this.#chart.render(title, tab, option, view.report);
  }

  dispose() {
    this.#chart.dispose();
  }

  /**
   * @param {Tab} activeTab
   * @returns {HTMLElement}
   */
  #createTabButtons(activeTab) {
    return createElement("div", { class: "tabs" }, ...this.#spec.tabs.map((tab) => createElement("button", {
      "aria-pressed": tab === activeTab,
      "data-key": tab.chart ?? tab.ranking?.table,
      click: () => {
        this.#selectedTab = tab;
        if (this.#view) this.render(this.#view);
      },
    }, tab.label)));
  }

  /**
   * @param {Ranking} ranking
   * @returns {HTMLElement}
   */
  #createDetailsButton(ranking) {
    const handleClick = () => {
      if (this.#view) openDetailsDialog(this.#spec.title, ranking, this.#view.report);
    };
    return createElement("button", { class: "see-all", "data-key": `all-${ranking.table}-${ranking.metrics[0].column}`, click: handleClick }, messages.seeAll);
  }
}

/**
 * Returns whether the tab's ranking has a row or, without a ranking, whether its chart has a
 * nonzero value in the current period.
 * @param {Tab} tab
 * @param {View} view
 * @returns {boolean}
 */
function hasData({ chart, ranking }, view) {
  if (ranking) return getRankedRows(ranking, view.report).length > 0;
  /** @param {unknown} datum a number, a DataItem or a HeatMapCell */
  const isNonzero = (datum) => Boolean([Object(datum).value ?? datum].flat().at(-1));
  return view.charts[chart ?? ""]?.series.some((series) => !series.xAxisIndex && series.data.some(isNonzero)) ?? false;
}

/**
 * @param {WeirReport} report
 * @returns {HTMLElement | false} false if only one grain is valid for the report's range
 */
function createGrainSelect({ range, grain: currentGrain }) {
  /** @param {Grain} grain */
  const isValidGrain = (grain) => {
    const bucketCount = getDurationMs(range) / grainMs[grain];
    return grain === currentGrain || (bucketCount > 1 && (grain === "day" || bucketCount <= maxBucketCount));
  };
  const grains = /** @type {Grain[]} */ (["minute", "hour", "day"]).filter(isValidGrain);
  return grains.length > 1 && createSelect({ class: "borderless", "aria-label": messages.grain, "data-key": "grain" },
    grains.map((grain) => [grain, messages[grain]]), currentGrain, (grain) => updateState({ grain }));
}
