// The messages of the selected language, and localized labels for dimensions and their values.

import { en } from "./en.js";
import { language, locale } from "./preferences.js";
import { zh } from "./zh.js";

export const messages = language === "en" ? en : zh;

const countryNames = new Intl.DisplayNames(locale, { type: "region" });
const shortCountryNames = new Intl.DisplayNames(locale, { type: "region", style: "short" });

/**
 * Replaces each placeholder {N} in template with values[N].
 * @param {string} template
 * @param {(string | number)[]} values
 * @returns {string}
 */
export function formatMessage(template, ...values) {
  return template.replace(/\{(\d)\}/g, (_, index) => String(values[Number(index)]));
}

/**
 * Returns catalog[key] if it is an own string property. key may come from a log, so
 * inherited properties such as "constructor" must not match.
 * @param {object | undefined} catalog
 * @param {string} key
 * @returns {string | undefined}
 */
export function findMessage(catalog, key) {
  const message = Object.getOwnPropertyDescriptor(catalog ?? {}, key)?.value;
  return typeof message === "string" ? message : undefined;
}

/**
 * @param {string} dimension
 * @returns {string}
 */
export function getDimensionLabel(dimension) {
  return findMessage(messages.dimensions, dimension) ?? dimension;
}

/**
 * @param {string} dimension
 * @param {string} value
 * @returns {string}
 */
export function getValueLabel(dimension, value) {
  if (value === "") {
    if (dimension === "bot") return messages.person;
    return /^(path|method|site|referrer_host|utm_|bot_reason|bot_category)/.test(dimension) ? `(${messages.none})` : messages.unknown;
  }
  if (dimension === "country" && isCountryCode(value)) {
    // The long names of HK and MO do not fit in a table row.
    return (value === "HK" || value === "MO" ? shortCountryNames : countryNames).of(value) ?? value;
  }
  if (dimension === "bot_reason") return value.split(",").map((name) => findMessage(messages.values.signal, name) ?? name).join(messages.listSeparator);
  return findMessage(messages.values[dimension], value) ?? value;
}

/**
 * @param {string} code
 * @returns {boolean}
 */
export function isCountryCode(code) {
  return /^[A-Z]{2}$/.test(code);
}
