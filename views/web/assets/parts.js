// The pieces that several screens share.

import { h } from "./dom.js";

/** @typedef {import("./dom.js").Child} Child */

const tones = {
  ok: "good", ready: "good", connected: "good", cached: "info", low: "info",
  error: "bad", failed: "bad", down: "bad", high: "bad",
  refused: "warn", held: "warn", medium: "warn", slow: "warn", "needs login": "warn",
};

/** @type {(word: string) => HTMLElement} */
export const badge = (word) =>
  h(`span.badge.${tones[word.toLowerCase()] ?? ""}`, {}, word === "ok" ? "OK" : word.replace(/^./, (c) => c.toUpperCase()));

/** @type {(title: string, aside: Child, ...content: Child[]) => HTMLElement} */
export const panel = (title, aside, ...content) =>
  h("section.panel", { "aria-label": title }, h("header", {}, h("h2", {}, title), h("div.aside", {}, aside)), content);

/** @type {(title: string, ...advice: Child[]) => HTMLElement} */
export const empty = (title, ...advice) => h("p.empty", {}, h("strong", {}, title), h("span", {}, advice));

/** @type {(screen: string, query?: Record<string, string>) => string} */
export const address = (screen, query = {}) => `#${screen}?${new URLSearchParams(query)}`;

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
  const line = (row) =>
    h("tr", { "data-key": key(row), tabindex: 0, onclick: () => getSelection().isCollapsed && open(row) },
      columns.map(({ title, kind, cell }) => h(`td.${kind}`, { "data-title": title }, cell(row))));
  return h("table", {},
    h("thead", {}, h("tr", {}, columns.map(({ title, kind }) => h(`th.${kind}`, { scope: "col" }, title)))),
    h("tbody", {}, rows.map(line)));
}
