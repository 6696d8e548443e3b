// Styling of time series charts, and zooming into a bucket.

import { embeddedView } from "./api.js";
import { createElement } from "./dom.js";
import { formatCompact, formatCount, formatMilliseconds, formatPercent } from "./format.js";
import { messages } from "./messages.js";
import { createRangeChange, updateState } from "./state.js";
import { applyAlpha, createAxisStyle, createBaseOption, createSwatch, getSeriesLabel, getThemeColor } from "./theme.js";
import { createTooltip, createTooltipOption, createTooltipRow } from "./theme.js";
import { formatDate, formatDay, formatSpan, getBucketSpan, getDurationMs, grainMs, isDate } from "./time.js";

/** A chart with at most this many buckets shows a value label or a point marker for each. */
const maxLabeledBuckets = 7;

/**
 * Returns the start time of each bucket. An empty string is an axis break, which replaces a long gap without hits.
 * @param {ChartOption} option
 * @param {number} [axisIndex] 1 for the previous period
 * @returns {string[]}
 */
export function getBucketTimes(option, axisIndex = 0) {
  return option.xAxis?.[axisIndex]?.data ?? [];
}

/**
 * Returns the range that a click on the bucket at time selects, or undefined if the bucket cannot be zoomed into.
 * @param {string | undefined} time
 * @param {WeirReport} report
 * @returns {Span | undefined}
 */
function getZoomRange(time, report) {
  if (embeddedView || !time) return undefined;
  const span = getBucketSpan(time, report.grain);
  return getDurationMs(span) < getDurationMs(report.range) ? span : undefined;
}

/**
 * @param {string | undefined} time
 * @param {WeirReport} report
 */
export function zoomToBucket(time, report) {
  const span = getZoomRange(time, report);
  if (span) updateState(createRangeChange(span));
}

/**
 * @param {ChartOption} option
 * @param {WeirReport} report
 * @param {Tab["unit"]} unit
 * @param {number} width in pixels
 * @returns {StyledChart}
 */
export function styleTimeChart(option, report, unit, width) {
  const times = getBucketTimes(option);
  const isBarChart = option.series[0].type === "bar";
  const formatValue = unit === "ms" ? formatMilliseconds : unit ? formatPercent : formatCount;
  const axisStyle = createAxisStyle();
  const xAxisStyle = { ...axisStyle, type: "category", boundaryGap: isBarChart || times.length < 3 };
  const currentSeries = option.series.filter((series) => !series.xAxisIndex);
  const hasPreviousPeriod = currentSeries.length < option.series.length;
  const label = {
    show: isBarChart && option.series.length === 1 && times.length <= maxLabeledBuckets, position: "top", color: getThemeColor("text"), fontSize: 11,
    formatter: (/** @type {{value: number}} */ { value }) => (value ? formatValue(value) : ""),
  };
  return {
    legend: option.series.length === 1 ? [] : [
      ...currentSeries.map(({ name }) => createElement("span", {}, createSwatch(getSeriesColor(name)), getSeriesLabel(name))),
      ...(hasPreviousPeriod ? [createElement("span", {}, createSwatch(getThemeColor("muted"), true), formatSpan(report.previous_range))] : []),
    ],
    option: {
      ...createBaseOption(),
      grid: { left: 0, right: 6, top: label.show ? 18 : 10, bottom: 0, outerBoundsMode: "same", outerBoundsContain: "axisLabel" },
      xAxis: option.xAxis?.map((axis, axisIndex) => axisIndex > 0
        ? { ...xAxisStyle, ...axis, axisPointer: { show: false } }
        : { ...xAxisStyle, ...axis, axisLabel: { ...axisStyle.axisLabel, margin: 10, hideOverlap: true, ...createTimeLabelOption(times, report, width) } }),
      yAxis: {
        ...axisStyle,
        splitNumber: 4,
        splitLine: { lineStyle: { color: getThemeColor("grid") } },
        axisLabel: { ...axisStyle.axisLabel, formatter: unit ? formatValue : formatCompact },
        ...getYAxisRange(option, unit),
      },
      tooltip: {
        ...createTooltipOption((/** @type {{dataIndex: number}[]} */ [point]) => createBucketTooltip(option, report, point?.dataIndex ?? 0, formatValue)),
        trigger: "axis",
        axisPointer: {
          type: isBarChart ? "shadow" : "line", z: 0,
          lineStyle: { color: getThemeColor("border-strong"), type: "solid" }, shadowStyle: { color: getThemeColor("hover") },
        },
      },
      series: option.series.flatMap((series) => styleSeries(series, times, report)).map((series) => ({ ...series, label })),
    },
  };
}

/**
 * Returns the theme color of the series name. The 2xx series covers most of a chart, so it
 * is translucent to emphasize the error series.
 * @param {string} name
 * @returns {string}
 */
function getSeriesColor(name) {
  return name === "2xx" ? applyAlpha(getThemeColor(name), 0.35) : getThemeColor(name);
}

/**
 * @param {ChartOption} option
 * @param {Tab["unit"]} unit
 * @returns {object} the ECharts options for the bounds and tick interval of the y-axis
 */
function getYAxisRange(option, unit) {
  if (unit === "ratio") return { max: 1, interval: 0.25 };
  if (unit !== "availability") return { minInterval: 1 };
  // Availability is usually close to 100%, so the axis starts just below the minimum value.
  const minValue = Math.min(...option.series[0].data.filter((value) => typeof value === "number"));
  const extent = [0.002, 0.004, 0.01, 0.02, 0.04, 0.1, 0.2, 0.4].find((candidate) => 1 - candidate <= minValue) ?? 1;
  return { min: 1 - extent, max: 1, interval: extent / 4 };
}

