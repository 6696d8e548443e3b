// The dialogs for entering a custom range and a filter.

import { openDialog } from "./dialog.js";
import { createElement, createSelect } from "./dom.js";
import { formatMessage, messages } from "./messages.js";
import { createRangeChange, formatFilter, getState, updateState } from "./state.js";

/**
 * @param {string} title
 * @param {() => void} onSubmit
 * @param {string} hint
 * @param {HTMLElement[]} fields
 * @returns {HTMLFormElement}
 */
function openForm(title, onSubmit, hint, ...fields) {
  const form = createElement("form", {}, ...fields, createElement("p", {}, hint), createElement("button", { class: "button primary" }, messages.apply));
  const dialog = openDialog("small", title, form);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    dialog.close();
    onSubmit();
  });
  /** @type {HTMLElement | null} */ (form.querySelector("input, select"))?.focus();
  return form;
}

/**
 * Creates a required date input and an optional time input for one bound of a range.
 * @param {string} name
 * @param {string} label
 * @param {string} initialValue a date or a minute
 * @returns {{element: HTMLElement, dateInput: HTMLInputElement, getValue(): string}}
 */
function createDateTimeField(name, label, initialValue) {
  const dateInput = createElement("input", { type: "date", name, required: true, max: "9999-12-31", value: initialValue.slice(0, 10), "aria-label": label });
  const timeInput = createElement("input", { type: "time", value: initialValue.slice(11), "aria-label": formatMessage(messages.optionalTime, label) });
  return {
    element: createElement("div", { class: "field" }, createElement("span", {}, label), dateInput, timeInput),
    dateInput,
    getValue: () => [dateInput.value, timeInput.value].filter(Boolean).join("T"),
  };
}

/** @param {WeirReport} report */
export function openRangeForm({ range, timezone }) {
  const fromField = createDateTimeField("from", messages.from, range.from);
  const toField = createDateTimeField("to", messages.to, range.to);
  const applyRange = () => updateState(createRangeChange({ from: fromField.getValue(), to: toField.getValue() }));
  const form = openForm(messages.dateRange, applyRange, formatMessage(messages.rangeHint, timezone), fromField.element, toField.element);
  form.addEventListener("input", () => {
    const isReversed = fromField.getValue() > `${toField.getValue()}T23:59`;
    toField.dateInput.setCustomValidity(isReversed ? messages.reversedRange : "");
  });
}

/**
 * @param {string} label
 * @param {HTMLElement} input
 * @returns {HTMLElement}
 */
function createLabeledField(label, input) {
  return createElement("label", { class: "field" }, createElement("span", {}, label), input);
}

/** Opens the form that adds a filter on any dimension in messages.dimensions. */
export function openFilterForm() {
  const dimensionSelect = createSelect({ name: "dimension" }, Object.entries(messages.dimensions), "path");
  const conditionSelect = createSelect({ name: "condition" }, [["is", messages.is], ["not", messages.isNot]], "is");
  const valueInput = createElement("input", { name: "value", autocomplete: "off", autocapitalize: "off", spellcheck: "false" });
  const addFilter = () => {
    // Unlike applyFilters, this retains the dimension's included values, which are combined with OR.
    const filter = { dimension: dimensionSelect.value, value: valueInput.value.trim(), exclude: conditionSelect.value === "not" };
    updateState({ filters: [...getState().filters.filter((existing) => formatFilter(existing) !== formatFilter(filter)), filter] });
  };
  openForm(messages.addFilter, addFilter, messages.filterHint,
    createLabeledField(messages.field, dimensionSelect),
    createLabeledField(messages.condition, conditionSelect),
    createLabeledField(messages.value, valueInput));
}
