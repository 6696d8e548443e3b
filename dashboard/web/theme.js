// Styling that all charts share: theme colors from the style sheet, tooltips and legends.

import { createElement, setCSSVariable } from "./dom.js";
import { findMessage, messages } from "./messages.js";

/**
 * Resolves a CSS color expression to an rgb() value for the current theme, because a
 * canvas cannot evaluate var() or light-dark().
 * @param {string} expression
 * @returns {string}
 */
function resolveColor(expression) {
  const probe = document.body.appendChild(createElement("span"));
  probe.style.color = expression;
  const color = getComputedStyle(probe).color;
  probe.remove();
  return color;
}

/**
 * @param {string} name of a CSS variable in base.css; an undefined one resolves to --muted
 * @returns {string}
 */
export function getThemeColor(name) {
  return resolveColor(`var(--${name}, var(--muted))`);
}

/**
 * @param {string} color a result of getThemeColor
 * @param {number} alpha
 * @returns {string}
 */
export function applyAlpha(color, alpha) {
  return echarts.color.modifyAlpha(color, alpha);
}

/** @returns {(ratio: number) => string} a function that maps a ratio from 0 (minimum) to 1 (maximum) to a color */
export function createColorScale() {
  const stops = [getThemeColor("scale-low"), getThemeColor("scale-middle"), getThemeColor("scale-high")];
  return (ratio) => echarts.color.lerp(ratio, stops);
}

/**
 * @param {string} name of a series in charts.go, which is also its message key
 * @returns {string}
 */
export function getSeriesLabel(name) {
  return findMessage(messages, name) ?? name;
}

/** @returns {object} the ECharts options that all charts share */
export function createBaseOption() {
  return { animation: false, textStyle: { fontFamily: getComputedStyle(document.body).fontFamily }, legend: { show: false } };
}

/** @returns {Record<"axisLine" | "axisTick" | "splitLine" | "axisLabel", object>} */
export function createAxisStyle() {
  return { axisLine: { show: false }, axisTick: { show: false }, splitLine: { show: false }, axisLabel: { color: getThemeColor("muted"), fontSize: 11 } };
}

/**
 * Returns ECharts tooltip options. formatter must return an element, because ECharts parses a string as HTML.
 * @template Params
 * @param {(params: Params) => HTMLElement} formatter
 * @returns {object}
 */
export function createTooltipOption(formatter) {
  return { show: true, confine: true, transitionDuration: 0, padding: 0, borderWidth: 0, backgroundColor: "transparent", shadowColor: "transparent", formatter };
}

/**
 * @param {import("./dom.js").Child[]} rows
 * @returns {HTMLElement}
 */
export function createTooltip(...rows) {
  return createElement("div", { class: "tooltip" }, ...rows);
}

/**
 * @param {string} label
 * @param {string} value
 * @param {HTMLElement} [swatch]
 * @returns {HTMLElement}
 */
export function createTooltipRow(label, value, swatch) {
  return createElement("p", {}, swatch, createElement("span", {}, label), createElement("b", {}, value));
}

/**
 * @param {string} color a result of getThemeColor
 * @param {boolean} [isDashed]
 * @returns {HTMLElement}
 */
export function createSwatch(color, isDashed = false) {
  return setCSSVariable(createElement("i", { class: isDashed ? "swatch dashed" : "swatch" }), "color", color);
}

/**
 * Creates the legend for createColorScale, labeled from 0 to maxLabel.
 * @param {string} maxLabel
 * @returns {HTMLElement}
 */
export function createScaleLegend(maxLabel) {
  return createElement("span", {}, "0", createElement("i", { class: "scale" }), maxLabel);
}
