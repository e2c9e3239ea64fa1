// Figures as people read them. What is unknown is a dash.

/** @typedef {number | null | undefined} Figure */

export const UNKNOWN = "–";

const whole = new Intl.NumberFormat("en-US", { maximumFractionDigits: 0 });
const brief = new Intl.NumberFormat("en-US", { notation: "compact", maximumSignificantDigits: 3 });
const tenths = new Intl.NumberFormat("en-US", { maximumFractionDigits: 1 });

/** @type {[string, number][]} */
const BYTE_UNITS = [
  ["TB", 2 ** 40],
  ["GB", 2 ** 30],
  ["MB", 2 ** 20],
  ["kB", 2 ** 10],
  ["B", 1],
];
/** @type {[string, number][]} */
const TIME_UNITS = [
  ["d", 86400000],
  ["h", 3600000],
  ["min", 60000],
  ["s", 1000],
  ["ms", 1],
];

/**
 * @param {(value: number) => string} format
 * @returns {(value: Figure) => string}
 */
function ifKnown(format) {
  return (value) => (value === null || value === undefined ? UNKNOWN : format(value));
}

/** @param {[string, number][]} units The largest first. */
function inUnits(units) {
  return ifKnown((value) => {
    const [name, size] =
      units.find((unit) => Math.abs(value) >= unit[1]) ?? units[units.length - 1];
    return `${(Math.abs(value / size) < 100 ? tenths : whole).format(value / size)} ${name}`;
  });
}

/** @param {number} milliseconds */
function localIsoTime(milliseconds) {
  const date = new Date(milliseconds - new Date(milliseconds).getTimezoneOffset() * 60000);
  return date.toJSON()?.slice(0, -5).replace("T", " ") ?? UNKNOWN;
}

export const count = ifKnown(whole.format);
export const short = ifKnown((value) => brief.format(Math.round(value * 100) / 100));
export const rate = ifKnown((value) => `${short(value)}/s`);
export const percent = ifKnown((ratio) => `${(ratio < 0.1 ? tenths : whole).format(ratio * 100)}%`);
export const bytes = inUnits(BYTE_UNITS);
export const duration = inUnits(TIME_UNITS);
export const dateTime = ifKnown(localIsoTime);
export const timeOfDay = ifKnown((milliseconds) => localIsoTime(milliseconds).slice(-8));

/**
 * @param {number} number
 * @param {string} noun
 */
export function counted(number, noun) {
  return `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
}

/**
 * The server's messages begin in lower case, to follow a position.
 * @param {string} text
 */
export function sentence(text) {
  return /^[a-z]+:? /.test(text) ? text[0].toUpperCase() + text.slice(1) : text;
}
