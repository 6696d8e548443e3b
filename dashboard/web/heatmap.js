// Styling of the weekday-by-hour heat map.

import { createElement } from "./dom.js";
import { formatCompact, formatCount } from "./format.js";
import { createAxisStyle, createBaseOption, createColorScale, createScaleLegend, getSeriesLabel, getThemeColor } from "./theme.js";
import { createTooltip, createTooltipOption, createTooltipRow } from "./theme.js";
import { weekdayNames } from "./time.js";

/** @typedef {{value: [hour: number, weekday: number, count: number]}} HeatMapCell */

/**
 * @param {ChartOption} option
 * @returns {StyledChart}
 */
export function styleHeatMap(option) {
  const [series] = option.series;
  const cells = /** @type {HeatMapCell[]} */ (series.data);
  const maxCount = Math.max(1, ...cells.map((cell) => cell.value[2]));
  const hours = Array.from({ length: 24 }, (_, hour) => String(hour).padStart(2, "0"));
  const axisStyle = createAxisStyle();
  const getScaleColor = createColorScale();
  const zeroColor = getThemeColor("no-data");

  /** @param {HeatMapCell} cell */
  const createCellTooltip = ({ value: [hour, weekday, count] }) => createTooltip(
    createElement("h3", {}, `${weekdayNames[weekday]} ${hours[hour]}:00 – ${hours[hour]}:59`),
    createTooltipRow(getSeriesLabel(series.name), formatCount(count)));
  return {
    legend: [createScaleLegend(formatCompact(maxCount))],
    option: {
      ...createBaseOption(),
      grid: { left: 0, right: 0, top: 0, bottom: 0, outerBoundsMode: "same", outerBoundsContain: "axisLabel" },
      xAxis: { ...axisStyle, type: "category", data: hours, axisLabel: { ...axisStyle.axisLabel, interval: 2 } },
      yAxis: { ...axisStyle, type: "category", data: weekdayNames, inverse: true },
      visualMap: { show: false }, // ECharts requires one for a heat map, although each cell sets its color
      tooltip: createTooltipOption(createCellTooltip),
      series: {
        ...series,
        cursor: "default",
        itemStyle: { borderColor: getThemeColor("surface"), borderWidth: 3, borderRadius: 4 },
        emphasis: { disabled: true },
        data: cells.map(({ value }) => ({ value, visualMap: false, itemStyle: { color: value[2] ? getScaleColor(value[2] / maxCount) : zeroColor } })),
      },
    },
  };
}
