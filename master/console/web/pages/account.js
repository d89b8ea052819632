// The user's own account.

import { path } from "../lib/address.js";
import { post, session } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { form, submit } from "../ui/actions.js";
import { field, input } from "../ui/inputs.js";
import { body, card, heading, link, muted } from "../ui/parts.js";

const KEYS = [
  ["/", "Jump to a page, a node or a job"],
  ["r", "Run a job"],
  ["Esc", "Close a dialog"],
];

export default function account() {
  const current = input({ name: "current", type: "password", autocomplete: "current-password" });
  const next = input({ name: "password", type: "password", required: true, autocomplete: "new-password" });
  const change = async () => {
    await post(path`/users/${session.user}/password`, { current: current.value, password: next.value });
    location.replace("/");
  };
  const fields = [
    field("Current password", current),
    field("New password", next, "All your sessions end, this one too."),
  ];
  const keys = KEYS.map(([key, effect]) => el("div.row", el("kbd", key), muted(effect)));
  return [
    heading(session.user, {
      about: [`Your rights: ${session.rights.join(", ")}. `, link("#/api-keys", "Your API keys")],
    }),
    el("div.columns", card("Password", body(form(fields, submit("Change it"), change))), card("Keyboard", body(keys))),
  ];
}
