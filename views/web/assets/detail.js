// One row of the trail, in full.

import { h } from "./dom.js";
import { count, duration, fullTime, words } from "./format.js";
import { address, badge } from "./parts.js";

/** @typedef {import("./dom.js").Child} Child */

const tokens = /("(?:[^"\\]|\\.)*"?)(\s*:\s*)?|\{\s*\}|\[\s*\]|[{}[\],]|[^\s"{}[\],]+/gs;

/**
 * Indents and colours JSON without parsing it: an excerpt may be cut short, and
 * parsing would round large integers.
 * @param {string} text
 * @returns {Child}
 */
function highlight(text) {
  if (!/^[{[]/.test(text)) return text;
  let depth = 0;
  const newline = (change) => "\n" + "  ".repeat(Math.min(Math.max((depth += change), 0), 20));
  return [...text.matchAll(tokens)].map(([token, string, colon]) => {
    if (colon) return [h("span.key", {}, string), ": "];
    if (string) return h("span.string", {}, string.replace(/\\./gs, (escape) => (escape === "\\n" ? "\\n\n" : escape)));
    if (token === ",") return token + newline(0);
    if (token === "{" || token === "[") return token + newline(1);
    if (token === "}" || token === "]") return newline(-1) + token;
    return /^[{[]/.test(token) ? token : h("span.literal", {}, token);
  });
}

/** @type {(note: {context: string, match?: string}) => Child} */
function marked({ context, match }) {
  const at = match ? context.indexOf(match) : -1;
  return at < 0 ? context : [context.slice(0, at), h("mark", {}, match), context.slice(at + match.length)];
}

/** @type {(event: any) => void} */
export function showDetail(event) {
  const dialog = document.getElementById("detail");
  const close = () => dialog.close();
  const fact = (name, value) => value && h("div", {}, h("dt", {}, name), h("dd", {}, value));
  const section = (title, content) => h("section", {}, h("h3", {}, title), content);
  const isCall = ["tool_call", "tool_response"].includes(event.event_type);
  const notes = event.notes ?? [];
  dialog.replaceChildren(
    h("header", {},
      h(isCall ? "h2.mono" : "h2", { id: "detail-title" }, isCall ? event.tool_name : words(event.event_type)),
      [event.outcome, event.severity].filter(Boolean).map(badge),
      h("button", { onclick: close, "aria-label": "Close" }, "Close", h("kbd", {}, "Esc"))),
    h("div.content", { tabindex: 0, autofocus: "" },
      event.message && !notes.some((note) => note.message === event.message) && h("p", {}, event.message),
      h("dl", {},
        fact("Time", fullTime(event.time)),
        fact("Server", event.server_name),
        fact("Tool", !isCall && event.tool_name),
        fact("Effect", event.effect),
        fact("Duration", event.duration_ns && duration(event.duration_ns)),
        fact("Tokens", event.tokens && count(event.tokens)),
        fact("Tokens saved", event.tokens_saved && count(event.tokens_saved)),
        fact("Client", event.client && `${event.client} ${event.client_version ?? ""}`),
        fact("User", event.user),
        fact("Guard", event.guard),
        fact("Session", event.session_id &&
          h("a.mono", { href: address("log", { q: `session:${event.session_id}` }), onclick: close }, event.session_id)),
        fact("Row", String(event.id))),
      notes.length > 0 && section("What the guards did", notes.map((note) =>
        h("div.note", {}, h("p", {}, h("strong", {}, words(note.guard), ":"), " ", note.message), note.context && h("pre", {}, marked(note))))),
      event.arguments && section("Request", h("pre", {}, highlight(event.arguments))),
      event.result && section("Response", h("pre", {}, highlight(event.result)))));
  dialog.showModal();
}
