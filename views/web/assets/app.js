// Draws what the address names, and keeps it live.

import { address, addressWith, closeRow, route } from "./address.js";
import { get } from "./api.js";
import { changes } from "./changes.js";
import { eventDetail, sheet } from "./detail.js";
import { h, patch } from "./dom.js";
import { counted, projectName, when } from "./format.js";
import "./keys.js";
import { log, security, sessions } from "./lists.js";
import { overview } from "./overview.js";
import { empty } from "./parts.js";
import * as place from "./place.js";

const screens = new Map(Object.entries({ overview, log, security, sessions, changes }));
const screen = () => screens.get(route().name) ?? overview;
const byId = (id) => document.getElementById(id);
const [view, dialog] = [byId("view"), byId("detail")];
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

const listAddress = () => addressWith({ open: "" });
let shown = ""; // the list that the view holds
let drawing = null; // aborts the drawing that is under way
let drawTook = 0;

/** @type {(error: Error & {status?: number}) => HTMLElement} */
function failure({ status, message }) {
  if (status === 401) return empty("This page needs its token", "Open the whole address that ", h("code", {}, "spine web"), " last printed.");
  if (!status) return empty("This could not be loaded", "spine web does not answer.");
  return empty(status === 400 ? "This search cannot be read" : "This cannot be shown", message);
}

/**
 * Without a status spine web has gone: what the address names may stay, under a notice.
 * @type {(error: Error & {status?: number}) => void}
 */
function fail(error) {
  view.ariaBusy = "false";
  if (!error.status && shown === listAddress()) return;
  shown = "";
  place.leave(); // a reload also gets here, since it fails the requests that are under way
  patch(view, [h("section.panel", {}, failure(error))]);
  dialog.close();
}

/** @type {(read: import("./api.js").Get) => Promise<Element[]>} */
async function render(read) {
  const { query } = route();
  const content = await screen().render(read, query);
  const before = screen().searchable && !query.before && place.keepBefore(content);
  if (!before) return content;
  const older = await screen().render(read, { ...query, before });
  if (place.keepBefore(older)) return content; // the row has gone from there too
  history.replaceState(history.state, "", addressWith({ before }));
  return older;
}

/** @type {() => Promise<void>} */
async function draw() {
  drawing?.abort();
  const { signal } = (drawing = new AbortController());
  const { open, project = "" } = route().query;
  const read = (path, params) => get(path, { ...params, project }, signal);
  const started = performance.now();
  const detail = open && (screen().detail ?? eventDetail)(read, open).catch((error) => (error.status ? sheet("Not found", [], failure(error)) : null));
  try {
    const [content, opened] = await Promise.all([render(read), detail]);
    if (signal.aborted) return;
    shown = listAddress();
    view.ariaBusy = "false";
    patch(view, content);
    place.restore(open);
    if (opened) patch(dialog, opened);
    if (opened && !dialog.open) dialog.showModal();
  } catch (error) {
    if (signal.aborted) return;
    fail(error);
  }
  drawing = null;
  drawTook = performance.now() - started;
}

let projects = [];

/** @type {() => void} */
function offerProjects() {
  const chosen = route().query.project ?? "";
  const paths = [...new Set([...projects, chosen])].filter(Boolean);
  const label = (path) => (paths.some((other) => other !== path && projectName(other) === projectName(path)) ? path : projectName(path));
  // The value is set as a property, since h would change the hidden characters of a path.
  byId("project").replaceChildren(...["", ...paths].map((value) => Object.assign(h("option", {}, value ? label(value) : "All projects"), { value })));
  byId("project").value = chosen;
  byId("project").hidden = paths.length === 0;
}

/** @type {() => Promise<void>} */
async function readProjects() {
  const found = await get("projects").catch(() => projects);
  if (String(found.toSorted()) === String(projects.toSorted())) return;
  projects = found;
  offerProjects();
}

