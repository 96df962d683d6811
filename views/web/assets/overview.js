// The first screen: figures, charts and the latest rows.

import { address, counts, named, search } from "./address.js";
import { h } from "./dom.js";
import { brief, count, counted, day, duration, minute, projectName, words } from "./format.js";
import { alerts, calls } from "./lists.js";
import { badge, empty, panel, table } from "./parts.js";

/** @typedef {import("./dom.js").Child} Child */

/** @type {(title: string, figure: Child, ...rest: Child[]) => HTMLElement} */
const card = (title, figure, ...rest) =>
  h("section.card", { "aria-label": title }, h("h2", {}, title), h("p.figure", {}, figure), rest);

/** @type {(...parts: Child[]) => HTMLElement} */
const caption = (...parts) => h("p.caption", {}, parts);

/**
 * The address of the rows behind a figure of the period.
 * @type {(overview: any, screen: string, ...terms: string[]) => string}
 */
const rowsOf = ({ since }, screen, ...terms) => search(screen, ...terms, `since:${since}`);

/** @type {(limit?: any) => boolean} */
const isSpent = (limit) => limit?.daily_limit > 0 && limit.tokens_remaining === 0;

/** @type {(limit: any, warnAt: number) => HTMLElement} */
const meter = (limit, warnAt) => h(`span.meter.${isSpent(limit) ? "bad" : limit.usage_pct >= warnAt ? "warn" : ""}`, { "--share": limit.usage_pct });

/** @type {(limit: any) => string} */
const percent = (limit) => `${Math.floor((100 * limit.tokens_used) / limit.daily_limit)}%`;

/** @type {(budget: any) => any[]} */
const ownLimits = ({ servers = {}, clients = {} }) => [
  ...Object.entries(servers).map(([name, limit]) => ({ name, kind: "server", ...limit })),
  ...Object.entries(clients).map(([name, limit]) => ({ name, kind: "client", ...limit })),
];

/** @type {(overview: any, project?: string) => HTMLElement} */
function budgetCard({ budget, warn_at: warnAt }, project) {
  const title = project ? "Budget today, all projects" : "Budget today";
  const own = ownLimits(budget);
  const spent = own.filter(isSpent);
  const alarm = spent.length > 0 && h("p.caption.alarm", {}, "Over limit: ", spent.map(({ name }) => name).join(", "));
  if (!budget.daily_limit) return card(title, count(budget.tokens_used), alarm || caption(own.length ? "tokens · no overall limit" : "tokens · no limit"));
  return card(title, [percent(budget), meter(budget, warnAt)],
    caption(isSpent(budget) ? "Spent: " : budget.usage_pct >= warnAt && "Low: ", `${brief(budget.tokens_used)} of ${brief(budget.daily_limit)} tokens`), alarm);
}

/** @type {(overview: any) => HTMLElement} */
const limits = ({ budget, warn_at: warnAt }) =>
  h("ol.bars.limits", {}, ownLimits(budget).map((limit) => h("li", {}, h("div", {},
    h("span.label", {}, h("bdi", {}, limit.name), " ", h("span.muted", {}, limit.kind)),
    meter(limit, warnAt),
    h("span.number", {}, `${count(limit.tokens_used)} of ${count(limit.daily_limit)} (${percent(limit)})`)))));

/**
 * Of one project the store totals only the calls.
 * @type {(overview: any, project?: string) => HTMLElement}
 */
