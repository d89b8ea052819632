// Puts numbers, times and names as people read them.

const SPANS = [
  [86400, "d"],
  [3600, "h"],
  [60, "min"],
];

export function number(n) {
  return n.toLocaleString("en");
}

/** Gives "1 node" or "1,200 nodes". */
export function count(n, noun) {
  return `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
}

export function sum(numbers) {
  return numbers.reduce((total, n) => total + n, 0);
}

export function bytes(n) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(Math.max(n, 1)) / 10));
  return `${Number((n / 1024 ** power).toFixed(1))} ${units[power]}`;
}

export function milliseconds(n) {
  return n >= 1000 ? `${(n / 1000).toFixed(1)} s` : `${n.toFixed(n < 10 ? 1 : 0)} ms`;
}

/** Gives "5 min ago" or "in 2 h". */
export function relative(time) {
  const seconds = (Date.now() - Date.parse(time)) / 1000;
  const [length, unit] = SPANS.find(([least]) => Math.abs(seconds) >= least) ?? [];
  if (!unit) return seconds > -5 ? "just now" : "in under a minute";
  const span = `${Math.round(Math.abs(seconds) / length)} ${unit}`;
  return seconds > 0 ? `${span} ago` : `in ${span}`;
}

export function absolute(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });
}

/** Gives "Target type" for target_type. */
export function title(name) {
  const words = name
    .replaceAll(/[-_]/g, " ")
    .replaceAll(/\b(url|ssh|os|ca|ttl|id|sha256|tls|dn|ldap|oidc)(?=s?\b)/g, upper);
  return upper(words.slice(0, 1)) + words.slice(1);
}

function upper(text) {
  return text.toUpperCase();
}

/** Gives the start of a hash. */
export function short(hash = "") {
  return hash.slice(0, 8);
}
