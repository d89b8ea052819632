// Searches and pages a list that the masters give whole.

import { here } from "../lib/address.js";

const PAGE = 50;

/** Gives the page that the address asks for, of the items whose text holds its parameter "q". */
export function pageOf(all, textOf) {
  const { q = "", after } = here().query;
  const found = all.filter((item) => textOf(item).toLowerCase().includes(q.trim().toLowerCase()));
  const start = Number(after) || 0;
  return { items: found.slice(start, start + PAGE), next: start + PAGE < found.length && start + PAGE };
}
