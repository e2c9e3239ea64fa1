// Line icons on a grid of 16.
import { svg } from "./dom.js";

const CIRCLE = "M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5";

const PATHS = {
  check: `${CIRCLE}M5.3 8.2l1.9 1.9 3.5-3.9`,
  code: "M5.5 4.5 2 8l3.5 3.5M10.5 4.5 14 8l-3.5 3.5",
  edit: "M2.5 13.5l.7-3.2L11 2.5 13.5 5l-7.8 7.8zM9.5 4 12 6.5",
  error: `${CIRCLE}M5.8 5.8l4.4 4.4M10.2 5.8l-4.4 4.4`,
  info: `${CIRCLE}M8 7.5V11M8 5v.1`,
  jobs: "M1.5 8h3l2-5 3 10 2-5h3",
  leave: "M6.5 2.5h-4v11h4M6.5 8H14M11 5l3 3-3 3",
  moon: "M13.5 9.5a5.8 5.8 0 1 1-7-7 5 5 0 0 0 7 7",
  parser: "M2 3h12L9.5 8.5v4l-3 1.5V8.5z",
  play: "M4.5 2.8v10.4L13 8z",
  plus: "M8 3v10M3 8h10",
  restart: "M2.5 8a5.5 5.5 0 1 0 1.8-4.1L2.5 5.5M2.5 2.3v3.2h3.2",
  save: "M4 2.5h8v11l-4-3-4 3z",
  search: "M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M10.3 10.3l3.4 3.4",
  stop: "M4 4h8v8H4z",
  submit: "M8 13.5v-11M3.5 7 8 2.5 12.5 7",
  sun: "M8 5.2a2.8 2.8 0 1 0 0 5.6a2.8 2.8 0 0 0 0-5.6M8 1.2v1.3M8 13.5v1.3M1.2 8h1.3M13.5 8h1.3M3.2 3.2l.9.9M11.9 11.9l.9.9M3.2 12.8l.9-.9M11.9 4.1l.9-.9",
  table: "M2 3h12v10H2zM2 6.5h12M6.5 6.5V13",
  topics: "M8 2 2 5l6 3 6-3zM2 8l6 3 6-3M2 11l6 3 6-3",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9",
  warning: "M8 2 1.5 13.5h13zM8 6.5v3.2M8 11.6v.1",
};

/** @typedef {keyof typeof PATHS} IconName */

/** @param {IconName} name */
export function icon(name) {
  const attributes = { class: "icon", viewBox: "0 0 16 16", "aria-hidden": "true" };
  return svg("svg", attributes, svg("path", { d: PATHS[name] }));
}
