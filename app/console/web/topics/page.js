// The topic browser: all topics, beside the records of one.
import { get } from "../common/api.js";
import { html, patch, setTitle } from "../common/dom.js";
import { counted } from "../common/format.js";
import { Pager } from "../common/table.js";
import {
  button,
  emptyState,
  errorSlot,
  linkButton,
  loading,
  pageHead,
  searchBox,
} from "../common/widgets.js";
import { openInEditor } from "../editor/draft.js";
import { Records } from "./records.js";

/**
 * @param {string} topic
 * @param {AbortSignal} signal
 */
async function makeDdl(topic, signal) {
  /** @type {{ddl: string, table: string}} */
  const { ddl, table } = await get(`topics/${topic}/ddl`, signal);
  openInEditor({ sql: `${ddl.trimEnd()}\n\nSELECT *\nFROM ${table};\n`, name: topic.slice(0, 80) });
}

/**
 * @param {string} topic
 * @param {AbortSignal} signal
 */
function topicView(topic, signal) {
  const failure = errorSlot();
  const records = new Records(topic, signal);
  const ddl = button("Make DDL", {
    icon: "code",
    class: "primary",
    title: "Work out a CREATE TABLE from the records, and open it in the editor.",
    onclick: async () => {
      ddl.disabled = true;
      await makeDdl(topic, signal).catch(failure.show);
      ddl.disabled = false;
    },
  });
  setTitle(topic);
  return [
    html(
      "div",
      { class: "card-head" },
      html("h2", { class: "topic-name" }, topic),
      html(
        "div",
        { class: "actions" },
        linkButton("Parse as log lines", `#/parser/${topic}`, "parser"),
        ddl,
      ),
    ),
    failure.element,
    ...records.elements,
  ];
}

/**
 * @param {HTMLElement} root
 * @param {PageContext} context
 */
export async function showTopics(root, { config, signal, path }) {
  root.append(
    pageHead(
      "Topics",
      "Look at the records in Kafka, and turn a topic into a table. Browsing moves no consumer's offsets.",
    ),
  );
  if (!config["has-kafka"]) {
    root.append(
      html(
        "div",
        { class: "card" },
        emptyState(
          "topics",
          "This server has no Kafka cluster",
          "Its administrator can name one when starting weir serve.",
        ),
      ),
    );
    return;
  }
  /** @type {Topic[]} */
  let topics = [];
  let chosen = "";
  let viewing = new AbortController();
  const search = searchBox("Filter topics", drawList);
  const pager = new Pager(200, drawList);
  const list = html("nav", { class: "topic-list", "aria-label": "Topics" }, loading());
  const view = html(
    "section",
    { class: "card topic" },
    emptyState("topics", "Pick a topic", "Its newest records appear here."),
  );
  root.classList.add("workbench");
  root.append(
    html(
      "div",
      { class: "browser" },
      html("aside", { class: "card" }, html("div", { class: "card-head" }, search.element), list),
      view,
    ),
  );

  /** @param {string} topic */
  function choose(topic) {
    chosen = topic;
    viewing.abort();
    viewing = new AbortController();
    view.replaceChildren(...topicView(topic, AbortSignal.any([signal, viewing.signal])));
  }

  /** @param {Topic} topic */
  function link({ name, partitions }) {
    const href = `#/topics/${name}`;
    /** @param {MouseEvent} event */
    function onclick(event) {
      // Unlike a new page, this keeps the list's filter and scroll.
      if (!event.ctrlKey && !event.metaKey && !event.shiftKey) {
        event.preventDefault();
        history.pushState(null, "", href);
        choose(name);
        drawList();
      }
    }
    return html(
      "a",
      { href, onclick, "data-key": name, title: name, "aria-current": name === chosen && "page" },
      html("span", {}, name),
      html("small", {}, counted(partitions, "partition")),
    );
  }

  function drawList() {
    const matching = topics.filter(({ name }) => search.matches(name));
    patch(
      list,
      ...pager.visible(matching).map(link),
      pager.footer(matching.length),
      matching.length === 0 &&
        emptyState("search", topics.length > 0 ? "No topic matches" : "The cluster has no topics"),
    );
  }

  if (path[0]) {
    choose(path[0]);
  }
  ({ topics } = /** @type {{topics: Topic[]}} */ (await get("topics", signal)));
  drawList();
}
