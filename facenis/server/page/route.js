// The place is in the address, as #/people?search=ana, so that Reload and Back keep it.

export function link(view, query = {}) {
  const text = String(new URLSearchParams(Object.entries(query).filter(([, value]) => value)));
  return `#/${view}${text && `?${text}`}`;
}

export const personLink = (name) => link("person", { name });

export function currentRoute() {
  const [view, query] = location.hash.slice(2).split("?");
  return { view, query: Object.fromEntries(new URLSearchParams(query)) };
}

/** With `replace`, Back skips the place that is left. */
export function go(address, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", address);
  dispatchEvent(new Event("hashchange"));
}
