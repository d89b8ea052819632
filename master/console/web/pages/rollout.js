// One rollout: how far it has come, by wave and by node.

import { path, to } from "../lib/address.js";
import { can, get, post } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { eagerly, live } from "../lib/live.js";
import { commandOf } from "../lib/words.js";
import { ask, button } from "../ui/actions.js";
import { bars, ring, tally, total } from "../ui/charts.js";
import { target } from "../ui/jobs.js";
import { pageOf } from "../ui/paging.js";
import { ago, badge, body, card, code, facts, heading, link, muted, notice, pager, table } from "../ui/parts.js";

const ORDER = ["failed", "unreachable", "running", "waiting", "skipped", "succeeded"];

const COLUMNS = [
  ["Node", (node) => link(to.node(node.id), node.id)],
  ["State", (node) => badge(node.state)],
  ["Wave", (node) => node.wave, "wide"],
  ["Site", (node) => node.site, "wide"],
  ["Note", (node) => muted([node.stage, node.reason].filter(Boolean).join(": ")), "wide"],
  ["", (node) => node.jid && link(to.job(node.jid), "Result"), "end"],
];

export default function rollout({ id, signal }) {
  const pace = (r, round) => (r.ended ? Infinity : eagerly(round));
  return live(signal, { load: () => get(path`/rollouts/${id}`), draw, pace });
}

function draw(rollout) {
  const { counts, nodes = [] } = rollout;
  const asking = rollout.state === "awaiting-approval";
  const share = `${Math.floor((100 * (counts.succeeded ?? 0)) / (total(counts) || 1))}%`;
  const worstFirst = nodes.toSorted((a, b) => ORDER.indexOf(a.state) - ORDER.indexOf(b.state));
  const page = pageOf(worstFirst, (node) => node.id);
  return [
    heading(rollout.patch ? "Upgrade packages" : rollout.function, {
      back: ["#/rollouts", "Rollouts"],
      marks: badge(rollout.state),
      actions: can("run") && !rollout.ended && actions(rollout),
    }),
    rollout.reason &&
      notice("warn", asking ? link(to.approval(rollout.id), "It needs a second person") : rollout.reason),
    card(null, body(summary(rollout))),
    el(
      "div.columns.charts",
      card("Progress", body(ring(counts, share, "succeeded"))),
      card("Waves", body(waves(nodes))),
    ),
    card("Nodes", table(page.items, COLUMNS)),
    pager(page.next),
  ];
}

function summary(rollout) {
  const { plan } = rollout;
  return facts([
    ["Command", rollout.function && code(commandOf(rollout))],
    ["Target", target(rollout)],
    ["Wave size", plan.size],
    ["Canary", plan.canary],
    ["Failures allowed", plan.max_failures],
    ["Health check", rollout.health && code(commandOf(rollout.health))],
    ["Reboot", rollout.patch?.reboot],
    ["By", rollout.user],
    ["Started", ago(rollout.created)],
    ["Ended", rollout.ended && ago(rollout.ended)],
  ]);
}

function waves(nodes) {
  const groups = [...Map.groupBy(nodes, (node) => node.wave ?? Infinity)].sort(([a], [b]) => a - b);
  const label = (wave) => (wave < Infinity ? `Wave ${wave}` : "Not started");
  return bars(groups.map(([wave, members]) => [label(wave), tally(members, (node) => node.state)]));
}

function actions({ id, state }) {
  const steer = (action) => () => post(path`/rollouts/${id}/${action}`);
  const abort = () =>
    ask("Abort this rollout?", el("p", "No more nodes are started. Those that have started run on."), {
      label: "Abort",
      kind: "danger",
      action: steer("abort"),
    });
  return [
    state === "paused" ? button("Resume", steer("resume"), { kind: "primary" }) : button("Pause", steer("pause")),
    button("Abort", abort, { kind: "danger" }),
  ];
}
