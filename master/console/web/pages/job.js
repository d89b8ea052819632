// One job, with its results as they come.

import { path, to } from "../lib/address.js";
import { can, get, post } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { count, short, sum } from "../lib/format.js";
import { eagerly, live } from "../lib/live.js";
import { commandOf, isDryRun, lineOf } from "../lib/words.js";
import { ask, button, linkButton } from "../ui/actions.js";
import { legend, meter, total } from "../ui/charts.js";
import { findings, marks, target } from "../ui/jobs.js";
import { ago, body, card, code, facts, heading, link, muted, notice, pager, toneOf } from "../ui/parts.js";
import { resultGroups } from "../ui/results.js";

// A late result can still correct a job that has ended.
const ENDED_PACE = 30_000;

export default function job({ jid, query, signal }) {
  return live(signal, {
    load: () => get(path`/jobs/${jid}/results`, { after: query.after }),
    pace: (page, round) => (isOpen(page.job) ? eagerly(round) : ENDED_PACE),
    draw,
  });
}

function isOpen(job) {
  return job.state === "running" || job.state === "awaiting-approval";
}

function draw(page) {
  const { job, groups } = page;
  const [shown, all] = [sum(groups.map((group) => group.nodes.length)), total(job.counts)];
  return [
    heading(job.function, { back: ["#/jobs", "Jobs"], marks: marks(job), actions: can("run") && actions(page) }),
    job.state === "awaiting-approval" &&
      notice(
        "warn",
        "Nothing is sent until a second person agrees. ",
        link(to.approval(job.approval), "See the request"),
      ),
    job.cancelling && notice("warn", "The cancellation waits for a site to confirm it."),
    job.withheld && notice("plain", "Your roles do not let you read this job's arguments and results."),
    findings(job.findings),
    card(null, body(summary(job), el("div.stack.close", meter(job.counts), legend(job.counts)))),
    card(
      "Results",
      resultGroups(groups),
      muted(shown < all ? `${count(shown, "node")} on this page` : count(all, "node")),
    ),
    pager(page.next, "More results"),
  ];
}

function summary(job) {
  return facts([
    ["Command", code(commandOf(job).slice(0, 2000))],
    ["Target", target(job)],
    ["By", job.user || job.origin],
    ["Started", ago(job.created)],
    ["Waits for nodes until", job.queued && isOpen(job) && ago(job.expires)],
    ["Override", job.override],
    ["Approval", job.approval && link(to.approval(job.approval), "Request")],
    ["Revision", job.revision && code(short(job.revision))],
    ["Job id", code(job.jid)],
  ]);
}

function actions({ job, groups, next }) {
  if (isOpen(job)) return button("Cancel the job", () => cancel(job), { kind: "danger" });
  if (job.on_masters || job.withheld || job.function.includes(",")) return null;
  const again = { target: job.target, type: job.target_type, fun: job.function, args: lineOf(job.args) };
  const failed = groups
    .filter((group) => ["bad", "warn"].includes(toneOf(group.sample.state)))
    .flatMap((group) => group.nodes);
  const some = failed.length > 0 && failed.length < total(job.counts) && !next;
  const forReal = (job.args ?? []).map((arg) => (arg?.__kwarg__ ? withoutTest(arg) : arg));
  return [
    some &&
      linkButton(
        `Retry on ${count(failed.length, "node")}`,
        to.run({ ...again, target: failed.join(","), type: "list" }),
      ),
    linkButton("Run again", to.run(again)),
    isDryRun(job) && linkButton("Run for real", to.run({ ...again, args: lineOf(forReal) }), { kind: "primary" }),
  ];
}

function withoutTest({ test: _, ...keywords }) {
  return keywords;
}

function cancel({ jid }) {
  ask("Cancel this job?", el("p", "It is withdrawn from the nodes that have not been sent it. The others run on."), {
    label: "Withdraw it",
    kind: "danger",
    action: () => post(path`/jobs/${jid}/cancel`),
  });
}
