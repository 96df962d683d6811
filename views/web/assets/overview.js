// The first screen: figures, charts and the latest rows.

import { h } from "./dom.js";
import { brief, count, counted, day, duration, minute, words } from "./format.js";
import { alerts, calls } from "./lists.js";
import { address, badge, empty, panel, table } from "./parts.js";

/** @typedef {import("./dom.js").Child} Child */

/** @type {(title: string, figure: Child, ...rest: Child[]) => HTMLElement} */
const card = (title, figure, ...rest) =>
  h("section.card", { "aria-label": title }, h("h2", {}, title), h("p.figure", {}, figure), rest);

/** @type {(...parts: Child[]) => HTMLElement} */
const caption = (...parts) => h("p.caption", {}, parts);

/** @type {(overview: any) => HTMLElement} */
function budgetCard({ budget, warn_at: warnAt }) {
  if (!budget.daily_limit) return card("Budget today", count(budget.tokens_used), caption("tokens · no limit"));
  const share = budget.usage_pct;
  const [tone, word] = share >= 1 ? ["bad", "Spent: "] : share >= warnAt ? ["warn", "Low: "] : ["", ""];
  return card("Budget today",
    [`${Math.floor(share * 100)}%`, h(`span.meter.${tone}`, { "--share": Math.min(share, 1) })],
    caption(word, `${brief(budget.tokens_used)} of ${brief(budget.daily_limit)} tokens`));
}

/** @type {(overview: any) => HTMLElement} */
function cards(o) {
  const security = Object.entries(o.security).sort((a, b) => b[1] - a[1]);
  return h("div.cards", {},
    card("Calls", count(o.calls), caption(`${counted(o.errors, "error")} · ${count(o.refused)} refused`)),
    card("Security events", count(security.reduce((sum, [, n]) => sum + n, 0)),
      caption(security.length ? `${words(security[0][0])}: ${count(security[0][1])}` : "Nothing was flagged")),
    card("Sessions", count(o.sessions), caption(`${count(o.connected)} connected now`)),
    budgetCard(o),
    card("Tokens saved", count(o.tokens_saved + o.list_tokens_saved), caption(`${brief(o.tokens)} spent on calls`)));
}

/** @type {(use: any, whole: number) => HTMLElement[]} */
const stack = (use, whole) =>
  Object.entries({ answered: use.calls - use.errors - use.refused, refused: use.refused, errors: use.errors })
    .filter(([, n]) => n > 0)
    .map(([part, n]) => h(`i.${part}`, { "--share": n / whole }));

/** @type {(use: any) => string} */
const breakdown = (use) => `${counted(use.calls, "call")}, ${counted(use.errors, "error")}, ${count(use.refused)} refused`;

/** @type {(most: number) => number} */
function gridStep(most) {
  const power = 10 ** Math.floor(Math.log10(Math.max(most / 4, 1)));
  return power * [1, 2, 3, 4, 5, 6, 8, 10].find((factor) => 4 * factor * power >= most);
}

/** @type {(buckets: any[], hours: number) => HTMLElement} */
function activity(buckets, hours) {
  const step = gridStep(Math.max(...buckets.map((bucket) => bucket.calls)));
  const label = hours > 48 ? day : minute;
  const full = (start) => (hours > 24 * 7 ? day(start) : `${day(start)} ${minute(start)}`);
  const every = hours === 24 * 7 ? 8 : Math.round(buckets.length / 6);
  const column = (bucket, i) =>
    h("div.column", { role: "img", "aria-label": `${full(bucket.start)}: ${breakdown(bucket)}` },
      stack(bucket, 4 * step),
      i % every === 0 && h(i % (2 * every) ? "span.tick.minor" : "span.tick", {}, label(bucket.start)),
      h(`span.tip.${i < buckets.length / 2 ? "after" : "before"}`, {}, h("strong", {}, full(bucket.start)), breakdown(bucket)));
  return h("div.chart", {},
    h("div.grid", { "aria-hidden": true }, [4, 3, 2, 1, 0].map((line) => h("div", {}, h("span", {}, brief(line * step))))),
    h("div.columns", {}, buckets.map(column)));
}

const legend = () => ["answered", "refused", "errors"].map((part) => h("span.legend", {}, h(`i.${part}`), words(part)));

/** @type {(tools: any[]) => HTMLElement} */
const toolUse = (tools) =>
  h("ol.bars", {}, tools.map((tool) => h("li", { "data-key": JSON.stringify([tool.server_name, tool.tool_name]) },
    h("a", { href: address("log", { q: `server:"${tool.server_name}" tool:"${tool.tool_name}"` }), title: breakdown(tool) },
      h("span.label", {}, h("bdi.mono", {}, tool.tool_name), " ", h("span.muted", {}, tool.server_name)),
      h("span.bar", {}, stack(tool, tools[0].calls)),
      h("span.number", {}, count(tool.calls))))));

/** @type {(server: any) => Child} */
function verdict({ health, slow, avg_ns: average }) {
  if (health && !["ready", "idle"].includes(health.state)) return h("span", { title: health.error }, badge(health.state));
  return average || health ? badge(slow ? "SLOW" : "ok") : "–";
}

/** @type {(running: boolean) => import("./parts.js").Column[]} */
const serverColumns = (running) => [
  { title: "Server", kind: "lead", cell: (s) => s.name },
  { title: "Status", kind: "status", cell: verdict },
  { title: "Calls", kind: "number", cell: (s) => count(s.calls) },
  { title: "Average", kind: "number", cell: (s) => duration(s.avg_ns) },
  ...(running ? [{ title: "p95 now", kind: "number.wide-only", cell: (s) => duration(s.health?.p95) }] : []),
  { title: "Slowest", kind: "number", cell: (s) => duration(s.max_ns) },
];

const quiet = () => empty("No calls in this period", "Choose a longer one, or make a call.");

/** @type {import("./lists.js").Screen} */
export const overview = {
  title: "Overview",
  choice: { name: "hours", label: "Period", options: { 1: "1 hour", 24: "24 hours", 168: "7 days", 720: "30 days" }, usual: "24" },
  async render(get, { hours = "24" }) {
    const [o, recent, flagged] = await Promise.all([
      get("overview", { hours }), get("events", { only: "calls", limit: 8 }), get("events", { only: "security", limit: 5 }),
    ]);
    if (!recent.length && !flagged.length && !o.servers.length) return [cards(o), h("section.panel", {}, calls(recent))];
    const columns = serverColumns(o.servers.some((s) => s.health));
    const open = (s) => location.assign(address("log", { q: `server:"${s.name}"` }));
    return [
      cards(o),
      panel("Activity", legend(), o.calls ? activity(o.activity, Number(hours)) : quiet()),
      h("div.pair", {},
        panel("Tool use", o.tool_count > o.tools.length && `Top ${o.tools.length} of ${count(o.tool_count)}`,
          o.tools.length ? toolUse(o.tools) : quiet()),
        panel("Server latency", o.slow_after_ns > 0 && `Slow above ${duration(o.slow_after_ns)}`,
          o.servers.length ? h("div.scrolls", {}, table(columns, o.servers, (s) => s.name, open)) : quiet())),
      panel("Recent calls", h("a", { href: "#log" }, "Open the log"), calls(recent)),
      panel("Latest security events", h("a", { href: "#security" }, "See all"), alerts(flagged)),
    ];
  },
};
