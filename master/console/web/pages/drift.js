// Which nodes differ from their states, and in what.

import { go, to } from "../lib/address.js";
import { can, get, post } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { live } from "../lib/live.js";
import { ask, button, linkButton } from "../ui/actions.js";
import { bars, ring, tally, total } from "../ui/charts.js";
import { pageOf } from "../ui/paging.js";
import { ago, body, card, empty, fold, heading, link, muted, nodeChips, pager } from "../ui/parts.js";
import { planFields } from "../ui/plan.js";
import { stateResult } from "../ui/results.js";

const PACE = 15_000;
const TOP_STATES = 8;

export default async function drift({ signal }) {
  const check = linkButton("Check now", to.run({ target: "*", fun: "state.apply", args: "test=True" }));
  return [
    heading("Drift", {
      about: "How nodes differed from their states at the last check.",
      actions: can("run") && check,
    }),
    await live(signal, { load: () => get("/drift"), draw, pace: () => PACE }),
  ];
}

function draw({ nodes, unchecked = [] }) {
  if (!nodes?.length) {
    const advice = "A dry run of the highstate is recorded here. A schedule of state.apply test=True keeps it fresh.";
    return card(
      null,
      empty("drift", "No node has been checked", advice, link("#/resources/schedule", "See the schedules")),
    );
  }
  const drifted = nodes.filter((node) => node.differences);
  const counts = { "in-line": nodes.length - drifted.length, drifted: drifted.length, unchecked: unchecked.length };
  const share = `${Math.floor((100 * counts["in-line"]) / total(counts))}%`;
  const page = pageOf(drifted, (node) => node.id);
  const allWell = empty("check", "No drift", "Every node that was checked is in line with its states.");
  const mend = can("run") && drifted.length > 0 && button("Enforce", () => enforce(drifted), { kind: "small.primary" });
  return [
    el(
      "div.columns.charts",
      card("Nodes", body(ring(counts, share, "in line"))),
      card("States that drift most", body(top(drifted))),
    ),
    card("Drifted nodes", drifted.length > 0 ? page.items.map(nodeRow) : allWell, mend),
    pager(page.next),
  ];
}

function top(drifted) {
  const differences = drifted.flatMap((node) => node.differences);
  const byState = [...Map.groupBy(differences, (d) => d.state ?? d.preview)].sort(
    ([, a], [, b]) => b.length - a.length,
  );
  const row = ([state, all]) => [state, tally(all, (d) => (d.failed ? "failed" : "drifted"))];
  return byState.length > 0 ? bars(byState.slice(0, TOP_STATES).map(row)) : muted("None.");
}

function nodeRow({ id, site, since, differences, omitted = 0 }) {
  const summary = [
    el("strong", id),
    el("span.muted.clip", `${count(differences.length + omitted, "state")} · ${site}`),
    el("span.muted.aside", "first seen ", ago(since)),
  ];
  const state = (d) =>
    stateResult({
      ...d,
      id: d.state ?? d.preview,
      fun: d.function,
      __sls__: d.sls,
      outcome: d.failed ? "failed" : "would change",
    });
  const links = el("p", link(to.job(differences[0].jid), "The dry run"), " · ", link(to.node(id), "The node"));
  return fold(id, summary, () => [differences.map(state), links]);
}

function enforce(drifted) {
  const [ids, plan] = [drifted.map((node) => node.id), planFields()];
  const action = async () => {
    const started = await post("/drift/enforce", { target: ids.join(","), target_type: "list", plan: plan.read() });
    go(started.length === 1 ? to.rollout(started[0].id) : "#/rollouts");
  };
  const content = [el("p", "What was previewed is applied for real, as a rollout."), nodeChips(ids), plan.element];
  ask(`Enforce the states on ${count(ids.length, "node")}?`, content, { label: "Start", action });
}
