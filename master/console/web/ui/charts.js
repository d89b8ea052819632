// Charts of counts by state, such as {succeeded: 8, failed: 1}. Each also says its numbers in words.

import { el, h, svg } from "../lib/dom.js";
import { number, sum } from "../lib/format.js";
import { toneOf } from "./parts.js";

const ORDER = ["good", "bad", "warn", "busy", "plain"];

function slices(counts) {
  const rank = ([state]) => ORDER.indexOf(toneOf(state));
  return Object.entries(counts)
    .filter(([, n]) => n > 0)
    .sort((a, b) => rank(a) - rank(b));
}

function phrase([state, n]) {
  return `${number(n)} ${state.replaceAll("-", " ")}`;
}

export function inWords(counts) {
  return slices(counts).map(phrase).join(", ");
}

export function total(counts) {
  return sum(Object.values(counts));
}

/** Is one bar, shared among the states. */
export function meter(counts) {
  const parts = slices(counts).map(([state, n]) => h(`span.${toneOf(state)}`, { "--share": n }));
  return h("div.meter", { role: "img", "aria-label": inWords(counts), title: inWords(counts) }, parts);
}

export function legend(counts) {
  return el(
    "ul.legend",
    slices(counts).map((slice) => el(`li.${toneOf(slice[0])}`, phrase(slice))),
  );
}

/** Is a ring with a figure and its caption in the middle. */
export function ring(counts, figure, caption) {
  const circle = { cx: 60, cy: 60, r: 52, pathLength: total(counts) };
  let start = 0;
  const arcs = slices(counts).map(([state, n]) => {
    const dashes = { "stroke-dasharray": `${n} ${circle.pathLength}`, "stroke-dashoffset": -start };
    start += n;
    return svg(`circle.${toneOf(state)}`, { ...circle, ...dashes, transform: "rotate(-90 60 60)" });
  });
  const words = [svg("text.figure", { x: 60, y: 62 }, figure), svg("text", { x: 60, y: 78 }, caption)];
  return el("div.ring", svg("svg", { viewBox: "0 0 120 120", "aria-hidden": "true" }, arcs, words), legend(counts));
}

/** Is a bar for each [label, counts], all to one scale. */
export function bars(rows) {
  const most = Math.max(...rows.map(([, counts]) => total(counts)));
  const bar = ([label, counts]) => [
    el("span.label", label),
    h("div", { "--length": total(counts) / most }, meter(counts)),
    el("span.muted", inWords(counts)),
  ];
  return el("div.bars", rows.map(bar));
}

/** Counts items by their states. */
export function tally(items, stateOf) {
  const groups = [...Map.groupBy(items, stateOf)];
  return Object.fromEntries(groups.map(([state, members]) => [state, members.length]));
}
