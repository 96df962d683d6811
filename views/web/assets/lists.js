// The screens that list rows: the log, security events and sessions.

import { address, counts, named, openRow, search } from "./address.js";
import { h } from "./dom.js";
import { count, counted, duration, fullTime, projectName, when, words } from "./format.js";
import { badge, empty, outcome, table } from "./parts.js";

/**
 * @typedef {object} Screen
 * @property {string} title
 * @property {boolean} [searchable]
 * @property {{name: string, label: string, options: Record<string, string>, usual: string}} [choice]
 * @property {(get: import("./api.js").Get, query: Record<string, string>) => Promise<Element[]>} render
 * @property {(get: import("./api.js").Get, id: string) => Promise<Element[]>} [detail] of an open row, if it is no event
 */

const pageRows = 50;

const timeOf = (time) => h("time", { datetime: time, title: fullTime(time) }, when(time));

/** The columns that several lists have. */
export const columns = {
  time: { title: "Time", kind: "time", cell: (e) => timeOf(e.time) },
  tool: { title: "Tool", kind: "name.mono", cell: (e) => h("bdi", {}, e.tool_name) },
  server: { title: "Server", kind: "name", cell: (e) => h("bdi", {}, e.server_name) },
  project: { title: "Project", kind: "name.muted", cell: (e) => h("bdi", { title: e.project }, projectName(e.project)) },
};
const { time, tool, server, project } = columns;
const type = { title: "Event", kind: "lead", cell: (e) => words(e.event_type) };
const message = { title: "Detail", kind: "rest.muted.wide-only", cell: (e) => e.message ?? e.arguments };

/** @type {(call: any) => HTMLElement[]} */
function flags({ guard, notes = [] }) {
  const guards = new Set([guard, ...notes.filter((note) => note.severity || note.match).map((note) => note.guard)]);
  return [...guards].filter(Boolean).map((name) => h("span.flag", {}, name));
}

const callColumns = [
  time,
  { title: "Status", kind: "status", cell: (e) => badge(outcome(e)) },
  { title: "Tool", kind: "name.mono.lead", cell: (e) => [tool.cell(e), flags(e)] },
  server,
  project,
  { title: "Request", kind: "rest.mono.muted.wide-only", cell: (e) => e.arguments },
  { title: "Tokens", kind: "number.widest-only", cell: (e) => count(e.tokens) },
  { title: "Duration", kind: "number", cell: (e) => duration(e.duration_ns) },
];
const securityColumns = [time, { title: "Severity", kind: "status", cell: (e) => badge(e.severity) }, type, tool, server, project, message];
const eventColumns = [time, type, tool, server, project, message];

/** @type {(shown: import("./parts.js").Column[], key: (event: any) => string, none: () => Node) => (events: any[]) => Node} */
const listing = (shown, key, none) => (events) => (events.length ? table(shown, events, key, openRow) : none());

// A call keeps its key when the row of its end takes the place of the one that forwarded it.
const byCall = (e) => (e.call_id ? `call ${e.call_id}` : e.id);
const byRow = (e) => e.id;

const start = () => ["Connect a client with ", h("code", {}, "spine setup"), ". Its calls appear here as they happen."];

export const calls = listing(callColumns, byCall, () => empty("No calls yet", start()));
export const alerts = listing(securityColumns, byRow, () =>
  empty("No security events", "Refusals, masked secrets and injection attempts appear here."));
const everything = listing(eventColumns, byRow, () => empty("The trail is empty", start()));

/** @type {(screen: string, list: (rows: any[]) => Node, read: (part: object) => Promise<any[]>, query: Record<string, string>) => Promise<Element[]>} */
export async function page(screen, list, read, { show, q = "", before = "" }) {
  const found = await read({ q, before, limit: pageRows + 1 });
  const rows = found.slice(0, pageRows);
  const more = found.length > pageRows;
  if (q && !before && !rows.length) {
    return [h("section.panel", {}, empty("Nothing matches", "Try fewer words, or ", h("a", { href: address(screen, { show }) }, "clear the search"), "."))];
  }
  const newest = () => h("a.button", { href: address(screen, { show, q }) }, "Newest");
  return [h("section.panel", {}, list(rows), (rows.length > 0 || before) && h("footer", {},
    h("span", {}, before ? "Older rows" : more ? `The newest ${pageRows} rows` : counted(rows.length, "row")),
    before && newest(),
    more && h("a.button", { "data-key": "older", href: address(screen, { show, q, before: rows.at(-1).id }) }, "Older")))];
}

/** @type {Screen} */
export const log = {
  title: "Log",
  searchable: true,
  choice: { name: "show", label: "Rows", options: { calls: "Calls", all: "All events" }, usual: "calls" },
  render(get, query) {
    const [only, list] = query.show === "all" ? ["", everything] : ["calls", calls];
    return page("log", list, (part) => get("events", { ...part, only }), query);
  },
};

/** @type {Screen} */
export const security = {
  title: "Security events",
  searchable: true,
  render: (get, query) => page("security", alerts, (part) => get("events", { ...part, only: "security" }), query),
};

/** @type {(title: string, key: string, screen: string, terms?: string) => import("./parts.js").Column} */
const figure = (title, key, screen, terms) => ({
  title, kind: "number",
  cell: (s) => (s[key] ? h("a", { href: search(screen, named("session", s.session_id), terms), tabindex: -1 }, count(s[key])) : "0"),
});

const sessionColumns = [
  { title: "Started", kind: "time", cell: (s) => timeOf(s.started) },
  { title: "Status", kind: "status", cell: (s) => badge(s.connected ? "connected" : s.ended ? "ended" : "unknown") },
  {
    title: "Session", kind: "name.lead",
    cell: (s) => h("bdi", { title: s.project }, [s.client || "unnamed", projectName(s.project), s.user].filter(Boolean).join(" · ")),
  },
  { title: "Id", kind: "rest.mono.muted.wide-only", cell: (s) => s.session_id },
  { title: "Last seen", kind: "time.widest-only", cell: (s) => timeOf(s.last_seen) },
  figure("Calls", "calls", "log", counts.calls),
  figure("Errors", "errors", "log", counts.errors),
  figure("Security", "security_events", "security"),
  { title: "Tokens", kind: "number.wide-only", cell: (s) => count(s.tokens) },
];

/** @type {Screen} */
export const sessions = {
  title: "Sessions",
  async render(get) {
    const all = await get("sessions");
    const open = (s) => location.assign(search("log", named("session", s.session_id)));
    return [h("section.panel", {}, all.length ? table(sessionColumns, all, (s) => s.session_id, open) : empty("No sessions yet", start()))];
  },
};
