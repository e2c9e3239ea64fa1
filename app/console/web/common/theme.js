// Light or dark: as the system has it, unless the user has chosen the other.
import { html, patch } from "./dom.js";
import { icon } from "./icons.js";

const THEME_KEY = "weir.theme";
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

/** It is dispatched on `window`, for what is painted and not styled. */
export const THEME_CHANGED = "weir-theme-changed";

export const themeSwitch = html("button", { type: "button", class: "button quiet", onclick: flip });

function systemTheme() {
  return systemIsDark.matches ? "dark" : "light";
}

function otherTheme() {
  return (localStorage.getItem(THEME_KEY) ?? systemTheme()) === "dark" ? "light" : "dark";
}

function flip() {
  if (otherTheme() === systemTheme()) {
    localStorage.removeItem(THEME_KEY);
  } else {
    localStorage.setItem(THEME_KEY, otherTheme());
  }
  apply();
}

function apply() {
  document.documentElement.style.colorScheme = localStorage.getItem(THEME_KEY) ?? "";
  themeSwitch.ariaLabel = `Switch to the ${otherTheme()} theme`;
  themeSwitch.title = themeSwitch.ariaLabel;
  patch(themeSwitch, icon(otherTheme() === "dark" ? "moon" : "sun"));
  dispatchEvent(new Event(THEME_CHANGED));
}

systemIsDark.addEventListener("change", apply);
apply();
