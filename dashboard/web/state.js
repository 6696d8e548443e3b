// The selected view, range and filters. They are stored in the URL fragment, so
// that links, the Back button and reloading work.

const stringStateKeys = /** @type {const} */ (["view", "site", "from", "to", "grain", "compare", "page", "search"]);

/** @returns {State} */
export function getState() {
  const params = new URLSearchParams(location.hash.slice(1));
  const stringFields = /** @type {Omit<State, "filters">} */ (Object.fromEntries(stringStateKeys.map((key) => [key, params.get(key) ?? ""])));
  return { ...stringFields, filters: params.getAll("filter").map(parseFilter) };
}

/**
 * Returns the URL fragment of the current state with changes applied. The page number is
 * reset unless changes sets it.
 * @param {Partial<State>} changes
 * @returns {string}
 */
export function buildHref(changes) {
  const state = { ...getState(), page: "", ...changes };
  const params = new URLSearchParams(stringStateKeys.filter((key) => state[key]).map((key) => [key, state[key]]));
  for (const filter of state.filters) params.append("filter", formatFilter(filter));
  return `#${params}`;
}

/** @param {Partial<State>} changes */
export function updateState(changes) {
  location.hash = buildHref(changes);
}

/**
 * Returns the state changes that select span. They reset the grain, which may be invalid for span.
 * @param {Span} span
 * @returns {Partial<State>}
 */
export function createRangeChange({ from, to }) {
  return { from, to, grain: "" };
}

/**
 * Adds a filter that includes or excludes each of values.
 * @param {Record<string, string>} values by dimension
 * @param {boolean} [exclude]
 */
export function applyFilters(values, exclude = false) {
  updateState({ filters: mergeFilters(values, exclude) });
}

/**
 * Returns the current filters, and one that includes or excludes each of values. Included values of one
 * dimension are combined with OR, so an included value replaces the previous ones to narrow the result.
 * @param {Record<string, string>} values by dimension
 * @param {boolean} [exclude]
 * @returns {Filter[]}
 */
export function mergeFilters(values, exclude = false) {
  let filters = getState().filters;
  for (const [dimension, value] of Object.entries(values)) {
    filters = filters.filter((existing) => existing.dimension !== dimension || (existing.value !== value && (exclude || existing.exclude)));
    filters.push({ dimension, value, exclude });
  }
  return filters;
}

/**
 * @param {Filter} filter
 * @returns {string} DIMENSION=VALUE or DIMENSION!=VALUE
 */
export function formatFilter({ dimension, value, exclude }) {
  return `${dimension}${exclude ? "!=" : "="}${value}`;
}

/**
 * @param {string} expression DIMENSION=VALUE or DIMENSION!=VALUE
 * @returns {Filter}
 */
function parseFilter(expression) {
  const [, dimension = expression, negation, value = ""] = /^(.*?)(!?)=(.*)$/s.exec(expression) ?? [];
  return { dimension, value, exclude: negation === "!" };
}
