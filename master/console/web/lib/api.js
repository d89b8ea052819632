// Calls the master that served the page. A failure is an Error with the master's message and code.

import { withQuery } from "./address.js";

const PREFIX = "/api/v1";

/** Is who is logged in. It fires "ended" when the master no longer knows them. */
export const session = Object.assign(new EventTarget(), { user: "", rights: [], csrf: "" });

/** Reports whether the user has a right. This only hides what would be refused: the masters decide. */
export function can(right) {
  return session.rights.includes(right);
}

export async function get(path, query) {
  return parse(await getText(path, query));
}

/** Is get for a list, which the masters may give as null when it is empty. */
export async function list(path, query) {
  return (await get(path, query)) ?? [];
}

export async function getText(path, query) {
  return (await send("GET", withQuery(path, query))).text();
}

export async function post(path, body = {}) {
  return parse(await (await send("POST", path, { body: JSON.stringify(body) })).text());
}

export async function remove(path) {
  await send("DELETE", path);
}

/** Yields the values of an answer that has one on each line, as they come. */
export async function* lines(path, query, signal) {
  const response = await send("GET", withQuery(path, query), { signal });
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const parts = (unfinished + chunk.value).split("\n");
    unfinished = parts.pop();
    yield* parts.map(parse);
  }
}

async function send(method, path, options) {
  const headers = { "Content-Type": "application/json", "Brine-CSRF": session.csrf };
  const response = await fetch(PREFIX + path, { method, headers, ...options }).catch(() => {
    const advice = method === "GET" ? "check your connection" : "look whether this took effect before you repeat it";
    throw new Error(`The master does not answer: ${advice}.`);
  });
  if (response.ok) return response;
  const { message, code } = await response.json().catch(() => ({}));
  if (code === "unauthorized" && session.user) session.dispatchEvent(new Event("ended"));
  throw Object.assign(new Error(message ?? `The master answered with status ${response.status}.`), { code });
}

// An integer beyond 2^53, such as a serial number, keeps its digits.
function parse(text) {
  const exact = (_, value, { source = "" } = {}) =>
    typeof value === "number" && !Number.isSafeInteger(value) && /^-?\d+$/.test(source) ? BigInt(source) : value;
  return JSON.parse(text, /\d{16}[,\]}]/.test(text) ? exact : undefined);
}