function cards(o, project) {
  const security = Object.entries(o.security).sort((a, b) => b[1] - a[1]);
  const link = (text, screen, terms) => h("a", { href: rowsOf(o, screen, terms) }, text);
  return h("div.cards", {},
    card("Calls", link(count(o.calls), "log", counts.calls),
      caption(link(counted(o.errors, "error"), "log", counts.errors), " · ", link(`${count(o.refused)} refused`, "log", counts.refused))),
    !project && card("Security events", link(count(security.reduce((sum, [, n]) => sum + n, 0)), "security"),
      caption(security.length ? link(`${words(security[0][0])}: ${count(security[0][1])}`, "security", named("event", security[0][0])) : "Nothing was flagged")),
    !project && card("Sessions", count(o.sessions), caption(`${count(o.connected)} connected now`)),
    budgetCard(o, project),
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
  // The first column may be a part of a step, and a week's labels stand where days begin.
  const first = hours === 24 * 7 ? buckets.findIndex(({ start }) => minute(start) === "00:00") : 1;
  const column = (bucket, i) =>
    h("div.column", { role: "img", "aria-label": `${full(bucket.start)}: ${breakdown(bucket)}` },
      stack(bucket, 4 * step),
      (i - first) % every === 0 && h((i - first) % (2 * every) ? "span.tick.minor" : "span.tick", {}, label(bucket.start)),
      h(`span.tip.${i < buckets.length / 2 ? "after" : "before"}`, {}, h("strong", {}, full(bucket.start)), breakdown(bucket)));
  return h("div.chart", {},
    h("div.grid", { "aria-hidden": true }, [4, 3, 2, 1, 0].map((line) => h("div", {}, h("span", {}, brief(line * step))))),
    h("div.columns", {}, buckets.map(column)));
}

const legend = () => ["answered", "refused", "errors"].map((part) => h("span.legend", {}, h(`i.${part}`), words(part)));

/** @type {(overview: any, groups: any[], label: (group: any) => Child) => HTMLElement} */
const ranking = (o, groups, label) =>
  h("ol.bars", {}, groups.map((group) => {
    const terms = [named("server", group.server_name), named("tool", group.tool_name), named("project", group.project)];
    return h("li", { "data-key": terms.join() },
      h("a", { href: rowsOf(o, "log", ...terms, counts.calls), title: breakdown(group) },
        h("span.label", {}, label(group)),
        h("span.bar", {}, stack(group, groups[0].calls)),
        h("span.number", {}, count(group.calls))));
  }));

const toolLabel = (tool) => [h("bdi.mono", {}, tool.tool_name), " ", h("bdi.muted", {}, tool.server_name)];
const projectLabel = ({ project }) => h("bdi", { title: project }, projectName(project));

/** @type {(server: any, limit?: any) => Child} */
function verdict({ health, slow, avg_ns: average }, limit) {
  if (health && !["ready", "idle"].includes(health.state)) return h("span", { title: health.error }, badge(health.state));
  if (isSpent(limit)) return badge("over limit");
  return average || health ? badge(slow ? "SLOW" : "ok") : "–";
}

/** @type {(overview: any) => import("./parts.js").Column[]} */
const serverColumns = ({ servers, budget }) => [
  { title: "Server", kind: "name.lead", cell: (s) => h("bdi", {}, s.name) },
  { title: "Status", kind: "status", cell: (s) => verdict(s, budget.servers?.[s.name]) },
  { title: "Calls", kind: "number", cell: (s) => count(s.calls) },
  { title: "Average", kind: "number", cell: (s) => duration(s.avg_ns) },
  ...(servers.some((s) => s.health) ? [{ title: "p95 now", kind: "number.wide-only", cell: (s) => duration(s.health?.p95) }] : []),
  { title: "Slowest", kind: "number", cell: (s) => duration(s.max_ns) },
];

const quiet = () => empty("No calls in this period", "Choose a longer one, or make a call.");

/** @type {import("./lists.js").Screen} */
export const overview = {
  title: "Overview",
  choice: { name: "hours", label: "Period", options: { 1: "1 hour", 24: "24 hours", 168: "7 days", 720: "30 days" }, usual: "24" },
  async render(get, { hours = "24", project }) {
    const [o, recent, flagged] = await Promise.all([
      get("overview", { hours }), get("events", { only: "calls", limit: 8 }), get("events", { only: "security", limit: 5 }),
    ]);
    if (!recent.length && !flagged.length && !o.servers.length) return [cards(o, project), h("section.panel", {}, calls(recent))];
    const open = (s) => location.assign(rowsOf(o, "log", named("server", s.name), counts.calls));
    return [
      cards(o, project),
      panel("Activity", legend(), o.calls ? activity(o.activity, Number(hours)) : quiet()),
      h("div.pair", {},
        panel("Tool use", o.tool_count > o.tools.length && `Top ${o.tools.length} of ${count(o.tool_count)}`,
          o.tools.length ? ranking(o, o.tools, toolLabel) : quiet()),
        panel("Server latency", o.slow_after_ns > 0 && `Slow above ${duration(o.slow_after_ns)}`,
          o.servers.length ? h("div.scrolls", {}, table(serverColumns(o), o.servers, (s) => `server ${s.name}`, open)) : quiet())),
      h("div.pair", {},
        o.projects.length > 0 && panel("Projects", null, h("div.scrolls", {}, ranking(o, o.projects, projectLabel))),
        ownLimits(o.budget).length > 0 && panel("Limits today", "Tokens", limits(o))),
      panel("Recent calls", h("a", { href: address("log") }, "Open the log"), calls(recent)),
      panel("Latest security events", h("a", { href: address("security") }, "See all"), alerts(flagged)),
    ];
  },
};
