// The runbooks, to pick one from.

import { to } from "../lib/address.js";
import { can, list } from "../lib/api.js";
import { el, h } from "../lib/dom.js";
import { linkButton } from "../ui/actions.js";
import { badge, card, code, empty, heading, muted } from "../ui/parts.js";

export default async function runbooks() {
  const all = await list("/resources/runbook");
  const create =
    can("configure") && linkButton("New runbook", to.newResource("runbook"), { kind: "primary", iconName: "plus" });
  const advice = "Turn a routine task into a form, which a role may then run without holding the function itself.";
  return [
    heading("Runbooks", { about: "Routine tasks as forms.", actions: create }),
    all.length > 0 ? el("div.tiles", all.map(tile)) : card(null, empty("book", "No runbooks yet", advice)),
  ];
}

function tile({ name, spec, enabled }) {
  return h(
    "a.card",
    { href: to.runbook(name) },
    el("div.row", el("h2", name), enabled === false && badge("off")),
    el("p", spec.description),
    muted(code(spec.function), " on ", spec.group ?? spec.target),
  );
}
