// One request for approval, with all that it binds.

import { path, to } from "../lib/address.js";
import { can, get, post, session } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { count, short } from "../lib/format.js";
import { live } from "../lib/live.js";
import { commandOf } from "../lib/words.js";
import { ask, button, linkButton } from "../ui/actions.js";
import { field, input } from "../ui/inputs.js";
import { findings, target } from "../ui/jobs.js";
import { ago, badge, body, card, code, facts, heading, nodeChips, notice, riskMark } from "../ui/parts.js";

export default function approval({ id, signal }) {
  return live(signal, { load: () => get(path`/approvals/${id}`), draw });
}

function draw(request) {
  const waits = request.state === "awaiting-approval";
  const own = request.user === session.user;
  const actions = [
    !request.subject && linkButton("See the job", to.job(request.id)),
    waits && can("run") && button("Reject", () => decide(request, "Reject", "danger"), { kind: "danger" }),
    waits && can("run") && !own && button("Approve", () => decide(request, "Approve", "primary"), { kind: "primary" }),
  ];
  return [
    heading(request.subject ?? request.calls[0].function, {
      back: ["#/approvals", "Approvals"],
      marks: [badge(request.state), riskMark(request.risk)],
      actions,
    }),
    waits &&
      own &&
      notice("warn", "You asked for this, so somebody else must approve it. Send them this page's address."),
    card("What would run", body(el("pre", request.calls.map(commandOf).join("\n")), summary(request))),
    request.findings && card("Why it is risky", body(findings(request.findings))),
    card(count(request.size, "node"), body(nodeChips(request.nodes ?? [], 100))),
  ];
}

function summary(request) {
  return facts([
    ["Target", target(request)],
    ["Asked by", [request.user, ", ", ago(request.created)]],
    ["Revision", code(short(request.revision))],
    ["Goes past locks and windows", request.override],
    ["Expires", request.state === "awaiting-approval" && ago(request.expires)],
    ["Decided by", request.decided_by && [request.decided_by, ", ", ago(request.decided)]],
    ["Reason", request.reason],
  ]);
}

function decide(request, label, kind) {
  const reason = input({ name: "reason" });
  const action = () => post(path`/jobs/${request.id}/${label.toLowerCase()}`, { reason: reason.value });
  const question = `${label} ${request.calls[0].function} on ${count(request.size, "node")}?`;
  ask(question, field("Reason", reason, "It is kept in the audit log."), { label, kind, action });
}
