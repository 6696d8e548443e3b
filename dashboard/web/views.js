// Declares the totals cards and panels of every view. The tables that a view requests are derived
// from them, so a new card or ranking is one entry here, and its labels in en.js and zh.js.

import { embeddedView, getRows } from "./api.js";
import { createAutomationPanel } from "./automation.js";
import { formatBytes, formatDuration, formatPercent } from "./format.js";
import { messages } from "./messages.js";
import { createOutcomesPanel, focusOutcomesPanel } from "./outcomes.js";
import { definePanel, defineRankingPanel } from "./panel.js";
import { getBotAnnotation, getCountryAnnotation, getReferrerAnnotation, getReferrerFilterValues, joinAnnotations, latencyColumns, metricColumns } from "./rankings.js";
import { createRequestList, getRequestsPagination } from "./requests.js";
import { getState } from "./state.js";
import { defineTotalsRow } from "./totals.js";

// Declarations that more than one view uses.

/** @type {CardSpec} */
const errorRateCard = { name: "error_rate", label: messages.errorRate, format: formatPercent, better: "lower" };
/** @type {Ranking} */
const referrersRanking = { table: "referrers", dimension: "referrer_host", metrics: [metricColumns.visits] };
/** @type {Ranking} */
const channelsRanking = { table: "channels", dimension: "referrer_kind", metrics: [metricColumns.visits] };

const pagesPanel = defineRankingPanel({ title: messages.pages, span: 6 }, { table: "pages", dimension: "path", metrics: [metricColumns.pv] });

const statusPanel = definePanel({
  id: "statuses", title: messages.statuses, span: 4,
  tabs: [
    { label: messages.byClass, chart: "status_classes", tables: ["statuses"] },
    { label: messages.byCode, chart: "status_codes", tables: ["statuses"] },
  ],
});

/**
 * Returns a visitors tab and a hits tab, each with a map and a ranking.
 * @param {"world" | "china"} mapName
 * @param {Omit<Ranking, "metrics">} ranking
 * @returns {PanelSpec["tabs"]}
 */
function defineMapTabs(mapName, ranking) {
  const { uv, hits } = metricColumns;
  return [
    { label: messages.uv, chart: `${mapName}_uv`, ranking: { ...ranking, metrics: [uv], detailMetrics: [hits] } },
    { label: messages.hits, chart: `${mapName}_hits`, ranking: { ...ranking, metrics: [hits], detailMetrics: [uv] } },
  ];
}

const worldMapTabs = defineMapTabs("world", { table: "countries", dimension: "country", keyColumn: "code", isComplete: true });

/** @type {ViewSpec} */
const overviewSpec = {
  id: "", title: messages.overview, hasComparison: true,
  widgets: [
    defineTotalsRow([
      { name: "pv", label: messages.pvCard, better: "higher", explanation: { title: messages.explainPV, show: focusOutcomesPanel } },
      { name: "uv", label: messages.uvCard, better: "higher" },
      { name: "ips", label: messages.ips },
      { name: "visits", label: messages.visits, better: "higher" },
      {
        name: "bounce_rate", label: messages.bounceRate, format: formatPercent, better: "lower",
        getValue: (totals) => (totals.visits ? totals.bounce_rate : undefined),
      },
      {
        name: "visit_seconds", label: messages.visitDuration, format: formatDuration, better: "higher",
        getValue: (totals) => (totals.visits ? totals.visit_seconds : undefined),
      },
      { name: "bytes", label: messages.bytesSent, format: formatBytes },
      errorRateCard,
    ]),
    definePanel({
      id: "traffic", title: messages.traffic, span: 8, hasGrainSelect: true,
      tabs: [
        { label: messages.pvAndUV, chart: "traffic", tables: ["series", "previous_series"] },
        { label: messages.hits, chart: "hits", tables: ["series", "previous_series"] },
      ],
    }),
    statusPanel,
    definePanel({ id: "world", title: messages.worldMap, span: 8, rowLimit: 7, tabs: worldMapTabs }),
    definePanel({
      id: "active", title: messages.activeVisitors, span: 4,
      tabs: [
        { label: messages.daily, chart: "dau", tables: ["days"] },
        { label: messages.weekly, chart: "wau", tables: ["days"] },
        { label: messages.monthly, chart: "mau", tables: ["days"] },
      ],
    }),
    pagesPanel,
    definePanel({
      id: "sources", title: messages.sources, span: 6,
      tabs: [{ label: messages.referrers, ranking: referrersRanking }, { label: messages.channels, ranking: channelsRanking }],
    }),
    definePanel({ id: "loyalty", title: messages.loyalty, span: 6, tabs: [{ label: messages.loyalty, chart: "loyalty", tables: ["days"] }] }),
    definePanel({
      id: "week", title: messages.weekHeatMap, span: 6,
      tabs: [{ label: messages.pv, chart: "week_pv", tables: ["heatmap"] }, { label: messages.hits, chart: "week_hits", tables: ["heatmap"] }],
    }),
    { tables: ["outcomes"], createWidget: createOutcomesPanel },
  ],
};

