// Addresses of pages and of the API. Whatever is put into one is escaped.

/** Is a template tag that escapes its values: path`/jobs/${jid}`. */
export function path(parts, ...values) {
  return String.raw(parts, ...values.map(encodeURIComponent));
}

/** Adds the parameters that have a value to an address. */
export function withQuery(address, parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value);
  return given.length > 0 ? `${address}?${new URLSearchParams(given)}` : address;
}

/** The addresses of the pages that many others link to. */
export const to = {
  node: (id) => path`#/nodes/${id}`,
  job: (jid) => path`#/jobs/${jid}`,
  rollout: (id) => path`#/rollouts/${id}`,
  approval: (id) => path`#/approvals/${id}`,
  project: (name) => path`#/git/${name}`,
  runbook: (name) => path`#/runbooks/${name}`,
  resource: (kind, name) => path`#/resources/${kind}/${name}`,
  newResource: (kind) => path`#/new/${kind}`,
  run: (form) => withQuery("#/run", form),
};

/** Reads the browser's address: "#/jobs?state=failed" has the pathname /jobs and the query {state: "failed"}. */
export function here() {
  const [pathname, ...search] = (location.hash.slice(1) || "/").split("?");
  return { pathname, query: Object.fromEntries(new URLSearchParams(search.join("?"))) };
}

/** Gives the address of this page with some parameters changed. */
export function amended(changes) {
  const { pathname, query } = here();
  return withQuery(`#${pathname}`, { ...query, ...changes });
}

export function go(address) {
  location.hash = address;
}

/** Draws this page afresh. */
export function reload() {
  dispatchEvent(new HashChangeEvent("hashchange"));
}
