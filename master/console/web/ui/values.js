// Shows what nodes and repositories say: data, long text and diffs.

import { el, h } from "../lib/dom.js";
import { count } from "../lib/format.js";

// So much is drawn at once. The rest waits behind a button.
const LINES_AT_ONCE = 400;
const ITEMS_AT_ONCE = 200;

/** Shows any JSON value as nested lists. Text under the key "diff" is shown as one. */
export function data(value, key) {
  if (typeof value === "string") {
    if (key === "diff" && value.includes("\n")) return diff(value);
    return value.includes("\n") ? text(value) : el("span.scalar", value === "" ? '""' : value);
  }
  if (value === null || value === undefined) return el("span.scalar.literal", "None");
  if (typeof value === "boolean") return el("span.scalar.literal", value ? "True" : "False");
  if (typeof value !== "object") return el("span.scalar.literal", String(value));
  if (Object.keys(value).length === 0) return el("span.scalar.literal", Array.isArray(value) ? "[]" : "{}");
  if (Array.isArray(value)) {
    return el(
      "ul.list",
      inParts(value, ITEMS_AT_ONCE, "item", (item) => el("li", data(item))),
    );
  }
  const member = ([name, inner]) => el("div", el("dt", name, ": "), el("dd", data(inner, name)));
  return el("dl.map", inParts(Object.entries(value), ITEMS_AT_ONCE, "item", member));
}

export function text(content) {
  return el(
    "pre",
    inParts(content.split(/(?<=\n)/), LINES_AT_ONCE, "line", (line) => line),
  );
}

/** Shows a unified diff. */
export function diff(content) {
  const lines = content.replace(/\n$/, "").split("\n");
  const firstHunk = lines.findIndex((line) => line.startsWith("@@"));
  const kinds = { "+": "added", "-": "dropped", "@": "hunk" };
  const draw = (line) => el(`span.${kinds[line[0]] ?? "kept"}`, line, "\n");
  const headed = firstHunk === 2 && lines[0].startsWith("---");
  return el("pre.diff", inParts(lines.slice(headed ? 2 : 0), LINES_AT_ONCE, "line", draw));
}

/** Shows what a state changed. A pair of old and new is shown as a diff, too. */
export function changes(value) {
  if (isPair(value)) return diff(pairLines(value));
  if (!isMap(value)) return data(value);
  const members = Object.entries(value);
  if (members.length === 1 && typeof value.diff === "string") return diff(value.diff);
  const member = ([name, inner]) =>
    el("div", el("dt", name, ": "), el("dd", isPair(inner) ? changes(inner) : data(inner, name)));
  return el("dl.map", inParts(members, ITEMS_AT_ONCE, "item", member));
}

export function isMap(value) {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function isPair(value) {
  const plain = (side) => side in value && (typeof value[side] !== "object" || value[side] === null);
  return isMap(value) && Object.keys(value).length === 2 && plain("old") && plain("new");
}

function pairLines(pair) {
  const side = (sign, value) => (value === "" || value === null ? [] : String(value).replaceAll(/^/gm, `${sign} `));
  return [side("-", pair.old), side("+", pair.new)].flat().join("\n");
}

/** Draws the first `size` items, and a button that draws the next. */
export function inParts(items, size, noun, draw) {
  const rest = items.slice(size);
  const click = (event) => event.currentTarget.replaceWith(...inParts(rest, size, noun, draw));
  const drawn = items.slice(0, size).map(draw);
  if (rest.length === 0) return drawn;
  return [...drawn, h("button.small.more", { type: "button", click }, `${count(rest.length, `more ${noun}`)}…`)];
}
