// Shows a job's results: groups of nodes that ended alike, and the states that a run went through.

import { to } from "../lib/address.js";
import { el } from "../lib/dom.js";
import { count, milliseconds, number } from "../lib/format.js";
import { tally } from "./charts.js";
import { ago, badge, code, fold, link, muted, nodeChips, toneOf } from "./parts.js";
import { changes, data, inParts, isMap } from "./values.js";

const WORST_FIRST = ["bad", "warn", "busy", "plain", "good"];
const GROUPS_AT_ONCE = 100;
const STATES_AT_ONCE = 200;
const GROUPS_OPEN = 3;

const WITHOUT_RESULT = {
  queued: "Waiting for its turn.",
  sent: "Handed over, and not yet begun.",
  running: "Still running.",
  unreachable: "It was away, and was not sent the job.",
  expired: "The job expired before it could be sent.",
  cancelled: "The job was cancelled before it was sent.",
  unknown: "No result came. The job may have run.",
};

export function resultGroups(groups) {
  const rank = (group) => WORST_FIRST.indexOf(toneOf(group.sample.state));
  const ordered = groups.toSorted((a, b) => rank(a) - rank(b) || b.nodes.length - a.nodes.length);
  return inParts(ordered, GROUPS_AT_ONCE, "group", (group) => resultGroup(group, ordered.indexOf(group) < GROUPS_OPEN));
}

function resultGroup({ likeness, nodes, sample }, open) {
  const states = statesOf(unwrapped(sample.return));
  const summary = [
    badge(sample.state),
    el("strong", nodes.length === 1 ? link(to.node(nodes[0]), nodes[0]) : count(nodes.length, "node")),
    el("span.muted.clip", states ? outcomes(states) : glimpse(sample)),
  ];
  return fold(likeness, summary, () => [nodes.length > 1 && nodeChips(nodes), result(sample, states)], open);
}

function glimpse({ return: value, retcode }) {
  if (retcode) return `exit code ${retcode}`;
  if (typeof value === "string") return value.slice(0, 200);
  return value !== undefined && typeof value !== "object" && data(value).textContent;
}

function result(target, states) {
  if (states) return stateRun(states, target.id);
  if (target.return !== undefined) return el("div.output", data(target.return));
  const away = target.away && [" Last seen ", ago(target.last_seen), "."];
  return el("p.muted", target.reason ?? WITHOUT_RESULT[target.state] ?? "Its result is not shown.", away);
}

// An orchestration gives its states as those of one node, the master, under "data".
function unwrapped(value) {
  return value?.outputter === "highstate" && isMap(value.data) ? Object.values(value.data)[0] : value;
}

// A state run is a map from "module_|-id_|-name_|-function" to what that state did.
function statesOf(value) {
  const entries = isMap(value) ? Object.entries(value) : [];
  const isState = ([key, state]) => key.includes("_|-") && isMap(state) && "result" in state;
  if (entries.length === 0 || !entries.every(isState)) return null;
  const states = entries.map(([key, state]) => {
    const parts = key.split("_|-");
    return { ...state, key, id: parts[1], fun: `${parts[0]}.${parts.at(-1)}`, outcome: outcomeOf(state) };
  });
  return states.sort((a, b) => Number(a.__run_num__) - Number(b.__run_num__));
}

function outcomeOf(state) {
  if (state.result === false) return "failed";
  if (state.result === null) return "would change";
  return hasChanges(state) ? "changed" : "unchanged";
}

function hasChanges(state) {
  return Object.keys(state.changes ?? {}).length > 0;
}

function outcomes(states) {
  const counts = tally(states, (state) => state.outcome);
  const present = ["failed", "changed", "would change", "unchanged"].filter((outcome) => counts[outcome]);
  return present.map((outcome) => `${number(counts[outcome])} ${outcome}`).join(", ");
}

function stateRun(states, node) {
  const having = (...wanted) => states.filter((state) => wanted.includes(state.outcome));
  const [notable, quiet] = [[...having("failed"), ...having("changed", "would change")], having("unchanged")];
  const list = (some) => inParts(some, STATES_AT_ONCE, "state", stateResult);
  const rest = muted(`${count(quiet.length, "state")} needed no change`);
  return [list(notable), quiet.length > 0 && fold(`unchanged ${node}`, rest, () => list(quiet))];
}

/** Shows one state: {id, fun, outcome, comment, changes}, and Salt's __sls__ and duration if it has them. */
export function stateResult(state) {
  const tone = state.outcome === "would change" ? "pending" : state.outcome;
  const took = typeof state.duration === "number" && milliseconds(state.duration);
  return el(
    `article.state.${toneOf(tone)}`,
    el(
      "header.row",
      el("strong", state.id),
      code(state.fun),
      badge(tone, state.outcome),
      el("span.muted.aside.wide", [state.__sls__, took].filter(Boolean).join(" · ")),
    ),
    state.comment && el("p.comment", [state.comment].flat().join("\n")),
    hasChanges(state) && changes(state.changes),
  );
}
