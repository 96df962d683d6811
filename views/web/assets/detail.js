// One row of the trail, in full.

import { address, closeRow, named, search } from "./address.js";
import { h } from "./dom.js";
import { count, duration, fullTime, projectName, words } from "./format.js";
import { badge, outcome } from "./parts.js";

/** @typedef {import("./dom.js").Child} Child */

const tokens = /("(?:[^"\\]|\\.)*"?)(\s*:\s*)?|\{\s*\}|\[\s*\]|[{}[\],]|[^\s"{}[\],]+/gs;

/**
 * Marks what stands where a secret was.
 * @type {(text: string) => Child}
 */
export const withPlaceholders = (text) =>
  text.split(/(SPINE_SECRET_\d\w{6}|\[REDACTED[^\]\n]*\])/).map((part, i) => (i % 2 ? h("mark.secret", { title: "A secret was masked here" }, part) : part));

/**
 * Indents and colours JSON without parsing it: an excerpt may be cut short, and
 * parsing would round large integers.
 * @param {string} text
 * @returns {Child}
 */
function highlight(text) {
  if (!/^[{[]/.test(text)) return withPlaceholders(text);
  let depth = 0;
  const newline = (change) => "\n" + "  ".repeat(Math.min(Math.max((depth += change), 0), 20));
  return [...text.matchAll(tokens)].map(([token, string, colon]) => {
    if (colon) return [h("span.key", {}, string), ": "];
    if (string) return h("span.string", {}, withPlaceholders(string.replace(/\\./gs, (escape) => (escape === "\\n" ? "\\n\n" : escape))));
    if (token === ",") return token + newline(0);
    if (token === "{" || token === "[") return token + newline(1);
    if (token === "}" || token === "]") return newline(-1) + token;
    return /^[{[]/.test(token) ? token : h("span.literal", {}, token);
  });
}

/** @type {(note: {guard: string, context: string, match?: string}) => Child} */
function marked({ guard, context, match }) {
  const at = match && guard !== "secrets" ? context.indexOf(match) : -1;
  return at < 0 ? withPlaceholders(context) : [context.slice(0, at), h("mark", {}, match), context.slice(at + match.length)];
}

/** @type {(name: string, value: Child) => Child} */
export const fact = (name, value) => value ? h("div", { "data-key": name }, h("dt", {}, name), h("dd", {}, value)) : null;

/** @type {(title: Child, content: Child) => HTMLElement} */
export const section = (title, content) => h("section", {}, h("h3", {}, title), content);

/**
 * The facts of who made a call, and where.
 * @type {(row: any) => Child}
 */
export const origin = ({ project, client, client_version: version = "", user, session_id: session }) => [
  fact("Project", project && h("a", { href: search("log", named("project", project)), title: project }, projectName(project))),
  fact("Client", client && `${client} ${version}`),
  fact("User", user),
  fact("Session", session && h("a.mono", { href: search("log", named("session", session)) }, session)),
];

/** @type {(title: Child, badges: (string | undefined)[], ...content: Child[]) => HTMLElement[]} */
export const sheet = (title, badges, ...content) => [
  h("header", {}, h("h2", { id: "detail-title" }, title), badges.filter(Boolean).map(badge),
    h("button", { "data-key": "close", onclick: closeRow, "aria-label": "Close" }, "Close", h("kbd", {}, "Esc"))),
  h("div.content", { tabindex: 0, autofocus: "" }, content),
];

/** @type {(get: import("./api.js").Get, id: string) => Promise<HTMLElement[]>} */
export async function eventDetail(get, id) {
  const event = await get("event", { id });
  const isCall = ["tool_call", "tool_response"].includes(event.event_type);
  const notes = [...(event.notes ?? []), event.decision].filter(Boolean);
  return sheet(isCall ? h("span.mono", {}, event.tool_name) : words(event.event_type), [outcome(event), event.severity],
    event.message && !notes.some((note) => note.message === event.message) && h("p", {}, event.message),
    h("dl", { "data-key": "facts" },
      fact("Time", fullTime(event.time)),
      fact("Server", event.server_name),
      fact("Tool", !isCall && event.tool_name),
      fact("Effect", event.effect),
      fact("Duration", event.duration_ns && duration(event.duration_ns)),
      fact("Tokens", event.tokens && count(event.tokens)),
      fact("Tokens saved", event.tokens_saved && count(event.tokens_saved)),
      origin(event),
      fact("Guard", event.guard),
      fact("Change", event.change && h("a", { href: address("changes", { open: event.change }) }, `Show change ${event.change}`)),
      fact("Row", String(event.id))),
    notes.length > 0 && section("What the guards did", notes.map((note) =>
      h("div.note", {}, h("p", {}, h("strong", {}, words(note.guard), ":"), " ", note.message), note.context && h("pre", {}, marked(note))))),
    event.arguments && section("Request", h("pre", {}, highlight(event.arguments))),
    event.result && section("Response", h("pre", {}, highlight(event.result))));
}