/** @type {ViewSpec} */
const healthSpec = {
  id: "health", title: messages.health, hasComparison: true,
  widgets: [
    defineTotalsRow([
      { name: "hits", label: messages.hits },
      { name: "errors", label: messages.errors, better: "lower" },
      errorRateCard,
      { name: "availability", label: messages.availability, format: formatPercent, better: "higher", getValue: (totals) => 1 - (totals.error_rate ?? 0) },
    ]),
    definePanel({
      id: "error-series", title: messages.errorsOverTime, span: 6, hasGrainSelect: true, hideIfEmpty: true,
      tabs: [{ label: messages.errors, chart: "status_errors", tables: ["series"] }],
    }),
    defineRankingPanel({ title: messages.serverErrors, span: 6, rowLimit: 7 }, {
      table: "server_errors", dimension: "path", metrics: [metricColumns.hits], getAnnotation: getReferrerAnnotation, emptyMessage: messages.noServerErrors,
    }),
    definePanel({
      id: "status-series", title: messages.statusOverTime, span: 8, hasGrainSelect: true,
      tabs: [
        { label: messages.ratio, chart: "status_ratios", tables: ["series"], unit: "ratio" },
        { label: messages.hits, chart: "status_hits", tables: ["series"] },
      ],
    }),
    statusPanel,
    defineRankingPanel({ title: messages.notFound, span: 6 }, {
      table: "not_found", dimension: "path", metrics: [metricColumns.hits], getAnnotation: getReferrerAnnotation, emptyMessage: messages.noNotFound,
    }),
    defineRankingPanel({ title: messages.errorReferrers, span: 6 }, {
      table: "error_referrers", dimension: "referrer_host", keyColumn: "referrer", metrics: [metricColumns.hits],
      getFilterValues: getReferrerFilterValues, emptyMessage: messages.noErrorReferrers,
    }),
    definePanel({
      id: "availability", title: messages.dailyAvailability, span: 12,
      tabs: [{ label: messages.availability, chart: "availability", tables: ["days"], unit: "availability" }],
      isRedundant: ({ range }) => range.from.slice(0, 10) === range.to.slice(0, 10),
    }),
    definePanel({
      id: "latency", title: messages.latency, span: 6,
      tabs: [{ label: messages.latency, chart: "latency", tables: ["latency"], unit: "ms", emptyMessage: messages.noLatency }],
    }),
    defineRankingPanel({ title: messages.slowPaths, span: 6, hideIfEmpty: true }, {
      table: "slow_paths", dimension: "path", metrics: latencyColumns, detailMetrics: [metricColumns.hits],
    }),
  ],
};

/** @type {ViewSpec} */
const geographySpec = {
  id: "geography", title: messages.geography,
  widgets: [
    definePanel({ id: "world", title: messages.worldMap, span: 12, rowLimit: 13, tabs: worldMapTabs }),
    definePanel({
      id: "china", title: messages.chinaMap, span: 12, rowLimit: 13, hideIfEmpty: true,
      tabs: defineMapTabs("china", { table: "provinces", dimension: "region", heading: messages.province, isComplete: true }),
    }),
    defineRankingPanel(
      { title: messages.regions, span: 4, hideIfEmpty: true, isRedundant: (report) => getRows(report, "regions").every((row) => row.code === "CN") },
      { table: "regions", dimension: "region", metrics: [metricColumns.hits, metricColumns.uv], getAnnotation: getCountryAnnotation }),
    defineRankingPanel({ title: messages.cities, span: 4, hideIfEmpty: true }, {
      table: "cities", dimension: "city", metrics: [metricColumns.hits, metricColumns.uv], getAnnotation: getCountryAnnotation,
    }),
    defineRankingPanel({ title: messages.networks, span: 4, hideIfEmpty: true }, {
      table: "networks", dimension: "network", metrics: [metricColumns.hits, metricColumns.ips],
    }),
  ],
};

