// The pieces that several screens share.

import { h } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */

const tones = {
  ok: "good", ready: "good", connected: "good", cached: "info", low: "info", undoable: "good", approved: "good",
  error: "bad", failed: "bad", down: "bad", high: "bad", denied: "bad", "over limit": "bad",
  refused: "warn", held: "warn", medium: "warn", slow: "warn", "needs login": "warn", "partly undoable": "warn",
};

/** @type {(word: string) => HTMLElement} */
export const badge = (word) =>
  h(`span.badge.${tones[word.toLowerCase()] ?? ""}`, {}, word === "ok" ? "OK" : word.replace(/^./, (c) => c.toUpperCase()));

const decisions = { approval_granted: "approved", approval_denied: "denied", approval_dropped: "dropped" };

/**
 * How a call ended, or if it was held what became of that.
 * @type {(event: any) => string | undefined}
 */
export const outcome = (event) => decisions[event.decision?.event_type] ?? event.outcome;

/** @type {(title: string, aside: Child, ...content: Child[]) => HTMLElement} */
export const panel = (title, aside, ...content) =>
  h("section.panel", { "aria-label": title }, h("header", {}, h("h2", {}, title), h("div.aside", {}, aside)), content);

/** @type {(title: string, ...advice: Child[]) => HTMLElement} */
export const empty = (title, ...advice) => h("p.empty", {}, h("strong", {}, title), h("span", {}, advice));

/**
 * @typedef {object} Column
 * @property {string} title
 * @property {string} kind its classes: width, alignment, and its place in a narrow window
 * @property {(row: any) => Child} cell
 */

/**
 * A table whose rows open with a click or Enter.
 * @param {Column[]} columns
 * @param {any[]} rows
 * @param {(row: any) => string | number} key
 * @param {(row: any) => void} open
 * @returns {HTMLElement}
 */
export function table(columns, rows, key, open) {
  const click = (row) => ({ target }) => {
    if (getSelection().isCollapsed && !target.closest("a")) open(row);
  };
  const line = (row) =>
    h("tr", { "data-key": key(row), "data-id": row.id, tabindex: 0, onclick: click(row) },
      columns.map(({ title, kind, cell }) => h(`td.${kind}`, { "data-title": title }, cell(row))));
  return h("table", {},
    h("thead", {}, h("tr", {}, columns.map(({ title, kind }) => h(`th.${kind}`, { scope: "col" }, title)))),
    h("tbody", {}, rows.map(line)));
}