/**
 * Returns the axisLabel options that label the x-axis at the shortest round interval that fits in width.
 * @param {string[]} times
 * @param {WeirReport} report
 * @param {number} width in pixels
 * @returns {object}
 */
function createTimeLabelOption(times, { grain }, width) {
  const timesWithoutBreaks = times.filter(Boolean);
  const [from = "", to = ""] = [timesWithoutBreaks[0], timesWithoutBreaks.at(-1)];
  const needsYear = getDurationMs({ from, to }) > 330 * grainMs.day || timesWithoutBreaks.length < times.length;
  const minStepBuckets = Math.ceil(times.length / Math.max(2, Math.floor(width / (needsYear ? 110 : 76))));
  if (isDate(from)) {
    const stepDays = minStepBuckets > 4 ? Math.ceil(minStepBuckets / 7) * 7 : minStepBuckets;
    return { interval: stepDays - 1, formatter: (/** @type {string} */ time) => (!time ? "⋯" : needsYear ? formatDate(time) : formatDay(time)) };
  }
  const minStepMinutes = (minStepBuckets * grainMs[grain]) / grainMs.minute;
  const stepMinutes = [1, 2, 5, 10, 15, 30, 60, 120, 180, 240, 360, 720].find((step) => step >= minStepMinutes) ?? Math.ceil(minStepMinutes / 1440) * 1440;
  const isSingleDay = from.slice(0, 10) === to.slice(0, 10);
  return {
    interval: (/** @type {number} */ _, /** @type {string} */ time) => (Date.parse(`${time}Z`) / grainMs.minute) % stepMinutes === 0,
    formatter: (/** @type {string} */ time) => (time.endsWith("00:00") && !isSingleDay ? formatDay(time) : time.slice(11)),
  };
}

/**
 * Returns the styled series, followed by a second one if its last bucket is incomplete.
 * @param {ChartSeries} series
 * @param {string[]} times
 * @param {WeirReport} report
 * @returns {object[]}
 */
function styleSeries(series, times, report) {
  const color = getSeriesColor(series.name);
  const baseSeries = { ...series, color, silent: true, emphasis: { disabled: true } };
  if (series.type === "bar") return [{ ...baseSeries, barMaxWidth: 56, itemStyle: { borderRadius: times.length > 60 ? 0 : 2 } }];
  if (series.stack) return [{ ...baseSeries, symbol: "none", lineStyle: { width: 0 }, areaStyle: { opacity: 1 } }];

  const width = times.length > 300 ? 1 : 2;
  if (series.xAxisIndex) return [{ ...baseSeries, z: 1, symbol: "none", lineStyle: { width: Math.min(width, 1.25), type: [4, 3], opacity: 0.5 } }];

  // A point with no adjacent value has no line segment, so it is invisible without a marker.
  const needsMarker = (/** @type {number} */ i) => times.length <= maxLabeledBuckets || (series.data[i - 1] == null && series.data[i + 1] == null);
  const gradient = new echarts.graphic.LinearGradient(0, 0, 0, 1, [{ offset: 0, color: applyAlpha(color, 0.2) }, { offset: 1, color: applyAlpha(color, 0.01) }]);
  const lineSeries = {
    ...baseSeries,
    symbol: "circle",
    clip: false,
    showAllSymbol: true,
    showSymbol: series.data.some((value, i) => value !== null && needsMarker(i)),
    symbolSize: (/** @type {unknown} */ _, /** @type {{dataIndex: number}} */ point) => (needsMarker(point.dataIndex) ? 3 * width : 0),
    lineStyle: { width, join: "round" },
    areaStyle: series.areaStyle && { color: gradient, opacity: 1 },
  };
  // The segment to the current, incomplete bucket is dotted, so that it is not mistaken for a drop in traffic.
  const lastIndex = series.data.findLastIndex((value) => value !== null);
  if (!series.areaStyle || lastIndex < 2 || !times[lastIndex]?.startsWith(report.today) || report.range.to.includes("T")) return [lineSeries];
  return [
    { ...lineSeries, data: series.data.slice(0, lastIndex) },
    { ...lineSeries, data: series.data.map((value, i) => (i >= lastIndex - 1 ? value : null)), lineStyle: { width, type: [2, 3] } },
  ];
}

/**
 * @param {ChartOption} option
 * @param {WeirReport} report
 * @param {number} bucketIndex
 * @param {(value: number) => string} formatValue
 * @returns {HTMLElement}
 */
function createBucketTooltip(option, report, bucketIndex, formatValue) {
  const time = getBucketTimes(option)[bucketIndex];
  if (!time) return createTooltip(createElement("h3", {}, messages.axisBreak));
  const sections = [0, 1].flatMap((axisIndex) => {
    const startTime = getBucketTimes(option, axisIndex)[bucketIndex];
    const rows = option.series
      .filter((series) => (series.xAxisIndex ?? 0) === axisIndex && typeof series.data[bucketIndex] === "number")
      .map(({ name, data }) => createTooltipRow(getSeriesLabel(name), formatValue(Number(data[bucketIndex])), createSwatch(getSeriesColor(name), axisIndex > 0)));
    if (option.series[0].stack) rows.reverse(); // match the stacking order, top first
    return startTime && (axisIndex === 0 || rows.length) ? [createElement("h3", {}, formatSpan(getBucketSpan(startTime, report.grain))), ...rows] : [];
  });
  return createTooltip(...sections, getZoomRange(time, report) && createElement("small", {}, messages.zoomHint));
}
