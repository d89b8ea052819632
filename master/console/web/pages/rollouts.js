// The list of rollouts, and the form that starts one of upgrades.

import { go, to } from "../lib/address.js";
import { can, list, post } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { live } from "../lib/live.js";
import { ask, button, linkButton } from "../ui/actions.js";
import { field, input, select } from "../ui/inputs.js";
import { callLink, progress, target } from "../ui/jobs.js";
import { pageOf } from "../ui/paging.js";
import { ago, badge, card, empty, heading, link, muted, pager, table } from "../ui/parts.js";
import { planFields } from "../ui/plan.js";

const COLUMNS = [
  ["Rollout", (r) => (r.patch ? link(to.rollout(r.id), "Upgrade packages") : callLink(to.rollout(r.id), r))],
  ["Target", target, "wide"],
  ["State", (r) => badge(r.state)],
  ["Nodes", (r) => progress(r.counts), "wide"],
  ["By", (r) => r.user, "wide"],
  ["Started", (r) => muted(ago(r.created)), "end"],
];

const REBOOTS = [
  ["auto", "Where the system asks for it"],
  ["always", "Always"],
  ["never", "Never"],
];

export default async function rollouts({ signal }) {
  const load = async () => pageOf(await list("/rollouts"), (rollout) => rollout.function);
  const none = empty(
    "rollout",
    "No rollouts yet",
    "Spread a change over a few nodes at a time, and stop it if they fail.",
  );
  const draw = ({ items, next }) => [card(null, table(items, COLUMNS, none)), pager(next)];
  const actions = can("run") && [
    button("Upgrade packages", patch),
    linkButton("New rollout", to.run({ waves: true }), { kind: "primary", iconName: "plus" }),
  ];
  return [
    heading("Rollouts", { about: "Changes that spread in waves, and outlive a terminal or a master.", actions }),
    await live(signal, { load, draw }),
  ];
}

function patch() {
  const [nodes, reboot, plan] = [
    input({ name: "target", required: true }),
    select(REBOOTS, { name: "reboot" }),
    planFields(),
  ];
  const fields = el("div.fields", field("Target", nodes, "A glob or a compound target."), field("Reboot", reboot));
  const action = async () => {
    const request = {
      target: nodes.value,
      target_type: "compound",
      plan: plan.read(),
      patch: { reboot: reboot.value },
    };
    go(to.rollout((await post("/rollouts", request)).id));
  };
  ask("Upgrade packages", [fields, plan.element], { label: "Start", action });
}
