// Locale-aware number formatting.

import { formatMessage, messages } from "./messages.js";
import { locale } from "./preferences.js";

export const formatCount = new Intl.NumberFormat(locale, { maximumFractionDigits: 0 }).format;
export const formatCompact = new Intl.NumberFormat(locale, { notation: "compact", maximumSignificantDigits: 3 }).format;
const formatThreeDigits = new Intl.NumberFormat(locale, { maximumSignificantDigits: 3 }).format;

/**
 * Formats count in full if it fits in a totals card (below 10 million), otherwise in compact notation.
 * @param {number} count
 * @returns {string}
 */
export function formatCardCount(count) {
  return count < 1e7 ? formatCount(count) : formatCompact(count);
}

/**
 * Formats ratio with enough digits that a value near 0 or 1 is not rounded to 0% or 100%.
 * @param {number} ratio
 * @returns {string}
 */
export function formatPercent(ratio) {
  const margin = Math.min(ratio, Math.abs(1 - ratio));
  if (margin > 0 && margin < 1e-5) return ratio < 0.5 ? "<0.001%" : ">99.999%";
  const fractionDigits = margin >= 0.01 ? 1 : margin >= 0.0001 ? 2 : 3;
  return ratio.toLocaleString(locale, { style: "percent", maximumFractionDigits: fractionDigits });
}

/**
 * @param {number} bytes
 * @returns {string}
 */
export function formatBytes(bytes) {
  const units = ["B", "kB", "MB", "GB", "TB", "PB", "EB"];
  let unitIndex = 0;
  for (; bytes >= 999.5 && unitIndex < units.length - 1; unitIndex++) bytes /= 1000;
  return `${formatThreeDigits(bytes)} ${units[unitIndex]}`;
}

/**
 * @param {number} milliseconds
 * @returns {string}
 */
export function formatMilliseconds(milliseconds) {
  return milliseconds < 1000 ? `${formatThreeDigits(milliseconds)} ms` : `${formatThreeDigits(milliseconds / 1000)} s`;
}

/**
 * @param {number} seconds
 * @returns {string}
 */
export function formatDuration(seconds) {
  const roundedSeconds = Math.round(seconds);
  const minutes = Math.floor(roundedSeconds / 60);
  if (minutes === 0) return formatMessage(messages.seconds, roundedSeconds);
  if (minutes < 60) return formatMessage(messages.minutesSeconds, minutes, roundedSeconds % 60);
  return formatMessage(messages.hoursMinutes, Math.floor(minutes / 60), minutes % 60);
}
