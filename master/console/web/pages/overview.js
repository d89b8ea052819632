// The overview: what needs attention, the mesh, and the latest jobs.

import { withQuery } from "../lib/address.js";
import { can, get, list } from "../lib/api.js";
import { el, h } from "../lib/dom.js";
import { number, short, sum } from "../lib/format.js";
import { live } from "../lib/live.js";
import { linkButton } from "../ui/actions.js";
import { jobTable } from "../ui/jobs.js";
import { mesh } from "../ui/mesh.js";
import { badge, card, code, empty, fold, heading, link, muted, prose } from "../ui/parts.js";

const FEW_SITES = 12;
const FEW_JOBS = 6;

export default async function overview({ query, signal }) {
  // Without a quorum, the status and the doctor still answer, and are needed most.
  const optional = (promise) => promise.catch(() => []);
  const load = () =>
    Promise.all([
      get("/status"),
      list("/doctor"),
      optional(list("/approvals")),
      optional(list("/jobs", { limit: FEW_JOBS })),
    ]);
  const draw = ([status, findings, approvals, jobs]) => [
    stats(status, approvals),
    findings.length > 0 && card("Needs attention", findings.map(finding)),
    meshCard(status, query.sites === "all"),
    card("Latest jobs", jobTable(jobs, noJobs()), link("#/jobs", "All jobs")),
  ];
  return [heading("Overview"), await live(signal, { load, draw })];
}

function stats({ sites, pending_keys: keys }, approvals) {
  sites ??= [];
  const [up, all] = [sum(sites.map((site) => site.nodes_up)), sum(sites.map((site) => site.nodes))];
  const sitesUp = sites.filter((site) => site.up).length;
  const stat = (label, href, n, whole, tone) =>
    h(
      `a.card.stat.${tone || ""}`,
      { href },
      muted(label),
      el("strong", number(n), whole > 0 && muted(` of ${number(whole)}`)),
    );
  return el(
    "div.stats",
    stat("Nodes up", withQuery("#/nodes", { presence: up < all && "away" }), up, all, up < all && "warn"),
    stat("Sites connected", "#/?sites=all", sitesUp, sites.length, sitesUp < sites.length && "bad"),
    stat("Pending keys", "#/keys", keys, 0, keys > 0 && "warn"),
    stat("Awaiting approval", "#/approvals", approvals.length, 0, approvals.length > 0 && "warn"),
  );
}

function finding({ code: name, severity, subject, cause, cure }) {
  return fold(
    `${name} ${subject}`,
    [badge(severity), el("span", cause)],
    () => el("p.muted", prose(cure)),
    severity === "error",
  );
}

// With many sites, those in trouble are drawn and the rest wait behind a link.
function meshCard({ masters, sites, revision }, all) {
  sites = (sites ?? []).map((site) => ({ ...site, relays: site.relays ?? [] }));
  const troubled = (site) => Number(!site.up || site.relays.some((relay) => !relay.up || relay.problem));
  const cut = !all && sites.length > FEW_SITES;
  const shown = cut ? sites.toSorted((a, b) => troubled(b) - troubled(a)).slice(0, FEW_SITES) : sites;
  const advice = ["Make a token with ", code("brine token create relay --site NAME"), ", and start a relay with it."];
  return card(
    "Mesh",
    [mesh({ masters: masters ?? [], sites: shown }), sites.length === 0 && empty("mesh", "No site has joined", advice)],
    [revision && muted("Revision ", code(short(revision))), cut && link("#/?sites=all", `All ${sites.length} sites`)],
  );
}

function noJobs() {
  const ping = can("run") && linkButton("Ping every node", "#/run?target=*&fun=test.ping");
  return empty(
    "terminal",
    "No jobs yet",
    "Jobs from the console, the command line and automation all appear here.",
    ping,
  );
}