/** @type {ViewSpec} */
const contentSpec = {
  id: "content", title: messages.content,
  extraTables: ["totals"], // the report has no_pv, which a banner shows, only if it has totals
  widgets: [
    pagesPanel,
    defineRankingPanel({ title: messages.assets, span: 6 }, { table: "assets", dimension: "path", metrics: [metricColumns.bytes, metricColumns.hits] }),
    defineRankingPanel({ title: messages.entries, span: 6 }, {
      table: "entries", dimension: "path", metrics: [metricColumns.visits, { column: "bounces", heading: messages.bounces }],
    }),
    defineRankingPanel({ title: messages.exits, span: 6 }, { table: "exits", dimension: "path", metrics: [metricColumns.visits] }),
    defineRankingPanel({ title: messages.referrers, span: 6 }, referrersRanking),
    defineRankingPanel({ title: messages.campaigns, span: 6 }, {
      table: "campaigns", dimension: "utm_campaign", metrics: [metricColumns.visits], emptyMessage: messages.noCampaigns,
      getAnnotation: (row) => joinAnnotations(row.utm_source, row.utm_medium),
      getFilterValues: (row) => Object.fromEntries(["utm_campaign", "utm_source", "utm_medium"].map((dimension) => [dimension, String(row[dimension])])),
    }),
    defineRankingPanel({ title: messages.channels, span: 6 }, channelsRanking),
    defineRankingPanel({ title: messages.sites, span: 6 }, { table: "sites", dimension: "site", metrics: [metricColumns.hits, metricColumns.pv] }),
  ],
};

/** @type {ViewSpec} */
const audienceSpec = {
  id: "audience", title: messages.audience,
  widgets: [
    { tables: ["bots", "bot_reasons"], createWidget: createAutomationPanel },
    defineRankingPanel({ title: messages.clients, span: 12, rowLimit: 10 }, {
      table: "clients", dimension: "client", metrics: [metricColumns.hits, { column: "refused", heading: messages.clientErrors }, metricColumns.bytes],
      getAnnotation: (row) => joinAnnotations(getBotAnnotation(row), getCountryAnnotation(row)),
    }),
    definePanel({
      id: "bots", title: messages.bots, span: 6, rowLimit: 10,
      tabs: [
        { label: messages.byName, ranking: { table: "bots", dimension: "bot", metrics: [metricColumns.hits] } },
        {
          label: messages.botReasons, rowLimit: 5,
          ranking: {
            table: "bot_reasons", dimension: "bot_reason", metrics: [metricColumns.hits, metricColumns.ips],
            getAnnotation: getBotAnnotation, emptyMessage: messages.noSuspectedBots,
          },
        },
      ],
    }),
    defineRankingPanel({ title: messages.botCategories, span: 6, rowLimit: 10 }, {
      table: "bot_categories", dimension: "bot_category", metrics: [metricColumns.hits, metricColumns.bytes],
    }),
    defineRankingPanel({ title: messages.browsers, span: 4 }, { table: "browsers", dimension: "browser", metrics: [metricColumns.uv] }),
    defineRankingPanel({ title: messages.systems, span: 4 }, { table: "systems", dimension: "system", metrics: [metricColumns.uv] }),
    defineRankingPanel({ title: messages.devices, span: 4 }, { table: "devices", dimension: "device", metrics: [metricColumns.uv] }),
  ],
};

/** @type {ViewSpec} */
const requestsSpec = {
  id: "requests", title: messages.requests, getPagination: getRequestsPagination,
  widgets: [{ tables: [], createWidget: createAutomationPanel }, { tables: ["requests"], createWidget: createRequestList }],
};

/** The views in navigation order. A standalone report contains no individual requests. */
export const viewSpecs = [overviewSpec, healthSpec, geographySpec, contentSpec, audienceSpec, ...(embeddedView ? [] : [requestsSpec])];

/** @returns {ViewSpec} the view that the URL selects, or the overview */
export function getCurrentViewSpec() {
  const { view } = getState();
  return viewSpecs.find(({ id }) => id === view) ?? overviewSpec;
}

/**
 * @param {ViewSpec} viewSpec
 * @returns {string[]} the distinct report tables that viewSpec needs
 */
export function listTables({ widgets, extraTables = [] }) {
  return [...new Set([...extraTables, ...widgets.flatMap((widget) => widget.tables)])];
}
