// What the pages of jobs, rollouts and approvals have in common.

import { to } from "../lib/address.js";
import { el, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { commandOf, isDryRun } from "../lib/words.js";
import { meter, total } from "./charts.js";
import { ago, badge, code, link, muted, notice, riskMark, table } from "./parts.js";

export const TARGET_TYPES = [
  ["glob", "Glob, as web*"],
  ["group", "Group"],
  ["list", "List, as web1,web2"],
  ["grain", "Grain, as os:Debian"],
  ["pillar", "Pillar, as role:db"],
  ["compound", "Compound"],
  ["pcre", "Regular expression"],
  ["ipcidr", "Subnet"],
  ["nodegroup", "Nodegroup of Salt's config"],
];

const LONGEST = 90;

function clipped(text) {
  return text.length > LONGEST ? `${text.slice(0, LONGEST)}…` : text;
}

/** Shows a target, with its type unless that is a glob. */
export function target({ target: text, target_type: type }) {
  if (type === "group") return [muted("group "), link(to.resource("group", text), text)];
  return [type && type !== "glob" && muted(`${type} `), code(clipped(text))];
}

/** Links to a job or a rollout by what it runs. */
export function callLink(href, call) {
  return h("a.call", { href }, code(clipped(commandOf(call))));
}

/** Gives the badges that go beside a job's name. */
export function marks(job) {
  return [badge(job.state), isDryRun(job) && badge("dry-run"), riskMark(job.risk)];
}

export function jobTable(jobs, otherwise) {
  const columns = [
    ["Job", (job) => callLink(to.job(job.jid), job)],
    ["Target", target, "wide"],
    ["State", (job) => badge(job.state)],
    ["Nodes", (job) => progress(job.counts), "wide"],
    ["By", (job) => job.user || job.origin, "wide"],
    ["Started", (job) => muted(ago(job.created)), "end"],
  ];
  return table(jobs, columns, otherwise);
}

export function progress(counts) {
  return el("div.progress", meter(counts), muted(count(total(counts), "node")));
}

/** Says why something is yellow or red. */
export function findings(list) {
  return (list ?? []).map(({ risk, file, line, reason }) =>
    notice(risk === "red" ? "bad" : "warn", file && [code(line ? `${file}:${line}` : file), " "], reason),
  );
}

/** Gives the nodes of a spec that has a group or a target. */
export function selectorOf(spec) {
  return spec.group
    ? { target: spec.group, target_type: "group" }
    : { target: spec.target ?? "*", target_type: spec.target_type };
}
