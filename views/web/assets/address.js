// The address holds all that is shown: the screen, the project, the search and page, and the open row.

/**
 * It keeps the project that every screen is narrowed to.
 * @type {(screen: string, query?: Record<string, string | number | undefined>) => string}
 */
export function address(screen, query = {}) {
  const text = String(new URLSearchParams(Object.entries({ project: route().query.project, ...query }).filter(([, value]) => value)));
  return text ? `#${screen}?${text}` : `#${screen}`;
}

/** @type {() => {name: string, query: Record<string, string>}} */
export function route() {
  const [, name, query] = location.hash.match(/^#?([^?]*)(.*)/s);
  return { name: name || "overview", query: Object.fromEntries(new URLSearchParams(query)) };
}

/** @type {(changes: Record<string, string | number | undefined>) => string} */
export const addressWith = (changes) => address(route().name, { ...route().query, ...changes });

/**
 * Adds an entry to the history, and has it drawn before it returns.
 * @type {(to: string, state?: object) => void}
 */
export function go(to, state = null) {
  history.pushState(state, "", to);
  dispatchEvent(new PopStateEvent("popstate"));
}

/**
 * Opens a row over the list. The two entries of the history share their place.
 * @type {(row: {id: number | string}) => void}
 */
export const openRow = ({ id }) => go(addressWith({ open: id }), { ...history.state, overList: true });

/**
 * Going back takes a while, so the row first leaves this entry's address: a reload meanwhile must not open it again.
 * @type {() => void}
 */
export function closeRow() {
  const { overList, ...state } = history.state;
  history.replaceState(state, "", addressWith({ open: "" }));
  dispatchEvent(new PopStateEvent("popstate"));
  if (overList) history.back();
}

/**
 * A term of the filter language for a whole name. Only * can stand for a quote.
 * @type {(key: string, name?: string) => string}
 */
export const named = (key, name = "") =>
  name && (/\s/.test(name) ? `${key}:="${name.replaceAll('"', "*")}"` : `${key}:=${name.replaceAll('"', "*")}`);

/** The terms for the calls that each figure counts. */
export const counts = { calls: "-status:forwarded", errors: "status:error status:failed", refused: "status:refused" };

/** @type {(screen: string, ...terms: string[]) => string} */
export const search = (screen, ...terms) => address(screen, { q: terms.filter(Boolean).join(" ") });
