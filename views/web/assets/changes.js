// What calls did to files: the list, and one change with its diffs.

import { address, openRow } from "./address.js";
import { fact, origin, section, sheet, withPlaceholders } from "./detail.js";
import { h } from "./dom.js";
import { count, fullTime } from "./format.js";
import { columns, page } from "./lists.js";
import { badge, empty, table } from "./parts.js";

const shownFiles = 500;
const shownLines = 5000; // of each

/** @type {(change: any, path: string) => string} */
const inProject = ({ project }, path) =>
  project && path.startsWith(project) && /[/\\]/.test(path[project.length] ?? "") ? path.slice(project.length + 1) : path;

/** @type {(change: any) => import("./dom.js").Child} */
const lines = ({ lines_added: added, lines_removed: removed }) =>
  added + removed > 0 && [h("ins", {}, `+${count(added)}`), " ", h("del", {}, `−${count(removed)}`)];

const changeColumns = [
  columns.time,
  { title: "Status", kind: "status", cell: (c) => badge(c.status) },
  { title: "Files", kind: "rest.mono.lead", cell: (c) => c.paths?.slice(0, 8).map((path) => inProject(c, path)).join(", ") || c.arguments },
  columns.tool, columns.server, columns.project,
  { title: "Lines", kind: "number.mono", cell: lines },
];

/** @type {(all: any[]) => Node} */
const list = (all) =>
  all.length ? table(changeColumns, all, (c) => c.id, openRow) : empty("No changes yet", "What tools write, move and remove appears here.");

/** @type {(text: string) => HTMLElement} */
function diff(text) {
  const written = text.replace(/\n$/, "").split("\n");
  // Only mixed line ends need showing. A last line may have none.
  const allCRLF = written.every((line, i) => !/^[-+ ]/.test(line) || line.endsWith("\r") || written[i + 1]?.startsWith("\\"));
  const all = allCRLF ? written.map((line) => line.replace(/\r$/, "")) : written;
  const tags = { "+": "ins", "-": "del", "@": "span.muted", "\\": "span.muted" };
  return h("pre.diff", {}, all.slice(0, shownLines).map((line) => h(tags[line[0]] ?? "span", {}, withPlaceholders(line))),
    all.length > shownLines && h("span.muted", {}, `${count(all.length - shownLines)} more lines`));
}

/** @type {import("./lists.js").Screen} */
export const changes = {
  title: "Changes",
  searchable: true,
  render: (get, query) => page("changes", list, (part) => get("changes", part), query),
  async detail(get, id) {
    const c = await get("change", { id });
    const command = (verb) => h("code", {}, `spine ${verb} ${c.id}`);
    return sheet(c.undoes ? `Undo of ${c.undoes.join(", ")}` : h("span.mono", {}, c.tool_name), [c.status],
      c.not_undoable && h("p", {}, c.not_undoable),
      h("dl", {},
        fact("Time", fullTime(c.time)),
        fact("Server", c.server_name),
        fact("Lines", lines(c)),
        origin(c),
        fact("Change", c.id),
        fact("Undone by", c.undone_by && h("a", { href: address("changes", { open: c.undone_by }) }, `change ${c.undone_by}`)),
        fact("To undo it", c.status.endsWith("undoable") && c.status !== "not undoable" && command("undo"))),
      c.arguments && section("Request", h("pre", {}, c.arguments)),
      c.files.slice(0, shownFiles).map((file) =>
        section([h("span.mono", {}, inProject(c, file.path)), " ", h("span.muted", {}, file.summary)], file.diff && diff(file.diff))),
      c.files.length > shownFiles && h("p", {}, `${count(c.files.length - shownFiles)} more files. `, command("changes"), " shows all."));
  },
};
