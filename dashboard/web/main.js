// The entry point. It renders the view that the URL selects, and refreshes it when the warehouse changes.

import { allDays, buildQuery, embeddedView, fetchMetadata, fetchView, getSelectedRange } from "./api.js";
import { isViewEmpty, renderBanners, renderLineCounts, renderLoadError } from "./banners.js";
import { pollCollectionStatus } from "./collection.js";
import { getErrorMessage } from "./dialog.js";
import { getElement } from "./dom.js";
import { renderHeader } from "./header.js";
import { applyPreferences, darkSchemeQuery } from "./preferences.js";
import { getState } from "./state.js";
import { renderToolbar } from "./toolbar.js";
import { getCurrentViewSpec, listTables } from "./views.js";

/** The number of rows to request per ranking. No panel's rowLimit may exceed it. */
const viewRowLimit = 13;
const minPollIntervalMs = 5000;

class App {
  /** @type {View | undefined} */
  #view;
  /**
   * The latest report of any query. It supplies the stored range and the site names.
   * @type {WeirReport | undefined}
   */
  #report;
  /** @type {ViewSpec | undefined} */
  #viewSpec;
  /** @type {Widget[]} */
  #widgets = [];
  /** Cancels the request in flight and the polling loop that follows it. */
  #abortController = new AbortController();

  /**
   * Fetches and renders the view that the URL selects, then starts polling for changes.
   * @returns {Promise<void>}
   */
  async loadView() {
    this.#abortController.abort();
    this.#abortController = new AbortController();
    const { signal } = this.#abortController;
    this.#mountWidgets();
    if (embeddedView) {
      this.#renderView(embeddedView);
      return;
    }

    getElement("main").ariaBusy = "true";
    renderHeader(() => this.#report);
    try {
      // The controls are rendered first, so that the user can narrow the range during a slow query.
      this.#report ??= { ...(await fetchMetadata(signal)), range: { from: "", to: "" } };
      this.#renderControls();
      const durationMs = await this.#refreshView(this.#report, signal);
      this.#pollForChanges(durationMs, signal);
    } catch (error) {
      if (signal.aborted) return;
      getElement("panels").hidden = true;
      getElement("main").ariaBusy = "false";
      renderLoadError(getErrorMessage(error), () => this.loadView());
    }
  }

  /** Renders the widgets with the latest view and the colors of the current theme. */
  renderWidgets() {
    if (!this.#view) return;
    for (const widget of this.#widgets) widget.render(this.#view);
  }

  /** Replaces the widgets if the URL selects a different view. */
  #mountWidgets() {
    const viewSpec = getCurrentViewSpec();
    if (this.#viewSpec === viewSpec) return;
    for (const widget of this.#widgets) widget.dispose?.();
    this.#viewSpec = viewSpec;
    this.#widgets = viewSpec.widgets.map((widgetSpec) => widgetSpec.createWidget());
    this.#view = undefined;
    getElement("panels").replaceChildren(...this.#widgets.map((widget) => widget.element));
  }

  /**
   * Fetches and renders the current view. All its tables are requested in one query, because they share intermediate results.
   * @param {WeirReport} metadata
   * @param {AbortSignal} signal
   * @returns {Promise<number>} the elapsed time in milliseconds
   */
  async #refreshView(metadata, signal) {
    const startTime = performance.now();
    const viewSpec = getCurrentViewSpec();
    // isViewEmpty needs the statuses table, which is inexpensive.
    const tables = [...listTables(viewSpec), "statuses"].join();
    const view = await fetchView(buildQuery(metadata, { tables, limit: viewRowLimit, ...viewSpec.getPagination?.() }), signal);
    this.#renderView(view);
    return performance.now() - startTime;
  }

  /** @param {View} view */
  #renderView(view) {
    this.#view = view;
    this.#report = view.report;
    this.#renderControls();
    renderBanners(view);
    renderLineCounts(view.report);
    getElement("panels").hidden = isViewEmpty(view);
    this.renderWidgets();
    getElement("main").ariaBusy = "false";
  }

  /** @param {boolean} [isOffline] */
  #renderControls(isOffline = false) {
    renderHeader(() => this.#report);
    if (!this.#report) return;
    const { range, stored, today } = this.#report;
    const isLive = !embeddedView && range.to >= today && stored.to === today;
    renderToolbar(this.#report, isOffline ? "offline" : isLive ? "live" : "");
  }

  /**
   * Polls the warehouse's metadata until signal aborts, and refreshes the view when it is stale.
   * @param {number} refreshDurationMs the duration of the last refresh
   * @param {AbortSignal} signal
   * @returns {Promise<void>}
   */
  async #pollForChanges(refreshDurationMs, signal) {
    for (;;) {
      // The interval scales with the query duration, which bounds the server load of an open page.
      await new Promise((resolve) => setTimeout(resolve, Math.max(minPollIntervalMs, 10 * refreshDurationMs)));
      if (signal.aborted) return;
      if (document.hidden || !this.#view) continue;
      try {
        const metadata = await fetchMetadata(signal);
        if (needsRefresh(this.#view, metadata)) refreshDurationMs = await this.#refreshView(metadata, signal);
        else renderLineCounts(metadata);
        this.#renderControls();
      } catch {
        if (!signal.aborted) this.#renderControls(true);
      }
    }
  }
}

/**
 * Returns whether the date has changed, or new hits may affect view. It returns false while
 * the user has selected text or is past the first page of requests.
 * @param {View} view
 * @param {WeirReport} metadata
 * @returns {boolean}
 */
function needsRefresh(view, metadata) {
  const { report } = view;
  const isUserReading = getState().page !== "" || getSelection()?.type === "Range";
  const isOpenEnded = report.range.to >= metadata.today || getSelectedRange(metadata).from === allDays || isViewEmpty(view);
  return !isUserReading && (metadata.today !== report.today || (metadata.version !== report.version && isOpenEnded));
}

applyPreferences();
const app = new App();
addEventListener("hashchange", () => app.loadView());
addEventListener("themechange", () => app.renderWidgets());
darkSchemeQuery.addEventListener("change", () => app.renderWidgets());
app.loadView();
if (!embeddedView) pollCollectionStatus();
