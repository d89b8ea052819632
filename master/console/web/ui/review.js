// Shows what publishing a commit would do.

import { el } from "../lib/dom.js";
import { count, short } from "../lib/format.js";
import { findings } from "./jobs.js";
import { badge, body, card, code, fold, muted, nodeChips, notice, riskMark } from "./parts.js";
import { diff, inParts } from "./values.js";

const RISKIEST_FIRST = ["red", "yellow", "none"];
const OPEN_AT_FIRST = 5;
const AT_ONCE = 100;

/** Reports whether a project has a commit that is not published. */
export function isAhead({ synced, published }) {
  return Boolean(synced) && synced.id !== published?.id;
}

export function standing(project) {
  if (project.problem) return badge("failed", "sync failed");
  if (!project.synced) return badge("not-synced");
  return isAhead(project) ? badge("pending", "to review") : badge("published");
}

export function commitLine({ id, subject }) {
  return [el("code.muted", short(id)), " ", subject];
}

export function review({ states, files, skipped, clashes, nodes }) {
  const ordered = (states ?? []).toSorted((a, b) => RISKIEST_FIRST.indexOf(a.risk) - RISKIEST_FIRST.indexOf(b.risk));
  const changes = [...ordered, ...(files ?? [])];
  const rows = inParts(changes, AT_ONCE, "file", (item) => change(item, changes.indexOf(item) < OPEN_AT_FIRST));
  return [
    skipped?.map(({ name, reason }) => notice("warn", el("strong", `${name} stays as it is. `), reason)),
    clashes?.map((clash) =>
      notice("warn", el("strong", clash.name), ` is also in ${clash.with}. Nodes get that of ${clash.served}.`),
    ),
    el(
      "div.columns",
      card(
        "Changes",
        changes.length > 0 ? rows : body(muted("No state or file changes.")),
        muted(count(changes.length, "file")),
      ),
      impact(nodes),
    ),
  ];
}

// An item is a state, or another file.
function change(item, open) {
  const summary = [
    el("strong", item.name ?? item.file),
    badge(item.change),
    riskMark(item.risk),
    item.name && el("code.muted.aside.wide", item.file),
  ];
  const content = () => [
    findings(item.findings),
    item.problem && notice("warn", item.problem),
    item.uses && muted(`Uses what has changed in ${item.uses.join(", ")}.`),
    item.diff && diff(item.diff),
  ];
  return fold(`file ${item.file}`, summary, content, open);
}

function impact({ compared, affected, groups, unknown, unread }) {
  const summary = body(
    el(
      "p",
      el("strong.figure", count(affected?.length ?? 0, "node")),
      muted(` of ${compared} would get another highstate`),
    ),
    affected?.length > 0 && nodeChips(affected, 30),
    unknown?.length > 0 && [muted("Not compared, for lack of grains or pillar:"), nodeChips(unknown)],
    unread && muted(`Only a real node can render ${unread.join(", ")}.`),
  );
  return card("Affected nodes", [summary, groups?.map(nodeGroup)]);
}

function nodeGroup({ nodes, states, problems = [] }) {
  const state = (s) =>
    el("div.stack.close", el("div.row", el("strong", s.id), code(s.function), badge(s.change)), s.diff && diff(s.diff));
  const summary = [
    el("span.clip", `${count(states?.length ?? 0, "state")} on ${count(nodes.length, "node")}`),
    problems.length > 0 && badge("error"),
  ];
  const content = () => [
    nodeChips(nodes),
    problems.map((text) => notice("bad", text)),
    inParts(states ?? [], AT_ONCE, "state", state),
  ];
  return fold(`nodes ${nodes[0]}`, summary, content);
}
