// A wrapper of one ECharts instance: rendering, resizing, and mouse, touch and keyboard input.

import { embeddedView } from "./api.js";
import { createElement, updateChildren } from "./dom.js";
import { styleHeatMap } from "./heatmap.js";
import { getMapDimension, styleMap } from "./map.js";
import { formatMessage, messages } from "./messages.js";
import { stylePie } from "./pie.js";
import { applyFilters } from "./state.js";
import { getBucketTimes, styleTimeChart, zoomToBucket } from "./timechart.js";

export class Chart {
  #canvas = createElement("div", { class: "canvas" });
  #legend = createElement("div", { class: "legend" });
  element = createElement("figure", {}, this.#canvas, this.#legend);

  /** @type {import("echarts").ECharts | undefined} */
  #instance;
  /** @type {{option: ChartOption, report: WeirReport, unit: Tab["unit"]} | undefined} */
  #data;
  /** The index of the bucket that was selected by keyboard, click or tap, or -1. */
  #selectedIndex = -1;
  #resizeObserver = new ResizeObserver(() => {
    if (this.#canvas.clientWidth !== this.#instance?.getWidth() || this.#canvas.clientHeight !== this.#instance?.getHeight()) this.#drawCanvas();
  });

  constructor() {
    this.#resizeObserver.observe(this.#canvas);
    this.#canvas.addEventListener("keydown", (event) => this.#handleKeyDown(event));
    this.#canvas.addEventListener("blur", () => this.#instance?.dispatchAction({ type: "hideTip" }));
  }

  /**
   * @param {string} title
   * @param {Tab} tab
   * @param {ChartOption} option
   * @param {WeirReport} report
   */
  render(title, tab, option, report) {
    const times = getBucketTimes(option);
    const isTimeSeries = times.length > 0;
    if (this.#data && getBucketTimes(this.#data.option)[this.#selectedIndex] !== times[this.#selectedIndex]) this.#selectedIndex = -1;
    this.#data = { option, report, unit: tab.unit };
    this.element.dataset.chart = tab.chart;
    this.element.className = isTimeSeries ? "time-series" : option.series[0].type;
    this.#canvas.role = isTimeSeries ? "application" : "img";
    this.#canvas.ariaLabel = isTimeSeries ? formatMessage(messages.chartKeyboardHint, title) : title;
    if (isTimeSeries) this.#canvas.tabIndex = 0;
    this.#drawCanvas();
  }

  dispose() {
    this.#resizeObserver.disconnect();
    this.#instance?.dispose();
  }

  #drawCanvas() {
    const width = this.#canvas.clientWidth;
    if (!this.#data || width === 0) return;
    const { option, report, unit } = this.#data;
    const { type } = option.series[0];
    const styledChart = type === "pie" ? stylePie(option)
      : type === "map" ? styleMap(option, width)
      : type === "heatmap" ? styleHeatMap(option)
      : styleTimeChart(option, report, unit, width);
    updateChildren(this.#legend, ...(styledChart.legend ?? []));
    this.#instance ??= this.#createInstance();
    this.#instance.setOption({ ...styledChart.option }, { notMerge: true, lazyUpdate: true });
    this.#instance.resize(); // also applies the pending lazy update
  }

  /** @returns {import("echarts").ECharts} */
  #createInstance() {
    const instance = echarts.init(this.#canvas);
    if (embeddedView) return instance;
    instance.on("click", ({ seriesType, name }) => {
      if (seriesType === "pie") applyFilters({ status: name });
      if (seriesType === "map" && this.#data) applyFilters({ [getMapDimension(this.#data.option)]: name });
    });
    // The click target is the bucket's full column, because a line is too thin to click.
    instance.getZr().on("mousemove", (event) => {
      if (this.#findBucketIndex(event) >= 0) instance.getZr().setCursorStyle("zoom-in");
    });
    instance.getZr().on("click", (event) => {
      const bucketIndex = this.#findBucketIndex(event);
      // A touch screen has no hover, so the first tap on a bucket only shows the tooltip.
      const isFirstTap = event.zrByTouch && bucketIndex !== this.#selectedIndex;
      this.#selectedIndex = bucketIndex;
      if (!isFirstTap) this.#zoomToSelection();
    });
    return instance;
  }

  /**
   * @param {{offsetX: number, offsetY: number}} pointer
   * @returns {number} the index of the bucket under pointer, or -1
   */
  #findBucketIndex({ offsetX, offsetY }) {
    if (!this.#data || getBucketTimes(this.#data.option).length === 0 || !this.#instance?.containPixel("grid", [offsetX, offsetY])) return -1;
    return this.#instance.convertFromPixel({ xAxisIndex: 0 }, offsetX);
  }

  #zoomToSelection() {
    if (this.#data) zoomToBucket(getBucketTimes(this.#data.option)[this.#selectedIndex], this.#data.report);
  }

  /** @param {KeyboardEvent} event */
  #handleKeyDown(event) {
    if (!this.#data || !this.#instance || event.altKey || event.metaKey) return;
    if (event.key === "Enter") {
      this.#zoomToSelection();
      return;
    }
    const lastIndex = getBucketTimes(this.#data.option).length - 1;
    const targetIndex = { ArrowLeft: this.#selectedIndex - 1, ArrowRight: this.#selectedIndex + 1, Home: 0, End: lastIndex }[event.key];
    if (targetIndex === undefined) return;
    event.preventDefault();
    this.#selectedIndex = Math.min(Math.max(targetIndex, 0), lastIndex);
    const x = this.#instance.convertToPixel({ xAxisIndex: 0 }, this.#selectedIndex);
    this.#instance.dispatchAction({ type: "showTip", x, y: this.#canvas.clientHeight / 2 });
  }
}
