// The list of jobs, newest first.

import { here } from "../lib/address.js";
import { can, list } from "../lib/api.js";
import { live } from "../lib/live.js";
import { linkButton } from "../ui/actions.js";
import { choiceBox, filters, searchBox } from "../ui/inputs.js";
import { jobTable } from "../ui/jobs.js";
import { card, empty, heading, pager } from "../ui/parts.js";

const PAGE = 50;

export default async function jobs({ signal }) {
  return [
    heading("Jobs", { about: "All that was run: from here, the command line, automation, or by a node itself." }),
    filters(
      searchBox("fun", "Search by function"),
      choiceBox("state", "All states", ["running", "succeeded", "failed", "cancelled"]),
    ),
    await live(signal, { load, draw }),
  ];
}

function load() {
  const { fun, state, after } = here().query;
  return list("/jobs", { function: fun && `*${fun.trim()}*`, state, before: after, limit: PAGE, calls: true });
}

function draw(page) {
  const none = empty(
    "terminal",
    "No jobs here",
    "Widen the search, or start one.",
    can("run") && linkButton("Run a job", "#/run"),
  );
  return [card(null, jobTable(page, none)), pager(page.length === PAGE && page.at(-1).jid, "Older jobs")];
}
