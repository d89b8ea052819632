// A runbook's form.

import { go, path, to } from "../lib/address.js";
import { can, get, post } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { count, title } from "../lib/format.js";
import { quote } from "../lib/words.js";
import { form, linkButton, submit } from "../ui/actions.js";
import { field, input, select } from "../ui/inputs.js";
import { selectorOf, target } from "../ui/jobs.js";
import { body, card, facts, heading, muted, nodeChips, notice } from "../ui/parts.js";

export default async function runbook({ name }) {
  const { spec, off } = await get(path`/resources/runbook/${name}`);
  const preview = await post("/targets", selectorOf(spec)).catch((error) => ({ reason: error.message }));
  const controls = (spec.fields ?? []).map(controlOf);
  const only = input({ name: "nodes", placeholder: "All of them" });
  const start = async () => {
    const values = Object.fromEntries(controls.map((c) => [c.name, read(c)]).filter(([, value]) => value !== ""));
    const run = await post(path`/runbooks/${name}/run`, { values, nodes: only.value.split(/[\s,]+/).filter(Boolean) });
    go(run.job ? to.job(run.job.jid) : to.rollout(run.rollout.id));
  };
  const fields = [
    controls.map((control, i) => field(title(control.name), control, spec.fields[i].help)),
    field("Only these nodes", only, "Some of the runbook's nodes, with commas between."),
  ];
  const buttons = can("run") ? submit("Run", { iconName: "play" }) : muted("Your roles do not let you run runbooks.");
  return [
    heading(name, {
      back: ["#/runbooks", "Runbooks"],
      about: spec.description,
      actions: can("configure") && linkButton("Edit", to.resource("runbook", name)),
    }),
    off && notice("warn", off),
    el("div.columns", card(null, body(form(fields, buttons, start))), plan(spec, preview)),
  ];
}

// The masters check each value, so a pattern is left to them and to their dialect.
function controlOf({ name, type, required, default: value, choices }) {
  if (type === "boolean") return input({ name, type: "checkbox", checked: /^(true|yes|on|1)$/i.test(value) });
  if (choices) return select([...(value ? [] : [["", "Choose…"]]), ...choices], { name, required, value });
  return input({ name, required, value, type: type === "integer" ? "number" : "text" });
}

function read(control) {
  return control.type === "checkbox" ? control.checked : control.value;
}

function plan(spec, { matched, reason }) {
  return card(
    "What it does",
    body(
      el("pre", [spec.function, ...(spec.args ?? []).map(quote)].join(" ")),
      facts([
        ["Target", target(selectorOf(spec))],
        ["Now", count(matched?.length ?? 0, "node")],
        ["At a time", spec.batch],
      ]),
      reason ? notice("warn", reason) : nodeChips(matched, 30),
    ),
  );
}
