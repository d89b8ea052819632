// One node: how it is reached, its jobs and its grains, and for a device its configurations.

import { path, to, withQuery } from "../lib/address.js";
import { can, get, list, post } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { milliseconds } from "../lib/format.js";
import { live } from "../lib/live.js";
import { jsonOf } from "../lib/words.js";
import { button, dialog, linkButton } from "../ui/actions.js";
import { input } from "../ui/inputs.js";
import { ago, badge, body, card, code, empty, facts, fold, heading, link, muted, pager, table } from "../ui/parts.js";
import { data, diff } from "../ui/values.js";

const JOB_COLUMNS = [
  ["Function", (job) => link(to.job(job.jid), code(job.function))],
  ["Result", (job) => badge(job.state)],
  ["By", (job) => job.user || job.origin, "wide"],
  ["Started", (job) => muted(ago(job.created)), "end"],
];

export default async function node({ id, query, signal }) {
  const load = () => get("/nodes/history", { id, after: query.after });
  const [about, history] = await Promise.all([get("/nodes/facts", { id }), live(signal, { load, draw: jobs })]);
  const run = (form) => to.run({ target: id, type: "list", ...form });
  return [
    heading(id, {
      back: about.device ? ["#/devices", "Devices"] : ["#/nodes", "Nodes"],
      marks: badge(about.up ? "up" : "away"),
      actions: [
        can("operate") && button("Trace", () => trace(id)),
        can("run") && linkButton("Run on this node", run(), { kind: "primary", iconName: "play" }),
      ],
    }),
    card(null, body(summary(about))),
    about.device && (await configurations(id)),
    el("div.columns.even", history, grains(about.grains)),
  ];
}

function summary(node) {
  return facts([
    ["Site", link(withQuery("#/nodes", { site: node.site }), node.site)],
    ["Relay", node.relay],
    ["System", node.os],
    ["Address", node.address],
    ["Last seen", node.up ? "now" : ago(node.last_seen)],
  ]);
}

function jobs(page) {
  const none = empty("terminal", "No jobs", "No job in this part of the history was for this node.");
  return [card("History", table(page.jobs, JOB_COLUMNS, none)), pager(page.next, "Older jobs")];
}

function grains(all) {
  if (!all) return card("Grains", empty("node", "No grains yet", "A node sends them when it first connects."));
  const shown = el("div");
  const show = (text) => {
    const entries = Object.entries(all).filter((entry) => jsonOf(entry).toLowerCase().includes(text.toLowerCase()));
    entries.sort(([a], [b]) => a.localeCompare(b));
    fill(shown, entries.length > 0 ? data(Object.fromEntries(entries)) : muted("No grain matches."));
  };
  show("");
  const label = "Filter the grains";
  const filter = input({ type: "search", placeholder: label, "aria-label": label, input: () => show(filter.value) });
  return card("Grains", body(filter, shown));
}

async function configurations(id) {
  const versions = await list("/devices/history", { id });
  const none = empty("audit", "No configuration yet", "The first is saved when a relay reaches the device.");
  return card("Configurations", versions.length > 0 ? versions.toReversed().map((v) => version(id, v)) : none);
}

function version(id, { version: to, time, cause, jid, user }) {
  const difference = () => {
    const place = el("div", muted("Loading…"));
    get("/devices/diff", { id, to }).then(
      (answer) => fill(place, answer.diff ? diff(answer.diff) : muted("No difference.")),
      (error) => fill(place, muted(error.message)),
    );
    return [place, jid && link(path`#/jobs/${jid}`, "The job that made it")];
  };
  const mark = badge(cause === "drift" ? "drifted" : cause, cause);
  return fold(
    `version ${to}`,
    [el("strong", `Version ${to}`), mark, user, el("span.muted.aside", ago(time))],
    difference,
  );
}

async function trace(id) {
  const { hops } = await post("/trace", { node: id });
  const columns = [
    ["Hop", (hop) => [el("strong", hop.name), muted(` ${hop.role}`)]],
    ["State", (hop) => [badge(hop.state), hop.problem && el("p.muted", hop.problem)]],
    ["Round trip", (hop) => (hop.round_trip_ms ? milliseconds(hop.round_trip_ms) : ""), "end"],
  ];
  const close = button("Close", () => box.close());
  const box = dialog(`The way to ${id}`, el("div.stack", card(null, table(hops, columns)), el("div.row.end", close)));
}
