// The small pieces that pages are made of.

import { amended, here, to } from "../lib/address.js";
import { el, h } from "../lib/dom.js";
import { absolute, number, relative } from "../lib/format.js";
import { icon } from "./icons.js";

// The colour of each state that the masters name. Any other is plain.
const TONES = {
  good: ["succeeded", "up", "accepted", "approved", "on", "new", "published", "in-line", "ok"],
  bad: ["failed", "away", "down", "rejected", "denied", "aborted", "red", "removed", "error", "refused", "broken"],
  warn: ["unreachable", "unknown", "expired", "pending", "awaiting-approval", "paused", "yellow", "drifted", "warning"],
  busy: ["running", "sent", "changed"],
};

export function toneOf(state) {
  return Object.keys(TONES).find((tone) => TONES[tone].includes(state)) ?? "plain";
}

export function badge(state, label = state.replaceAll("-", " ")) {
  return el(`span.badge.${toneOf(state)}`, label);
}

/** Marks a yellow or red risk, and gives nothing for none. */
export function riskMark(risk) {
  return (risk === "red" || risk === "yellow") && el(`span.badge.risk.${toneOf(risk)}`, icon("alert"), `${risk} risk`);
}

export function link(href, ...children) {
  return h("a", { href }, children);
}

export function code(...children) {
  return el("code", children);
}

export function muted(...children) {
  return el("span.muted", children);
}

/** Shows a master's advice, with what it has between backticks as code. */
export function prose(text) {
  return text.split("`").map((part, i) => (i % 2 === 1 ? code(part) : part));
}

/** Shows a moment as "5 min ago". The shell keeps that true. */
export function ago(time) {
  return time ? h("time", { datetime: time, title: absolute(time) }, relative(time)) : muted("never");
}

/** Heads a page. back is [address, label] of the list that it belongs to. */
export function heading(name, { about, back, marks, actions } = {}) {
  return el(
    "header.heading",
    el(
      "div",
      back && h("a.back", { href: back[0] }, back[1]),
      el("div.row", h("h1", { tabindex: -1 }, name), marks),
      about && el("p.muted", about),
    ),
    el("div.row", actions),
  );
}

/** Is a titled box. Tables and folds reach its edges, and anything else belongs in a body. */
export function card(name, content, actions) {
  return el("section.card", name && el("header", el("h2", name), el("div.row", actions)), content);
}

export function body(...children) {
  return el("div.body.stack", children);
}

export function notice(tone, ...children) {
  return el(`div.notice.${tone}`, children);
}

/** Says why there is nothing to show, and what to do about it. */
export function empty(iconName, what, advice, action) {
  return el("div.empty", icon(iconName), el("h3", what), el("p.muted", advice), action);
}

/** Lists the [name, value] pairs that have a value. */
export function facts(pairs) {
  const given = pairs.filter(([, value]) => value);
  return el(
    "dl.facts",
    given.map(([name, value]) => el("div", el("dt", name), el("dd", value))),
  );
}

/**
 * Shows a row for each item, or else `otherwise`. A column is [name, item => content, classes], where the class
 * "wide" hides it on a phone and "end" aligns it to the right.
 */
export function table(items, columns, otherwise) {
  if (items.length === 0) return otherwise;
  const head = columns.map(([name, , classes = ""]) => h(`th.${classes}`, { scope: "col" }, name));
  const rowOf = (item) =>
    el(
      "tr",
      columns.map(([, cell, classes = ""]) => el(`td.${classes}`, cell(item))),
    );
  return el("div.scroll", el("table", el("thead", el("tr", head)), el("tbody", items.map(rowOf))));
}

/** Links to the first page of a list and to the next, whose cursor is the parameter "after". */
export function pager(next, label = "Next page") {
  const later = here().query.after;
  if (!next && !later) return null;
  return el(
    "footer.row.end",
    later && h("a.button", { href: amended({ after: "" }) }, "First page"),
    next && h("a.button", { href: amended({ after: next }) }, label),
  );
}

/** Links to nodes. Beyond the first few they wait behind a button. */
export function nodeChips(ids, few = 12) {
  const chip = (id) => h("a.chip", { href: to.node(id) }, id);
  const showRest = (event) => {
    event.preventDefault();
    event.currentTarget.replaceWith(...ids.slice(few).map(chip));
  };
  const more =
    ids.length > few && h("button.chip", { type: "button", click: showRest }, `+${number(ids.length - few)} more`);
  return el("div.chips", ids.slice(0, few).map(chip), more);
}

const folds = new Map();
addEventListener("hashchange", () => folds.clear());

/** Is a part that opens and closes, and stays so when a live page is drawn again. content is called when it first opens. */
export function fold(key, summary, content, open = false) {
  const details = h("details.fold", { open: folds.get(key) ?? open }, el("summary", summary));
  const show = () => details.open && details.children.length === 1 && details.append(el("div.stack", content()));
  details.addEventListener("toggle", show);
  details.firstChild.addEventListener("click", () => folds.set(key, !details.open));
  show();
  return details;
}
