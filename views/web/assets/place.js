// Keeps the reader's place in a list: through live updates, a reload, Back and Forward.

const view = document.getElementById("view");
const dialog = document.getElementById("detail");
const rows = () => [...view.querySelectorAll("tbody tr")];
const find = (key, within = view) => key && within.querySelector(`tr[data-key="${CSS.escape(key)}"]`);

/**
 * @type {{focus?: string, index?: number, anchor?: string, top?: number, scroll?: number, newest?: number}}
 * The key and position of the chosen row; the key of a row in sight, and its
 * height in the window; and the highest id that the list last had.
 */
let place = {};
let entry = ""; // of the history
let restored = false;

history.scrollRestoration = "manual";

// Chromium drops the entry's state if a reload overtakes a step back.
if (!history.state && performance.getEntriesByType("navigation")[0]?.type === "reload") {
  history.replaceState({ entry: sessionStorage.getItem("entry") }, "");
}

/** Saves the place while the view still has its rows, to be restored when it has them again. */
export function leave() {
  if (!restored) return;
  restored = false;
  const inSight = rows().filter((row) => row.getBoundingClientRect().top > 0 && row.getBoundingClientRect().bottom < innerHeight);
  const anchor = inSight.find((row) => row.dataset.key === place.focus) ?? (scrollY > 0 ? inSight[0] : null);
  Object.assign(place, { anchor: anchor?.dataset.key, top: anchor?.getBoundingClientRect().top, scroll: scrollY });
  sessionStorage.setItem(entry, JSON.stringify(place));
}

/** Takes up the place of the history's present entry. It comes before the view changes. */
export function enter() {
  if (!history.state?.entry) history.replaceState({ entry: `place ${Math.random()}` }, "");
  if (history.state.entry === entry) return;
  leave();
  entry = history.state.entry;
  sessionStorage.setItem("entry", entry);
  place = JSON.parse(sessionStorage.getItem(entry) ?? "{}");
}

/** Starts anew within the same entry, as for another search. */
export function forget() {
  place = {};
  restored = false;
}

/**
 * If new rows would push the chosen one out of content, returns the id before which the list still has it.
 * @type {(content: Element[]) => number | undefined}
 */
export function keepBefore(content) {
  const key = place.focus ?? (restored ? undefined : place.anchor);
  if (key && place.newest && !content.some((part) => find(key, part))) return place.newest + 1;
}

/**
 * Follows each change of the view.
 * @param {string} [open] the id of the open row
 */
export function restore(open) {
  const all = rows();
  place.newest = Number(all[0]?.dataset.id) || undefined;
  if (!restored) {
    const anchor = find(place.anchor);
    scrollTo(0, anchor ? scrollY + anchor.getBoundingClientRect().top - place.top : (place.scroll ?? 0));
    const opened = !place.focus && open && all.find((row) => row.dataset.id === open);
    if (opened) opened.focus();
    restored = true;
  }
  const chosen = find(place.focus) || (place.focus && all[Math.min(place.index, all.length - 1)]);
  if (chosen && !dialog.open && !document.activeElement.closest("#view, input, select")) chosen.focus({ preventScroll: true });
}

/** @type {(event: Event) => void} */
function choose({ target }) {
  if (dialog.open || !restored) return;
  const row = target.closest?.("tbody tr");
  Object.assign(place, { focus: row?.dataset.key, index: rows().indexOf(row) });
}

addEventListener("focusin", choose);
addEventListener("pointerdown", choose);
addEventListener("pagehide", leave);
