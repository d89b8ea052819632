// One Git project: the review of what is synced, and its publications.

import { path, to } from "../lib/address.js";
import { can, get, post } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { count, short } from "../lib/format.js";
import { live } from "../lib/live.js";
import { ask, button, linkButton, toast } from "../ui/actions.js";
import { ago, badge, body, card, empty, facts, heading, muted, notice, table } from "../ui/parts.js";
import { commitLine, isAhead, review, standing } from "../ui/review.js";

export default function project({ name, signal }) {
  // A review compiles highstates, so it is asked for once for each pair of commits.
  let known = {};
  const load = async () => {
    const found = await get(path`/git/projects/${name}`);
    if (!isAhead(found)) return { project: found };
    const pair = `${found.published?.id} ${found.synced.id}`;
    if (known.pair !== pair) known = { pair, reviewed: await get(path`/git/projects/${name}/review`) };
    return { project: found, reviewed: known.reviewed };
  };
  return live(signal, { load, draw });
}

function draw({ project, reviewed }) {
  const { name } = project;
  const sync = () => post(path`/git/projects/${name}/sync`).then(() => toast("Synced."));
  const actions = [
    project.origin === "git-project" && can("configure") && linkButton("Settings", to.resource("git-project", name)),
    can("operate") && button("Sync now", sync, { iconName: "sync" }),
    can("admin") && reviewed && button("Publish", () => publish(name, reviewed), { kind: "primary" }),
  ];
  const advice = project.synced
    ? "Nodes get the newest commit that was synced."
    : "Sync the project to fetch its branch.";
  return [
    heading(name, { back: ["#/git", "Git projects"], about: project.url, marks: standing(project), actions }),
    project.problem && notice("bad", project.problem),
    card(null, body(summary(project))),
    reviewed ? review(reviewed) : card(null, empty("check", "Nothing to review", advice)),
    project.history?.length > 0 && card("Publications", publications(project)),
  ];
}

function summary({ synced, published, checked, auto_publish: automatic }) {
  return facts([
    ["Synced", synced && [commitLine(synced), muted(` by ${synced.author}`)]],
    ["Published", published ? commitLine(published) : "nothing yet"],
    ["Publishing", automatic ? "after each sync" : "after a review"],
    ["Checked", ago(checked)],
  ]);
}

// It names the commit that was shown, so that one synced meanwhile is not published unseen.
function publish(name, { commit, states, nodes }) {
  const red = (states ?? []).filter((state) => state.risk === "red").map((state) => state.name);
  const content = [
    el("p", commitLine(commit)),
    el(
      "p.muted",
      `Nothing is run. It changes what the next highstate does on ${count(nodes.affected?.length ?? 0, "node")}.`,
    ),
    red.length > 0 && notice("bad", el("strong", "Red: "), red.join(", ")),
  ];
  const action = () => post(path`/git/projects/${name}/publish`, { commit: commit.id }).then(() => toast("Published."));
  ask(`Publish ${name}?`, content, { label: "Publish", action });
}

function publications({ name, history }) {
  const goBack = ({ commit }) =>
    ask(`Go back to ${short(commit.id)}?`, el("p", "Nodes get that commit's states again. Nothing is run."), {
      label: "Go back",
      action: () => post(path`/git/projects/${name}/rollback`, { commit: commit.id }),
    });
  const choice = (release) =>
    can("admin") &&
    button("Go back to this", () => goBack(release), { kind: "small", name: `Go back to ${short(release.commit.id)}` });
  return table(history, [
    ["Commit", (release) => commitLine(release.commit)],
    ["By", (release) => release.by, "wide"],
    ["When", (release) => muted(ago(release.time)), "wide"],
    ["", (release) => (release.served ? badge("published", "served") : choice(release)), "end"],
  ]);
}
