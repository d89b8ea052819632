// API keys: the user's own, or for an admin everybody's.

import { path } from "../lib/address.js";
import { can, list, post, session } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { live } from "../lib/live.js";
import { ask, button, reveal } from "../ui/actions.js";
import { field, input, select } from "../ui/inputs.js";
import { ago, card, code, empty, heading, muted, table } from "../ui/parts.js";

const DAY = 86400;

const SCOPES = [
  ["read", "Read: look at nodes, jobs and configuration"],
  ["operate", "Operate: also run jobs"],
  ["configure", "Configure: also change resources, as Terraform does"],
  ["", "All that the user may do"],
];

const COLUMNS = [
  ["Key", (key) => [el("strong", key.label), " ", el("code.muted", key.id)]],
  ["User", (key) => key.user],
  ["Scope", (key) => key.scope ?? "all", "wide"],
  ["Made", (key) => key.created && muted(ago(key.created), key.created_by && ` by ${key.created_by}`), "wide"],
  ["Expires", (key) => muted(ago(key.expires)), "wide"],
  ["", (key) => button("Revoke", () => revoke(key), { kind: "small.danger", name: `Revoke ${key.id}` }), "end"],
];

export default async function apiKeys({ signal }) {
  const none = empty("key", "No API keys", ["Scripts and Terraform log in with one, as ", code("BRINE_TOKEN"), "."]);
  return [
    heading("API keys", {
      about: "A key acts as its user, within its scope.",
      actions: button("New key", create, { kind: "primary", iconName: "plus" }),
    }),
    await live(signal, { load: () => list("/apikeys"), draw: (keys) => card(null, table(keys, COLUMNS, none)) }),
  ];
}

function create() {
  const label = input({ name: "label", placeholder: "What it is for" });
  const user = input({ name: "user", value: session.user, required: true });
  const scope = select(SCOPES, { name: "scope", value: "read" });
  const days = input({ name: "days", type: "number", min: 1, value: 90, required: true });
  const fields = [
    field("Label", label),
    can("admin") && field("User", user),
    field("Scope", scope),
    field("Days that it lasts", days),
  ];
  const action = async () => {
    const key = await post("/apikeys", {
      label: label.value,
      user: user.value,
      scope: scope.value,
      ttl_seconds: days.value * DAY,
    });
    reveal("Your new key", "Copy it now. The masters keep only its hash.", key.token);
  };
  ask("New API key", fields, { label: "Create", action });
}

function revoke({ id, label }) {
  ask(`Revoke ${label ?? id}?`, el("p", "Whatever uses it is refused from now on."), {
    label: "Revoke",
    kind: "danger",
    action: () => post(path`/apikeys/${id}/revoke`),
  });
}