/** @type {() => void} */
function navigate() {
  const { query } = route();
  const { title, choice, searchable } = screen();
  place.enter();
  if (dialog.dataset.row !== query.open) dialog.close();
  dialog.dataset.row = query.open ?? "";
  if (byId("title").textContent !== title) {
    shown = "";
    view.replaceChildren();
  }
  document.title = `${title} · spine`;
  byId("title").textContent = title;
  for (const link of document.querySelectorAll("nav a")) {
    link.href = address(link.dataset.screen);
    link.ariaCurrent = screens.get(link.dataset.screen) === screen() ? "page" : null;
  }
  offerProjects();
  byId("finder").hidden = !searchable;
  byId("search").value = query.q ?? "";
  byId("choices").ariaLabel = choice?.label ?? null;
  patch(byId("choices"), Object.entries(choice?.options ?? {}).map(([value, label]) =>
    h("a", { href: addressWith({ [choice.name]: value, before: "", open: "" }), "aria-current": value === (query[choice.name] ?? choice.usual) }, label)));
  if (shown === listAddress()) place.restore();
  else view.ariaBusy = "true";
  draw();
}

/** @type {(tone: string, connection: string, ...notices: import("./dom.js").Child[]) => void} */
function report(tone, connection, ...notices) {
  document.body.classList.toggle("stale", tone === "bad");
  patch(byId("connection"), [h(`span.badge.${tone}`, {}, connection)]);
  patch(byId("notices"), notices.filter(Boolean).map((notice) => h("p.notice", {}, notice)));
}

/** @type {(status: any) => void} */
function reportStatus({ proxies, paused, waiting, store, changes: hasChanges }) {
  byId("store").textContent = store;
  document.querySelector('nav a[data-screen="changes"]').hidden = !hasChanges;
  report(proxies ? "good" : "", proxies ? `Live · ${counted(proxies, "proxy", "proxies")}` : "History only",
    waiting > 0 && [h("strong", {}, counted(waiting, "call waits", "calls wait"), " for approval."), " Decide in ", h("code", {}, "spine"), "."],
    paused && [h("strong", {}, "Writes are paused."), " Resume them in ", h("code", {}, "spine"), "."]);
}

/** @type {(error: Error & {status?: number}, heard?: Date) => void} */
function reportFailure(error, heard) {
  drawing?.abort();
  drawing = null;
  fail(error);
  if (error.status === 401) return report("bad", "No token", heard && [h("strong", {}, "The token has changed.")]);
  if (error.status) return report("bad", "No store");
  report("bad", "Disconnected", [h("strong", {}, "spine web does not answer."), heard && shown && ` This is how things stood at ${when(heard)}.`,
    " The page goes on by itself once it does."]);
}

const redrawEvery = 30_000; // with no news, to move the charts on
const statusWait = 5000;

/** @type {() => Promise<never>} */
async function follow() {
  let [settled, drawn, due, projectsDue, heard] = ["", "", 0, 0, undefined];
  for (;;) {
    try {
      const status = await get("status", {}, AbortSignal.timeout(statusWait));
      heard = new Date();
      reportStatus(status);
      // A search that the user is waiting for is left to finish.
      if ((status.version !== settled || Date.now() > due) && !drawing) {
        // The store's totals may trail its rows by a moment, so the last version is drawn twice.
        [settled, drawn, due] = [status.version === drawn ? drawn : "", status.version, Date.now() + redrawEvery];
        draw();
      }
      if (Date.now() > projectsDue) {
        projectsDue = Date.now() + redrawEvery;
        readProjects();
      }
    } catch (error) {
      reportFailure(error, heard);
      settled = "";
    }
    do await pause(Math.min(Math.max(750, 5 * drawTook), statusWait));
    while (document.hidden);
  }
}

addEventListener("popstate", navigate);

dialog.addEventListener("cancel", (event) => {
  event.preventDefault();
  closeRow();
});

byId("project").addEventListener("change", ({ target }) => location.assign(addressWith({ project: target.value, before: "" })));

let typing;
byId("search").addEventListener("input", ({ target }) => {
  history.replaceState(history.state, "", addressWith({ q: target.value, before: "" }));
  place.forget();
  clearTimeout(typing);
  typing = setTimeout(async () => {
    navigate();
    const completions = await get("completions", { q: target.value }).catch(() => []);
    patch(byId("completions"), completions.map((value) => h("option", { value })));
  }, 150);
});

byId("theme").value = document.documentElement.dataset.theme = localStorage.getItem("theme") ?? "";
byId("theme").addEventListener("change", ({ target }) => {
  localStorage.setItem("theme", (document.documentElement.dataset.theme = target.value));
});

navigate();
follow();
