// Routing, the token, live updates and keys.

import { h, patch } from "./dom.js";
import { counted } from "./format.js";
import { log, security, sessions } from "./lists.js";
import { overview } from "./overview.js";
import { address, empty } from "./parts.js";

const screens = new Map(Object.entries({ overview, log, security, sessions }));
const byId = (id) => document.getElementById(id);
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// The token leaves the address bar at once. Unlike a cookie, this storage is
// not shared with whatever else listens on this host.
const given = new URLSearchParams(location.search).get("token");
if (given) {
  sessionStorage.setItem("token", given);
  history.replaceState(null, "", location.pathname + location.hash);
}

/** @type {(path: string, query?: object, signal?: AbortSignal) => Promise<any>} */
async function get(path, query, signal) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("token") ?? ""}` };
  const response = await fetch(`api/${path}?${new URLSearchParams(query)}`, { headers, signal });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return response.json();
}

/** @type {() => {name: string, query: Record<string, string>}} */
function route() {
  const [name, query] = location.hash.slice(1).split("?");
  return { name: screens.has(name) ? name : "overview", query: Object.fromEntries(new URLSearchParams(query)) };
}

/** @type {(changes: Record<string, string>) => string} */
function newestWith(changes) {
  const { name, query } = route();
  delete query.before;
  return address(name, { ...query, ...changes });
}

let drawing = new AbortController();

/** @type {() => Promise<void>} */
async function draw() {
  drawing.abort();
  const { signal } = (drawing = new AbortController());
  const { name, query } = route();
  try {
    const content = await screens.get(name).render((path, params) => get(path, params, signal), query);
    if (signal.aborted) return;
    patch(byId("view"), content);
  } catch (error) {
    if (signal.aborted) return;
    // Without a status spine web has gone: what is shown stays, under a notice.
    if (error.status) patch(byId("view"), [h("section.panel", {}, failure(error))]);
  }
  byId("view").ariaBusy = "false";
}

/** @type {(error: Error & {status: number}) => HTMLElement} */
const failure = (error) =>
  error.status === 401
    ? empty("This page needs its token", "Open the whole address that ", h("code", {}, "spine web"), " printed.")
    : empty("This could not be read", error.message);

/** @type {() => Promise<void>} */
function navigate() {
  const { name, query } = route();
  const { title, choice, searchable } = screens.get(name);
  document.title = `${title} · spine`;
  byId("title").textContent = title;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  byId("finder").hidden = !searchable;
  byId("search").value = query.q ?? "";
  byId("choices").ariaLabel = choice?.label ?? null;
  patch(byId("choices"), Object.entries(choice?.options ?? {}).map(([value, label]) =>
    h("a", { href: newestWith({ [choice.name]: value }), "aria-current": value === (query[choice.name] ?? choice.usual) }, label)));
  byId("view").ariaBusy = "true";
  return draw();
}

/** @type {(tone: string, connection: string, ...notices: import("./dom.js").Child[]) => void} */
function report(tone, connection, ...notices) {
  patch(byId("connection"), [h(`span.badge.${tone}`, {}, connection)]);
  patch(byId("notices"), notices.filter(Boolean).map((notice) => h("p.notice", {}, notice)));
}

/** @type {(status: any) => void} */
function reportStatus({ proxies, paused, waiting, store }) {
  byId("store").textContent = store;
  report(proxies ? "good" : "", proxies ? `Live · ${counted(proxies, "proxy", "proxies")}` : "History · no proxy runs",
    waiting > 0 && [h("strong", {}, counted(waiting, "call waits", "calls wait"), " for approval."), " Decide in ", h("code", {}, "spine"), "."],
    paused && [h("strong", {}, "Writes are paused."), " Resume them in ", h("code", {}, "spine"), "."]);
}

const redrawEvery = 30_000; // with no news, to move the charts on

/** @type {() => Promise<void>} */
async function follow() {
  for (let settled = "", drawn = "", due = 0; ; ) {
    let rest = 750;
    try {
      const status = await get("status");
      reportStatus(status);
      // A search that the user is waiting for is left to finish.
      if ((status.version !== settled || Date.now() > due) && byId("view").ariaBusy !== "true") {
        const started = performance.now();
        await draw();
        // The store's totals may trail its rows by a moment, so the last version is drawn twice.
        [settled, drawn, due] = [status.version === drawn ? drawn : "", status.version, Date.now() + redrawEvery];
        rest = Math.max(rest, 4 * (performance.now() - started));
      }
    } catch (error) {
      if (error.status === 401) return report("bad", "No token");
      report("bad", "Disconnected", error.status ? error.message
        : [h("strong", {}, "spine web does not answer."), " This page goes on by itself once it runs again."]);
      [settled, rest] = ["", 2000];
    }
    do await pause(rest);
    while (document.hidden);
  }
}

/** @type {(step: number) => void} */
function move(step) {
  const rows = [...document.querySelectorAll("tbody tr")];
  const at = rows.indexOf(document.activeElement);
  rows[Math.min(Math.max(at + step, 0), rows.length - 1)]?.focus();
}

/** @type {() => void} */
function find() {
  if (!screens.get(route().name).searchable) {
    history.pushState(null, "", "#log");
    navigate();
  }
  byId("search").select();
}

/** @type {(target: Element) => Record<string, () => void>} */
function keysAt(target) {
  if (target.matches("input")) return { ArrowDown: () => move(1), Enter: () => move(1), Escape: () => target.blur() };
  if (target.matches("select") || byId("detail").open) return {};
  const keys = { "/": find, j: () => move(1), k: () => move(-1), g: () => move(-Infinity), G: () => move(Infinity) };
  [...screens.keys()].forEach((name, i) => (keys[i + 1] = () => location.assign(`#${name}`)));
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

addEventListener("hashchange", () => {
  scrollTo(0, 0);
  navigate();
});

let typing;
byId("search").addEventListener("input", ({ target }) => {
  history.replaceState(null, "", newestWith({ q: target.value }));
  clearTimeout(typing);
  typing = setTimeout(navigate, 150);
});

byId("theme").value = document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
byId("theme").addEventListener("change", ({ target }) => {
  localStorage.setItem("theme", (document.documentElement.dataset.theme = target.value));
});

navigate();
follow();
