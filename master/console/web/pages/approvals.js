// The list of what waits for a second person.

import { to } from "../lib/address.js";
import { list } from "../lib/api.js";
import { count } from "../lib/format.js";
import { live } from "../lib/live.js";
import { linkButton } from "../ui/actions.js";
import { callLink } from "../ui/jobs.js";
import { ago, card, empty, heading, muted, riskMark, table } from "../ui/parts.js";

const COLUMNS = [
  [
    "Request",
    (request) => [callLink(to.approval(request.id), request.calls[0]), request.subject && muted(` ${request.subject}`)],
  ],
  ["Risk", (request) => riskMark(request.risk), "wide"],
  ["On", (request) => count(request.size, "node"), "wide"],
  ["By", (request) => request.user],
  ["Expires", (request) => muted(ago(request.expires)), "wide"],
  ["", (request) => linkButton("Review", to.approval(request.id), { kind: "small" }), "end"],
];

export default async function approvals({ signal }) {
  const advice = "A job that could cut nodes off or destroy data appears here until somebody else approves it.";
  const draw = (waiting) => card(null, table(waiting, COLUMNS, empty("approval", "Nothing awaits approval", advice)));
  return [
    heading("Approvals", { about: "Red jobs and rollouts wait here for a second person." }),
    await live(signal, { load: () => list("/approvals"), draw }),
  ];
}
