// The export of the configuration as HCL. Each one is audited, so it is taken only when asked for.

import { getText } from "../lib/api.js";
import { el, fill } from "../lib/dom.js";
import { saveFile } from "../lib/save.js";
import { button, copyButton } from "../ui/actions.js";
import { body, card, code, empty, heading } from "../ui/parts.js";
import { text } from "../ui/values.js";

const FILE = "brine.tf";

export default function exportPage() {
  const place = el("div");
  const take = async () => {
    const hcl = await getText("/export");
    const save = button("Download", () => saveFile(FILE, hcl), { kind: "small.primary", iconName: "download" });
    fill(place, card(FILE, body(text(hcl)), [copyButton(hcl), save]));
  };
  const advice = [
    "You get HCL with import blocks, whose ",
    code("tofu plan"),
    " shows imports and no changes. It holds no secrets, API keys, enrollments, users, roles or states kept in Git.",
  ];
  fill(place, card(null, empty("download", "Adopt what exists", advice, button("Export", take, { kind: "primary" }))));
  return [heading("Export", { about: "Keep this set-up as code, with Terraform or OpenTofu." }), place];
}
