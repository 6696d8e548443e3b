// The toolbar: controls for the range, the comparison period and the filters.

import { allDays, embeddedView, getSelectedRange } from "./api.js";
import { createElement, getElement, updateChildren } from "./dom.js";
import { openFilterForm, openRangeForm } from "./forms.js";
import { createIcon, getIconAttributes } from "./icons.js";
import { formatMessage, getDimensionLabel, getValueLabel, messages } from "./messages.js";
import { buildHref, createRangeChange, formatFilter, getState, updateState } from "./state.js";
import { formatSpan, getBucketSpan, getDurationMs, grainMs, isDate, shiftTime } from "./time.js";
import { getCurrentViewSpec } from "./views.js";

const rangePresets = [
  { label: messages.today, from: "today", to: "today" },
  { label: messages.yesterday, from: "yesterday", to: "yesterday" },
  { label: messages.last7Days, from: "6d", to: "today" },
  { label: messages.last30Days, from: "29d", to: "today" },
  { label: messages.allTime, from: allDays, to: "" },
];

/**
 * @param {WeirReport} report
 * @param {"live" | "offline" | ""} liveStatus
 */
export function renderToolbar(report, liveStatus) {
  const { range } = report;
  const rangeHeading = createElement("div", { class: "range" },
    !embeddedView && createStepLinks(report),
    createElement("h1", {}, range.from && formatSpan(range)),
    !embeddedView && !isDate(range.from) && createZoomOutLink(range),
    liveStatus !== "" && createElement("span", { class: `live-status ${liveStatus}` }, messages[liveStatus]));
  if (embeddedView) {
    updateChildren(getElement("toolbar"), rangeHeading, createFilterChips(report.filters ?? []));
    return;
  }

  const { compare, filters } = getState();
  updateChildren(getElement("toolbar"),
    rangeHeading,
    getCurrentViewSpec().hasComparison && createElement("div", { class: "segments compare", role: "group", "aria-label": messages.compareWith },
      createElement("a", { href: buildHref({ compare: "" }), "aria-current": compare === "", "data-key": "previous" }, messages.previousPeriod),
      createElement("a", { href: buildHref({ compare: "week" }), "aria-current": compare === "week", "data-key": "week" }, messages.previousWeek)),
    createElement("button", { class: "button", "data-key": "filter", click: openFilterForm }, createIcon("filter"), messages.filter),
    createRangePresets(report),
    createFilterChips(filters));
}

/**
 * @param {WeirReport} report
 * @returns {HTMLElement}
 */
function createRangePresets(report) {
  const { range } = report;
  const selectedRange = getSelectedRange(report);
  const activePreset = rangePresets.find(({ from, to }) => from === selectedRange.from && to === selectedRange.to);
  return createElement("div", { class: "segments presets", role: "group", "aria-label": messages.dateRange },
    ...rangePresets.map((preset) =>
      createElement("a", { href: buildHref(createRangeChange(preset)), "aria-current": preset === activePreset, "data-key": preset.from }, preset.label)),
    createElement("button",
      { "aria-current": !activePreset, "data-key": "custom", "data-range": `${range.from}/${range.to}`, click: () => openRangeForm(report) }, messages.custom));
}

/**
 * Creates the links that shift the range backward and forward by its duration.
 * @param {WeirReport} report
 * @returns {HTMLElement}
 */
function createStepLinks({ range, stored }) {
  /**
   * @param {-1 | 1} direction
   * @param {boolean} isEnabled
   */
  const createStepLink = (direction, isEnabled) => {
    const offsetMs = direction * getDurationMs(range);
    const href = isEnabled ? buildHref({ from: shiftTime(range.from, offsetMs), to: shiftTime(range.to, offsetMs) }) : undefined;
    return createElement("a", { ...getIconAttributes(direction < 0 ? messages.earlier : messages.later), role: "link", "aria-disabled": !isEnabled, href },
      createIcon(direction < 0 ? "back" : "forward"));
  };
  const hasRange = Boolean(range.from && stored.from);
  return createElement("div", { class: "steps" },
    createStepLink(-1, hasRange && range.from > stored.from),
    createStepLink(1, hasRange && range.to < (isDate(range.to) ? stored.to : `${stored.to}T23:59`)));
}

/**
 * Creates the link that widens range to whole hours or, if it is at least an hour long, to whole days.
 * @param {Span} range
 * @returns {HTMLElement}
 */
function createZoomOutLink(range) {
  const { from } = getBucketSpan(range.from, getDurationMs(range) < grainMs.hour ? "hour" : "day");
  const { to } = getBucketSpan(range.to, isDate(from) ? "day" : "hour");
  return createElement("a", { ...getIconAttributes(messages.zoomOut), href: buildHref(createRangeChange({ from, to })) }, createIcon("zoomOut"));
}

/**
 * @param {Filter[]} filters
 * @returns {HTMLElement | false} false if filters is empty
 */
function createFilterChips(filters) {
  return filters.length > 0 && createElement("ul", { class: "chips" },
    ...filters.map(createFilterChip),
    !embeddedView && filters.length > 1 && createElement("li", {}, createElement("a", { href: buildHref({ filters: [] }) }, messages.clearFilters)));
}

/**
 * @param {Filter} filter
 * @param {number} index of filter in the state's filters
 * @returns {HTMLElement}
 */
function createFilterChip(filter, index) {
  const dimensionLabel = getDimensionLabel(filter.dimension);
  const valueLabel = getValueLabel(filter.dimension, filter.value);
  const condition = filter.exclude ? messages.isNot : messages.is;
  /** @param {Filter[]} replacements */
  const replaceFilter = (replacements) =>
    updateState({ filters: getState().filters.flatMap((existing) => (formatFilter(existing) === formatFilter(filter) ? replacements : [existing])) });
  const invertFilter = () => replaceFilter([{ ...filter, exclude: !filter.exclude }]);
  const removeFilter = () => replaceFilter([]);
  const removeLabel = formatMessage(messages.removeFilter, `${dimensionLabel} ${condition} ${valueLabel}`);
  return createElement("li", { class: filter.exclude ? "chip excluding" : "chip", "data-filter": formatFilter(filter) },
    dimensionLabel,
    embeddedView
      ? ` ${condition} `
      : createElement("button", { class: "condition", title: messages.invertFilter, "data-key": `invert-${index}`, click: invertFilter }, condition),
    createElement("bdi", { title: valueLabel }, valueLabel),
    !embeddedView && createElement("button", { ...getIconAttributes(removeLabel), click: removeFilter }, createIcon("close")));
}
