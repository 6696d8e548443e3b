// Dates (2025-03-10) and minutes (2025-03-10T14:05) in the warehouse's time zone.
// They are parsed and formatted as UTC, so the browser's time zone does not shift them.

import { locale } from "./preferences.js";

const minuteMs = 60_000;
/** @type {Record<Grain, number>} */
export const grainMs = { minute: minuteMs, hour: 60 * minuteMs, day: 1440 * minuteMs };

/**
 * @param {string} time a date or a minute
 * @returns {boolean}
 */
export function isDate(time) {
  return !time.includes("T");
}

/**
 * @param {string} time a date or a minute
 * @returns {number} milliseconds since the Unix epoch
 */
function parseTime(time) {
  return Date.parse(isDate(time) ? time : `${time}Z`);
}

/**
 * Adds offsetMs to time, and returns the result in the format of time.
 * @param {string} time a date or a minute
 * @param {number} offsetMs
 * @returns {string}
 */
export function shiftTime(time, offsetMs) {
  return new Date(parseTime(time) + offsetMs).toISOString().slice(0, time.length);
}

/**
 * @param {Span} span with both bounds inclusive
 * @returns {number}
 */
export function getDurationMs({ from, to }) {
  return parseTime(to) - parseTime(from) + (isDate(to) ? grainMs.day : minuteMs);
}

/**
 * Returns the span of the bucket that contains time.
 * @param {string} time
 * @param {Grain} grain
 * @returns {Span}
 */
export function getBucketSpan(time, grain) {
  if (grain === "day" || isDate(time)) return { from: time.slice(0, 10), to: time.slice(0, 10) };
  if (grain === "hour") return { from: `${time.slice(0, 13)}:00`, to: `${time.slice(0, 13)}:59` };
  return { from: time, to: time };
}

/**
 * @param {Intl.DateTimeFormatOptions} options
 * @returns {(time: string) => string} a formatter that returns an invalid time unchanged
 */
function createDateFormatter(options) {
  const dateFormat = new Intl.DateTimeFormat(locale, { ...options, timeZone: "UTC" });
  return (time) => (Number.isNaN(parseTime(time)) ? time : dateFormat.format(parseTime(time)));
}

export const formatDay = createDateFormatter({ month: "short", day: "numeric" });
export const formatDate = createDateFormatter({ year: "numeric", month: "short", day: "numeric" });
const formatFullDate = createDateFormatter({ weekday: "short", year: "numeric", month: "short", day: "numeric" });
const formatWeekday = createDateFormatter({ weekday: "short" });

/** Index 0 is Monday. */
export const weekdayNames = [1, 2, 3, 4, 5, 6, 7].map((day) => formatWeekday(`2024-01-0${day}`));

/**
 * @param {string} time
 * @returns {string} " HH:MM" for a minute, and "" for a date
 */
function formatTimeSuffix(time) {
  return isDate(time) ? "" : ` ${time.slice(11)}`;
}

/**
 * @param {Span} span
 * @returns {string}
 */
export function formatSpan({ from, to }) {
  if (from === to) return formatFullDate(from) + formatTimeSuffix(from);
  if (from.slice(0, 10) === to.slice(0, 10)) return `${formatFullDate(from)}${formatTimeSuffix(from)} –${formatTimeSuffix(to)}`;
  if (from.endsWith("T00:00")) return formatSpan({ from: from.slice(0, 10), to });
  // A common year is written once: at the end in English, and at the start in Chinese.
  const isSameYear = from.slice(0, 4) === to.slice(0, 4);
  const [formatStart, formatEnd] = !isSameYear ? [formatDate, formatDate] : locale.startsWith("zh") ? [formatDate, formatDay] : [formatDay, formatDate];
  return `${formatStart(from)}${formatTimeSuffix(from)} – ${formatEnd(to)}${formatTimeSuffix(to)}`;
}
