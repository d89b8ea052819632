// The list of nodes, searched and paged by the masters.

import { here, to } from "../lib/address.js";
import { get } from "../lib/api.js";
import { live } from "../lib/live.js";
import { linkButton } from "../ui/actions.js";
import { choiceBox, filters, searchBox } from "../ui/inputs.js";
import { ago, badge, card, code, empty, heading, link, muted, pager, table } from "../ui/parts.js";

const COLUMNS = [
  ["Node", (node) => [link(to.node(node.id), node.id), node.device && muted(" device")]],
  ["Presence", (node) => badge(node.up ? "up" : "away")],
  ["Site", (node) => node.site],
  ["System", (node) => node.os, "wide"],
  ["Address", (node) => code(node.address), "wide"],
  ["Last seen", (node) => muted(node.up ? "now" : ago(node.last_seen)), "wide.end"],
];

export default async function nodes({ signal }) {
  const draw = (page) => [card(null, table(page.nodes, COLUMNS, nothing())), pager(page.next)];
  return [
    heading("Nodes", { about: "Every host and device whose key is accepted." }),
    filters(
      searchBox("q", "Search by name, or by target: os:Debian, web* and G@role:api"),
      siteBox(),
      choiceBox("presence", "Up or away", ["up", "away"]),
    ),
    await live(signal, { load, draw }),
  ];
}

// The status counts every node, so the page does not wait for it.
function siteBox() {
  const box = choiceBox("site", "All sites", []);
  const offer = ({ sites }) => {
    for (const { name } of sites) if (name !== box.value) box.add(new Option(name));
  };
  get("/status").then(offer, () => box.remove());
  return box;
}

// A search is a part of a name, unless it looks like one of Salt's targets.
async function load() {
  const { q = "", site, presence, after } = here().query;
  const text = q.trim();
  const type = /[@ ]/.test(text) ? "compound" : text.includes(":") ? "grain" : /[*?[]/.test(text) && "glob";
  const search = type ? { target: text, target_type: type } : { text };
  const page = await get("/nodes/search", { ...search, site, presence, after });
  // A node that is up was seen just now, which is no reason to draw the page again.
  for (const node of page.nodes) if (node.up) node.last_seen = null;
  return page;
}

function nothing() {
  if (Object.keys(here().query).length > 0) {
    return empty("search", "No node matches", "Try less of the name, or a grain such as os:Debian.");
  }
  const advice = "Point a minion or an agent at a relay. Its key then waits to be accepted.";
  return empty("node", "No nodes yet", advice, linkButton("See pending keys", "#/keys"));
}
