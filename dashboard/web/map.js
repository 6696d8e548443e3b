// Styling of the choropleth maps. The coordinates in weirMaps are already projected.

import { createElement } from "./dom.js";
import { formatCompact, formatCount } from "./format.js";
import { getValueLabel } from "./messages.js";
import { createBaseOption, createColorScale, createScaleLegend, getSeriesLabel, getThemeColor } from "./theme.js";
import { createTooltip, createTooltipOption, createTooltipRow } from "./theme.js";

/**
 * @param {ChartOption} option
 * @returns {string} the filter dimension of the map's feature names
 */
export function getMapDimension(option) {
  return option.series[0].map === "world" ? "country" : "region";
}

/**
 * @param {ChartOption} option
 * @param {number} width in pixels
 * @returns {StyledChart}
 */
export function styleMap(option, width) {
  const [series] = option.series;
  const items = /** @type {DataItem[]} */ (series.data);
  const maxValue = Math.max(1, ...items.map((item) => item.value));
  const getScaleColor = createColorScale();
  const hoverBorderColor = getThemeColor("text");
  const dotBorderColor = getThemeColor("scale-middle");
  const features = weirMaps[series.map ?? ""] ?? [];
  const namesWithHits = new Set(items.map((item) => item.name));
  const dotNames = new Set(features.filter(({ name, dot }) => dot && namesWithHits.has(name)).map(({ name }) => name));
  const mapName = `weir-${series.map}`; // ECharts adds built-in features to any map named "china"
  echarts.registerMap(mapName, buildGeoJSON(features, dotNames, width));

  /** @param {DataItem} item */
  const createFeatureTooltip = ({ name, value }) => createTooltip(
    createElement("h3", {}, getValueLabel(getMapDimension(option), name)),
    createTooltipRow(getSeriesLabel(series.name), formatCount(value || 0)));
  return {
    legend: items.length ? [createScaleLegend(formatCompact(maxValue))] : [],
    option: {
      ...createBaseOption(),
      tooltip: createTooltipOption(createFeatureTooltip),
      series: {
        ...series,
        map: mapName,
        left: 2, right: 2, top: 2, bottom: 2, preserveAspect: true, aspectScale: 1, selectedMode: false, showLegendSymbol: false,
        itemStyle: { areaColor: getThemeColor("no-data"), borderColor: getThemeColor("surface"), borderWidth: 0.6 },
        emphasis: { label: { show: false }, itemStyle: { areaColor: getThemeColor("no-data") } },
        data: items.map((item) => {
          // The distribution is skewed: on a linear scale, only the top country would have a visible color.
          const areaColor = getScaleColor((item.value / maxValue) ** 0.4);
          const itemStyle = dotNames.has(item.name) ? { areaColor, borderColor: dotBorderColor } : { areaColor };
          return { ...item, itemStyle, emphasis: { itemStyle: { areaColor, borderColor: hoverBorderColor, borderWidth: 1 } } };
        }),
      },
    },
  };
}

/**
 * Converts features to GeoJSON. The features in dotNames become circles, and are sorted
 * last so that they are drawn on top.
 * @param {MapFeature[]} features
 * @param {Set<string>} dotNames
 * @param {number} width in pixels
 * @returns {Parameters<typeof echarts.registerMap>[1]}
 */
function buildGeoJSON(features, dotNames, width) {
  const radius = Math.min(15, 6000 / width); // about three pixels
  /** @param {[number, number]} center */
  const buildCircle = ([x, y]) =>
    Array.from({ length: 17 }, (_, i) => [x + radius * Math.cos((i * Math.PI) / 8), y + radius * Math.sin((i * Math.PI) / 8)]);
  return {
    type: "FeatureCollection",
    features: features
      .map(({ name, polygons, dot }) => ({ name, coordinates: dot && dotNames.has(name) ? [[buildCircle(dot)]] : polygons }))
      .filter(({ coordinates }) => coordinates.length > 0)
      .sort((a, b) => Number(dotNames.has(a.name)) - Number(dotNames.has(b.name)))
      .map(({ name, coordinates }) => ({ type: "Feature", properties: { name }, geometry: { type: "MultiPolygon", coordinates } })),
  };
}
