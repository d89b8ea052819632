// The list of Git projects.

import { to } from "../lib/address.js";
import { can, list } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { live } from "../lib/live.js";
import { linkButton } from "../ui/actions.js";
import { ago, card, empty, heading, link, muted, table } from "../ui/parts.js";
import { commitLine, standing } from "../ui/review.js";

const COLUMNS = [
  ["Project", (project) => [link(to.project(project.name), project.name), el("p.help", project.url)]],
  ["State", standing],
  ["Published", (project) => (project.published ? commitLine(project.published) : muted("nothing")), "wide"],
  ["Checked", (project) => muted(ago(project.checked)), "wide.end"],
];

export default async function projects({ signal }) {
  const add = linkButton("Add a project", to.newResource("git-project"), { kind: "primary", iconName: "plus" });
  const none = empty(
    "git",
    "No Git projects yet",
    "Add a repository of states, and review each commit before nodes get it.",
  );
  return [
    heading("Git projects", {
      about: "States from Git reach nodes only once they are published.",
      actions: can("configure") && add,
    }),
    await live(signal, { load: () => list("/git/projects"), draw: (all) => card(null, table(all, COLUMNS, none)) }),
  ];
}
