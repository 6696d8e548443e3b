// Styling of the status pie chart. Its legend shows each slice's count and percentage.

import { createElement } from "./dom.js";
import { formatCardCount, formatCount, formatPercent } from "./format.js";
import { findMessage, messages } from "./messages.js";
import { createFilterButton } from "./table.js";
import { createBaseOption, createSwatch, createTooltip, createTooltipOption, createTooltipRow, getThemeColor } from "./theme.js";

/**
 * @param {DataItem} item whose name is a status code or class
 * @returns {string} the class, such as "4xx"
 */
function getStatusClass({ name }) {
  return `${name.padStart(3, "0").charAt(0)}xx`;
}

/**
 * @param {ChartOption} option
 * @returns {StyledChart}
 */
export function stylePie(option) {
  const items = /** @type {DataItem[]} */ (option.series[0].data);
  const total = items.reduce((sum, item) => sum + item.value, 0);
  const surfaceColor = getThemeColor("surface");
  const slices = items.map((item) => {
    // Codes of one class have the same hue. Less frequent codes are blended further toward surfaceColor.
    const rank = items.filter((candidate) => getStatusClass(candidate) === getStatusClass(item) && candidate.value > item.value).length;
    const color = echarts.color.lerp(0.7 * (1 - 0.6 ** rank), [getThemeColor(getStatusClass(item)), surfaceColor]);
    return { ...item, itemStyle: { color } };
  });
  // A long legend scrolls, so it lists the most frequent codes first.
  const legendSlices = slices.length > 5 ? slices.toSorted((a, b) => b.value - a.value) : slices;
  /** @param {DataItem & {color: string}} slice */
  const createSliceTooltip = ({ name, value, color }) =>
    createTooltip(createTooltipRow(name, `${formatCount(value)} · ${formatPercent(value / total)}`, createSwatch(color)));
  return {
    legend: legendSlices.map(({ name, value, itemStyle }) => createFilterButton({ status: name }, { class: "slice", title: formatPercent(value / total) },
      createSwatch(itemStyle.color),
      createElement("span", {}, name, " ", createElement("small", {}, findMessage(messages.values.statusClass, name))),
      createElement("b", {}, formatCardCount(value)),
      createElement("small", {}, formatPercent(value / total)))),
    option: {
      ...createBaseOption(),
      title: {
        text: formatCardCount(total), subtext: messages.hits, left: "center", top: "center", itemGap: 4,
        textStyle: { color: getThemeColor("text"), fontSize: 17, fontWeight: 600 }, subtextStyle: { color: getThemeColor("muted"), fontSize: 12 },
      },
      tooltip: createTooltipOption(createSliceTooltip),
      series: {
        ...option.series[0], data: slices, minAngle: 3, label: { show: false },
        itemStyle: { borderColor: surfaceColor, borderWidth: 1.5, borderRadius: 3 }, emphasis: { scaleSize: 3 },
      },
    },
  };
}
