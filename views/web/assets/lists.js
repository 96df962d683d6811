// The screens that list rows: the log, security events and sessions.

import { showDetail } from "./detail.js";
import { h } from "./dom.js";
import { count, counted, duration, fullTime, when, words } from "./format.js";
import { address, badge, empty, table } from "./parts.js";

/**
 * @typedef {object} Screen
 * @property {string} title
 * @property {boolean} [searchable]
 * @property {{name: string, label: string, options: Record<string, string>, usual: string}} [choice]
 * @property {(get: (path: string, query?: object) => Promise<any>, query: Record<string, string>) => Promise<Node[]>} render
 */

const pageRows = 50;

const timeOf = (time) => h("time", { datetime: time, title: fullTime(time) }, when(time));
const time = { title: "Time", kind: "time", cell: (e) => timeOf(e.time) };
const tool = { title: "Tool", kind: "name.mono", cell: (e) => h("bdi", { title: e.tool_name }, e.tool_name) };
const server = { title: "Server", kind: "short", cell: (e) => e.server_name };
const session = { title: "Session", kind: "id.mono.muted.widest-only", cell: (e) => e.session_id };
const type = { title: "Event", kind: "event.lead", cell: (e) => words(e.event_type) };
const message = { title: "Detail", kind: "muted.wide-only", cell: (e) => e.message ?? e.arguments };

/** @type {(call: any) => HTMLElement[]} */
function flags({ guard, notes = [] }) {
  const guards = new Set([guard, ...notes.filter((note) => note.severity).map((note) => note.guard)]);
  return [...guards].filter(Boolean).map((name) => h("span.flag", {}, name));
}

const callColumns = [
  time,
  { title: "Status", kind: "status", cell: (e) => badge(e.outcome) },
  { ...tool, kind: "name.mono.lead" },
  server,
  { title: "Request", kind: "mono.muted.wide-only", cell: (e) => [flags(e), e.arguments] },
  session,
  { title: "Tokens", kind: "number.widest-only", cell: (e) => count(e.tokens) },
  { title: "Duration", kind: "number", cell: (e) => duration(e.duration_ns) },
];
const securityColumns = [
  time, { title: "Severity", kind: "status", cell: (e) => badge(e.severity) }, type,
  tool, { ...server, kind: "short.widest-only" }, message, session,
];
const eventColumns = [time, type, tool, server, message, session];

/** @type {(columns: import("./parts.js").Column[], none: () => Node) => (events: any[]) => Node} */
const listing = (columns, none) => (events) => (events.length ? table(columns, events, (e) => e.id, showDetail) : none());

const start = () => ["Connect a client with ", h("code", {}, "spine setup"), ". Its calls appear here as they happen."];

export const calls = listing(callColumns, () => empty("No calls yet", start()));
export const alerts = listing(securityColumns, () =>
  empty("No security events", "Refusals, masked secrets and injection attempts appear here."));
const everything = listing(eventColumns, () => empty("The trail is empty", start()));

/** @type {(screen: string, only: string, list: (events: any[]) => Node, ...rest: Parameters<Screen["render"]>) => Promise<Node[]>} */
async function page(screen, only, list, get, query) {
  const { before = "", ...newest } = query;
  const found = await get("events", { only, q: query.q ?? "", before, limit: pageRows + 1 });
  const events = found.slice(0, pageRows);
  const more = found.length > pageRows;
  if (query.q && !events.length) {
    return [h("section.panel", {}, empty("Nothing matches", "Try fewer words, or ", h("a", { href: address(screen) }, "clear the search"), "."))];
  }
  return [h("section.panel", {}, list(events), events.length > 0 && h("footer", {},
    h("span", {}, before ? "Older rows" : more ? `The newest ${pageRows} rows` : counted(events.length, "row")),
    before && h("a.button", { href: address(screen, newest) }, "Newest"),
    more && h("a.button", { "data-key": "older", href: address(screen, { ...query, before: events.at(-1).id }) }, "Older")))];
}

/** @type {Screen} */
export const log = {
  title: "Log",
  searchable: true,
  choice: { name: "show", label: "Rows", options: { calls: "Calls", all: "All events" }, usual: "calls" },
  render: (get, query) => (query.show === "all" ? page("log", "", everything, get, query) : page("log", "calls", calls, get, query)),
};

/** @type {Screen} */
export const security = {
  title: "Security events",
  searchable: true,
  render: (get, query) => page("security", "security", alerts, get, query),
};

const sessionColumns = [
  { title: "Started", kind: "time", cell: (s) => timeOf(s.started) },
  { title: "Status", kind: "status", cell: (s) => badge(s.connected ? "connected" : s.ended ? "ended" : "unknown") },
  { title: "Client", kind: "lead", cell: (s) => [h("bdi", {}, s.client || "unnamed"), " ", h("span.muted", {}, s.client_version, s.user && ` · ${s.user}`)] },
  { ...session, kind: "id.mono.muted.wide-only" },
  { title: "Last seen", kind: "time.widest-only", cell: (s) => timeOf(s.last_seen) },
  ...[["Calls", "calls"], ["Errors", "errors"], ["Security", "security_events"], ["Tokens", "tokens"]].map(([title, key]) =>
    ({ title, kind: key === "tokens" ? "number.wide-only" : "number", cell: (s) => count(s[key]) })),
];

/** @type {Screen} */
export const sessions = {
  title: "Sessions",
  async render(get) {
    const all = await get("sessions");
    const open = (s) => location.assign(address("log", { q: `session:${s.session_id}` }));
    return [h("section.panel", {}, all.length ? table(sessionColumns, all, (s) => s.session_id, open) : empty("No sessions yet", start()))];
  },
};
