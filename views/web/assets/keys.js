// The keyboard.

import { address, go } from "./address.js";

const search = document.getElementById("search");

/** @type {(step: number) => void} */
function move(step) {
  const rows = [...document.querySelectorAll("tbody tr")];
  const at = rows.indexOf(document.activeElement.closest("tr"));
  rows[Math.min(Math.max(at + step, 0), rows.length - 1)]?.focus();
}

/** @type {() => void} */
function find() {
  if (document.getElementById("finder").hidden) go(address("log"));
  search.select();
}

/** @type {(target: Element) => Record<string, () => void>} */
function keysAt(target) {
  if (target === search) return { Enter: () => move(1), Escape: () => target.blur() };
  if (target.matches("select") || document.getElementById("detail").open) return {};
  const keys = { "/": find, j: () => move(1), k: () => move(-1), g: () => move(-Infinity), G: () => move(Infinity) };
  for (const link of document.querySelectorAll("nav a:not([hidden])")) keys[link.ariaKeyShortcuts] = () => link.click();
  if (!target.matches("tr")) return keys;
  const open = () => {
    getSelection().empty();
    target.click();
  };
  return { ...keys, ArrowDown: keys.j, ArrowUp: keys.k, Enter: open };
}

addEventListener("keydown", (event) => {
  const action = keysAt(event.target)[event.key];
  if (!action || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  event.preventDefault();
  action();
});
