// A row of tabs over one panel. The arrow keys move between them.
import { html, patch } from "./dom.js";

/**
 * @typedef {object} Tab
 * @property {string} id
 * @property {string} label
 * @property {HTMLElement} element
 */

export class Tabs {
  /**
   * @param {string} label
   * @param {Tab[]} tabs
   * @param {(id: string) => void} onChoose Is called when the user chooses one.
   */
  constructor(label, tabs, onChoose = () => {}) {
    this.tabs = tabs;
    this.onChoose = onChoose;
    this.current = tabs[0].id;
    /** @type {Record<string, string | false>} */
    this.badges = {};
    this.list = html("div", { class: "tabs", role: "tablist", "aria-label": label });
    this.list.onkeydown = (event) => this.#step(event);
    this.panel = html(
      "div",
      { class: "tab-panel", role: "tabpanel" },
      ...tabs.map((tab) => tab.element),
    );
    this.select(this.current);
  }

  /** @param {string | undefined} id An unknown one selects the first. */
  select(id) {
    const chosen = this.tabs.find((tab) => tab.id === id) ?? this.tabs[0];
    this.current = chosen.id;
    this.tabs.forEach((tab) => (tab.element.hidden = tab !== chosen));
    this.panel.ariaLabel = chosen.label;
    this.setBadges(this.badges);
  }

  /** @param {Record<string, string | false>} badges By the tabs' ids. */
  setBadges(badges) {
    this.badges = badges;
    patch(
      this.list,
      ...this.tabs.map(({ id, label }) =>
        html(
          "button",
          {
            type: "button",
            role: "tab",
            "aria-selected": String(id === this.current),
            tabindex: id === this.current ? 0 : -1,
            onclick: () => this.#choose(id),
          },
          label,
          badges[id] && html("span", { class: "badge" }, badges[id]),
        ),
      ),
    );
  }

  /** @param {string} id */
  #choose(id) {
    this.select(id);
    this.onChoose(id);
  }

  /** @param {KeyboardEvent} event */
  #step(event) {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    if (step) {
      const at = this.tabs.findIndex((tab) => tab.id === this.current);
      const next = (at + step + this.tabs.length) % this.tabs.length;
      this.#choose(this.tabs[next].id);
      this.list.querySelectorAll("button")[next].focus();
    }
  }
}
