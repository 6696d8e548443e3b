// Types of the JSON that the server sends, and types that several modules share.

declare const echarts: typeof import("echarts");
/** The features of each map, by map name. Defined in thirdparty/maps.js. */
declare const weirMaps: Record<string, MapFeature[]>;

/** A country or province. `dot` is the marker position of a feature that is too small to see. */
type MapFeature = { name: string; polygons: number[][][][]; dot?: [number, number] };

/** The response of GET /view. */
interface View {
  report: WeirReport;
  charts: Record<string, ChartOption>;
}

/** analytics.Report. Each table is an additional key: read it with getRows. */
interface WeirReport {
  timezone: string;
  today: string;
  stored: Span;
  range: Span;
  previous_range: Span;
  grain: Grain;
  site: string;
  filters: Filter[] | null;
  site_names: string[] | null;
  include_bots: boolean;
  version: number;
  lines: LineCounts;
  totals?: Totals;
  previous?: Totals;
  no_pv?: Cause[];
  proxy_warning?: ProxyWarning;
}

type ProxyWarning = { kind: string; percent: number; address: string; nginx: string[] };
type Grain = "minute" | "hour" | "day";
type Span = { from: string; to: string };
type Filter = { dimension: string; value: string; exclude: boolean };
type Cause = { reason: string; lines: number; first?: string[] };
type LineCounts = Record<"read" | "counted" | "excluded" | "rejected", number> & Record<"exclusions" | "rejections", Cause[] | null>;
/** Metric values by name. The names are not listed here, so a new metric needs no change to this file. */
type Totals = Record<string, number>;
type Row = Record<string, string | number | null>;
type QueryParameters = Record<string, string | number>;

/** An element of `parts` in GET /api/v1/status (health.ComponentStatus). */
interface ComponentStatus {
  kind: string;
  name: string;
  lines: number;
  last?: string;
  bytes: number;
  capacity?: number;
  problem?: string;
}

/** The fields of the ECharts options from charts.go that the page reads. */
interface ChartOption {
  series: [ChartSeries, ...ChartSeries[]];
  xAxis?: { data?: string[] }[];
}

interface ChartSeries {
  type: "line" | "bar" | "pie" | "map" | "heatmap";
  name: string;
  data: unknown[];
  map?: string;
  stack?: string;
  areaStyle?: object;
  /** 1 for a series of the previous period. */
  xAxisIndex?: number;
}

/** The data item of a pie slice or a map feature. */
type DataItem = { name: string; value: number };

/** ECharts options with the theme applied, and the legend's elements. */
interface StyledChart {
  option: object;
  legend?: Node[];
}

/** The state in the URL fragment. An empty string selects the default. */
interface State {
  view: string;
  site: string;
  from: string;
  to: string;
  grain: string;
  compare: string;
  page: string;
  search: string;
  filters: Filter[];
}

/** A section of the page that is created once and rendered again for each fetched view. */
interface Widget {
  element: HTMLElement;
  render(view: View): void;
  dispose?(): void;
}

interface WidgetSpec {
  /** The report tables that the widget reads. */
  tables: string[];
  createWidget(): Widget;
}

interface ViewSpec {
  id: string;
  title: string;
  widgets: WidgetSpec[];
  /** Tables to request that no widget reads. */
  extraTables?: string[];
  /** Whether the view also shows the previous period. */
  hasComparison?: boolean;
  /** Returns limit, offset and search, if the view does not show the first rows of its tables. */
  getPagination?(): QueryParameters;
}

/** One card in a totals row. */
interface CardSpec {
  /** The metric's key in the report's totals. */
  name: string;
  label: string;
  /** The default is formatCardCount. */
  format?(value: number): string;
  /** Which direction of change is an improvement. Without it, a change has no color. */
  better?: "higher" | "lower";
  /** The default returns totals[name]. Returns undefined if the metric is not defined for totals. */
  getValue?(totals: Totals): number | undefined;
  /** Makes the label a button that shows how the metric was computed. */
  explanation?: { title: string; show(): void };
}

interface PanelSpec {
  id: string;
  title: string;
  /** The width on a wide screen, in columns of a 12-column grid. */
  span: number;
  tabs: [Tab, ...Tab[]];
  /** The maximum number of ranking rows to show. */
  rowLimit?: number;
  /** Whether the panel has a menu that selects the grain of its charts. */
  hasGrainSelect?: boolean;
  /** Whether to hide the panel when no tab has data. */
  hideIfEmpty?: boolean;
  /** Returns true to hide the panel because another panel shows the same data. */
  isRedundant?(report: WeirReport): boolean;
}

/** One tab of a panel: a chart, a ranking, or both. */
interface Tab {
  label: string;
  /** A key of View.charts. */
  chart?: string;
  /** The report tables from which charts.go builds the chart, other than the ranking's. */
  tables?: string[];
  ranking?: Ranking;
  /** The unit of the chart's values. Omit it for counts. */
  unit?: "ratio" | "availability" | "ms";
  /** Overrides the panel's rowLimit. */
  rowLimit?: number;
  emptyMessage?: string;
}

/** Describes how to render a report table as a ranked list. */
interface Ranking {
  table: string;
  /** The filter dimension of the values in keyColumn. */
  dimension: string;
  /** The column that identifies a row. The default is dimension. */
  keyColumn?: string;
  /** The heading of keyColumn. The default is the dimension's label. */
  heading?: string;
  /** The first metric ranks the rows and sets the length of their bars. */
  metrics: [MetricColumn, ...MetricColumn[]];
  /** Metrics that only the details dialog shows. */
  detailMetrics?: MetricColumn[];
  /** Returns the secondary text that follows the row's label. */
  getAnnotation?(row: Row): string;
  /** Returns the filter values, by dimension, that a click on row sets. The default is dimension=key. */
  getFilterValues?(row: Row): Record<string, string>;
  /** Whether the report contains every row, in unspecified order, so that the page must sort and search them. */
  isComplete?: boolean;
  emptyMessage?: string;
}

/** A numeric column of a ranking. */
interface MetricColumn {
  column: string;
  heading: string;
  /** The default is formatCount. */
  format?(value: number): string;
}
