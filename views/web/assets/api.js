// Requests to spine web, and the token that they carry.

// The token leaves the address bar at once. Unlike a cookie, this storage is
// not shared with whatever else listens on this host.
const given = new URLSearchParams(location.search).get("token");
if (given) {
  sessionStorage.setItem("token", given);
  history.replaceState(null, "", location.pathname + location.hash);
}

const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;

/** @typedef {(path: string, query?: object) => Promise<any>} Get */

/**
 * Its error has a status if spine web answered.
 * @type {(path: string, query?: object, signal?: AbortSignal) => Promise<any>}
 */
export async function get(path, query, signal) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("token") ?? ""}` };
  const response = await fetch(`api/${path}?${new URLSearchParams({ ...query, zone })}`, { headers, signal });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return response.json();
}
