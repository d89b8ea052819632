// What goes beside the editors of some kinds of resource.

import { path, to } from "../lib/address.js";
import { can, get, list, post } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { absolute, count } from "../lib/format.js";
import { live } from "../lib/live.js";
import { quote } from "../lib/words.js";
import { ask, button, linkButton, reveal, toast } from "./actions.js";
import { field, input, select } from "./inputs.js";
import { ago, badge, body, card, link, muted, nodeChips, table } from "./parts.js";

const FORMATS = [
  ["shell", "Shell"],
  ["cloud-init", "cloud-init"],
  ["powershell", "PowerShell"],
];

/** Shows the nodes that a selector picks now. */
export async function members(selector) {
  const { matched, reason } = await post("/targets", selector);
  const run = can("run") && link(to.run({ target: selector.target, type: selector.target_type }), "Run on them");
  if (!matched?.length) return card("No nodes", body(muted(reason)));
  return card(count(matched.length, "node"), body(nodeChips(matched, 60)), run);
}

export function sampleRun({ name, spec }) {
  const args = [quote(name), spec.env && `saltenv=${quote(spec.env)}`].filter(Boolean).join(" ");
  const apply = linkButton("Apply to nodes…", to.run({ fun: "state.apply", args }), { iconName: "play" });
  return (
    can("run") && card("Use it", body(muted("Saving runs nothing. Apply it by name, or list it in a top file."), apply))
  );
}

/** Shows what a schedule or a rule has lately done. */
export function deeds(route, name, signal) {
  const outcome = (deed) => badge(deed.outcome === "started" ? "ok" : deed.outcome, deed.outcome);
  const columns = [
    ["When", (deed) => (deed.jid ? link(to.job(deed.jid), ago(deed.time)) : ago(deed.time))],
    ["Outcome", (deed) => [outcome(deed), el("p.help", deed.reason ?? deed.node)]],
  ];
  const draw = (history) => card("History", table(history, columns, body(muted("It has done nothing yet."))));
  return live(signal, { load: () => list(route, { name }), draw });
}

export function enrollmentScript({ name }) {
  const format = select(FORMATS, { name: "format" });
  const show = async () => {
    const {
      script,
      expires,
      joined,
      max_nodes: most,
    } = await get(path`/enrollments/${name}/script`, { format: format.value });
    reveal(
      "First-boot script",
      `Its token is a secret. It has let in ${joined} of ${most}, and ends ${absolute(expires)}.`,
      script,
    );
  };
  const rotate = () =>
    ask("Revoke the token?", el("p", "Scripts that were handed out stop working. The next one has a new token."), {
      label: "Revoke",
      kind: "danger",
      action: () => post(path`/enrollments/${name}/rotate`).then(() => toast("The token is revoked.")),
    });
  const buttons = el(
    "div.row",
    button("Show the script", show),
    button("Revoke the token", rotate, { kind: "danger" }),
  );
  return can("configure") && card("First-boot script", body(field("Format", format), buttons));
}

export function userActions({ name }) {
  const setPassword = () => {
    const password = input({ name: "password", type: "password", required: true, autocomplete: "new-password" });
    const action = () =>
      post(path`/users/${name}/password`, { password: password.value }).then(() => toast("The password is set."));
    ask(`Set the password of ${name}`, field("New password", password, "Their sessions end."), {
      label: "Set",
      action,
    });
  };
  const makeLink = async () => {
    const { url, expires } = await post("/session/link", { user: name });
    reveal(`A link for ${name}`, `It logs one browser in, until ${absolute(expires)}.`, url);
  };
  const vouch = () =>
    ask(
      `Vouch for ${name}?`,
      el(
        "p",
        "You state that they alone hold their password and keys. They can then approve the jobs of whoever made those.",
      ),
      {
        label: "Vouch",
        action: () => post(path`/users/${name}/vouch`).then(() => toast(`You have vouched for ${name}.`)),
      },
    );
  const buttons = [
    button("Set a password", setPassword),
    button("Make a login link", makeLink),
    button("Vouch for them", vouch),
  ];
  return can("admin") && card("Logging in", body(buttons));
}
