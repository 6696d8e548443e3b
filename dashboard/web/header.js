// The page header: the site selector, the navigation links, export and preferences.

import { downloadCSV, embeddedView } from "./api.js";
import { openDialog, showBusyState } from "./dialog.js";
import { createElement, createSelect, getElement, updateChildren } from "./dom.js";
import { createIcon, getIconAttributes } from "./icons.js";
import { messages } from "./messages.js";
import { toggleLanguage, toggleTheme } from "./preferences.js";
import { buildHref, getState, updateState } from "./state.js";
import { getCurrentViewSpec, listTables, viewSpecs } from "./views.js";

/**
 * @param {() => WeirReport | undefined} getReport returns the latest report, if one has loaded. It is a
 *   function because updateChildren retains unchanged elements, and their listeners, across reports.
 */
export function renderHeader(getReport) {
  const report = getReport();
  const viewSpec = getCurrentViewSpec();
  const sites = report?.site_names ?? [];
  const selectedSite = (embeddedView ? report?.site : getState().site) ?? "";
  const siteLabel = selectedSite || (sites.length === 1 ? sites[0] : sites.length > 1 || embeddedView ? messages.allSites : "");
  document.title = [viewSpec.title, siteLabel, "weir"].filter(Boolean).join(" · ");

  /** @type {[string, string][]} */
  const siteOptions = [...new Set(["", ...sites, selectedSite])].map((name) => [name, name || messages.allSites]);
  /** @param {Event} clickEvent */
  const exportView = (clickEvent) => {
    const latestReport = getReport();
    const overrides = { ...viewSpec.getPagination?.(), offset: 0, tables: listTables(viewSpec).join() };
    if (latestReport) showBusyState(clickEvent, downloadCSV(latestReport, viewSpec.id || "overview", overrides));
  };
  updateChildren(getElement("header"),
    createElement("a", { class: "brand", href: "#", "aria-label": "weir" }, createIcon("weir"), createElement("span", {}, "weir")),
    !embeddedView && siteOptions.length > 2
      ? createSelect({ class: "borderless site", "aria-label": messages.dimensions.site, "data-key": "site" }, siteOptions, selectedSite, (site) => updateState({ site }))
      : createElement("span", { class: "site" }, siteLabel),
    createElement("nav", { "aria-label": messages.views }, ...viewSpecs.map(({ id, title }) =>
      createElement("a", { href: buildHref({ view: id, search: "" }), "aria-current": id === viewSpec.id && "page", "data-key": id || "overview" }, title))),
    createElement("div", { class: "tools" },
      createElement("button", { class: "rules", title: messages.countingRules, "data-key": "rules", click: () => openRulesDialog(getReport()) },
        createIcon("help"), createElement("span", {}, messages.countingRules)),
      !embeddedView && createElement("button", { ...getIconAttributes(messages.exportView), "data-view": viewSpec.id, click: exportView }, createIcon("download")),
      createElement("button", { ...getIconAttributes(messages.toggleTheme), click: toggleTheme }, createIcon("theme")),
      createElement("button", { "data-key": "language", click: toggleLanguage }, messages.toggleLanguage)));
}

/**
 * Opens the dialog with the metric definitions and the third-party licenses.
 * @param {WeirReport | undefined} report
 */
function openRulesDialog(report) {
  const licenses = /** @type {HTMLTemplateElement} */ (getElement("licenses")).content.cloneNode(true);
  openDialog("rules", messages.countingRules,
    report?.include_bots && createElement("p", { class: "banner" }, messages.botsIncluded),
    createElement("dl", {}, ...messages.rules.flatMap(([term, definition]) => [createElement("dt", {}, term), createElement("dd", {}, definition)])),
    createElement("details", {}, createElement("summary", {}, messages.licenses), licenses));
}
