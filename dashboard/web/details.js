// The dialog that shows all rows of a ranking, with search, pagination and CSV export.

import { buildQuery, downloadCSV, embeddedView, fetchView, getRows } from "./api.js";
import { getErrorMessage, openDialog, showBusyState } from "./dialog.js";
import { createElement, updateChildren } from "./dom.js";
import { createIcon } from "./icons.js";
import { messages } from "./messages.js";
import { createPager, createRankingTable, getRankedRows, getRowKey, getRowLabel } from "./table.js";

const detailsPageSize = 50;

/**
 * @param {string} title
 * @param {Ranking} ranking
 * @param {WeirReport} report
 */
export function openDetailsDialog(title, ranking, report) {
  const isClientSide = Boolean(embeddedView || ranking.isComplete);
  const metrics = [...ranking.metrics, ...(ranking.detailMetrics ?? [])];
  const searchInput = createElement("input", { type: "search", autofocus: true, placeholder: messages.search, "aria-label": messages.search });
  const list = createElement("div", { class: "list" }, createElement("p", { class: "empty" }, messages.loading));
  const pagerContainer = createElement("div");
  let abortController = new AbortController();
  let debounceTimer = 0;

  /**
   * Returns up to detailsPageSize + 1 matching rows from offset. The extra row indicates that a next page exists.
   * @param {number} offset
   * @param {AbortSignal} signal
   * @returns {Promise<Row[]>}
   */
  async function findRows(offset, signal) {
    const search = searchInput.value.trim();
    if (!isClientSide) {
      const view = await fetchView(buildQuery(report, { tables: ranking.table, search, offset, limit: detailsPageSize + 1 }), signal);
      return getRows(view.report, ranking.table);
    }
    /** @param {Row} row */
    const matchesSearch = (row) => `${getRowLabel(ranking, row)}\n${getRowKey(ranking, row)}`.toLowerCase().includes(search.toLowerCase());
    return getRankedRows(ranking, report).filter(matchesSearch).slice(offset, offset + detailsPageSize + 1);
  }

  /**
   * @param {number} pageIndex
   * @returns {Promise<void>}
   */
  async function loadPage(pageIndex) {
    abortController.abort();
    abortController = new AbortController();
    const { signal } = abortController;
    list.ariaBusy = "true";
    try {
      const matchingRows = await findRows(pageIndex * detailsPageSize, signal);
      const rows = matchingRows.slice(0, detailsPageSize);
      updateChildren(list, rows.length ? createRankingTable(ranking, rows, metrics) : createElement("p", { class: "empty" }, messages.noMatch));
      const pagination = { pageIndex, pageSize: detailsPageSize, rowCount: rows.length, hasNextPage: matchingRows.length > rows.length };
      updateChildren(pagerContainer, createPager(pagination, loadPage));
    } catch (error) {
      if (signal.aborted) return;
      updateChildren(list, createElement("p", { class: "empty", role: "alert" }, getErrorMessage(error)));
    }
    list.ariaBusy = "false";
    list.scrollTop = 0;
  }

  /** @param {Event} clickEvent */
  function exportTable(clickEvent) {
    const search = isClientSide ? "" : searchInput.value.trim();
    showBusyState(clickEvent, downloadCSV(report, ranking.table, { tables: ranking.table, search }));
  }

  searchInput.addEventListener("input", () => {
    list.ariaBusy = "true";
    clearTimeout(debounceTimer);
    debounceTimer = setTimeout(() => loadPage(0), isClientSide ? 0 : 250);
  });
  const exportButton = !embeddedView && createElement("button", { class: "button", title: messages.export, click: exportTable }, createIcon("download"), messages.export);
  const searchField = createElement("label", { class: "search" }, createIcon("search"), searchInput);
  const dialog = openDialog("details", title, searchField, list, createElement("footer", {}, exportButton, pagerContainer));
  dialog.addEventListener("close", () => abortController.abort());
  loadPage(0);
}
