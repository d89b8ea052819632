// Draws the mesh. Masters and relays are boxes that the browser lays out, and the links are drawn between where they fell.

import { withQuery } from "../lib/address.js";
import { el, fill, h, svg } from "../lib/dom.js";
import { bytes, milliseconds, number } from "../lib/format.js";
import { meter } from "./charts.js";
import { icon } from "./icons.js";
import { ago, badge, link, muted } from "./parts.js";

export function mesh({ masters, sites }) {
  const boxes = new Map();
  const place = (key, box) => boxes.set(key, box).get(key);
  const masterOf = (master) => place(`master ${master.name}`, masterBox(master));
  const relayOf = (relay) => place(`relay ${relay.name}`, relayBox(relay));
  const wires = svg("svg.wires", { "aria-hidden": "true" });
  const element = el(
    "div.mesh",
    wires,
    el("div.masters", masters.map(masterOf)),
    el(
      "div.sites",
      sites.map((site) => siteBox(site, site.relays.map(relayOf))),
    ),
  );
  const links = linksOf(masters, sites).filter(({ from, to }) => boxes.has(from) && boxes.has(to));
  const observer = new ResizeObserver(() => {
    if (!element.isConnected) observer.disconnect();
    const frame = element.getBoundingClientRect();
    const wire = ({ from, to, kind }) =>
      svg(`path.${kind}`, { d: curve(within(frame, boxes.get(from)), within(frame, boxes.get(to))) });
    fill(wires, links.map(wire));
  });
  observer.observe(element);
  return element;
}

// A relay's path names the relays that forward for it, and then its master.
function linksOf(masters, sites) {
  const leader = masters.find((master) => master.leader)?.name;
  const raft = masters.slice(1).map((master, i) => ({
    from: `master ${masters[i].name}`,
    to: `master ${master.name}`,
    kind: master.up && masters[i].up ? "raft" : "cut",
  }));
  const uplink = ({ name, up, backlog, path = [] }) => ({
    from: path.length > 1 ? `relay ${path[0]}` : `master ${path[0] ?? leader}`,
    to: `relay ${name}`,
    kind: up ? (backlog > 0 ? "flowing" : "uplink") : "cut",
  });
  return [...raft, ...sites.flatMap((site) => site.relays.map(uplink))];
}

function within(frame, box) {
  const { left, right, top, bottom } = box.getBoundingClientRect();
  return {
    left: left - frame.left,
    right: right - frame.left,
    y: (top + bottom) / 2 - frame.top,
    isMaster: box.matches(".master"),
  };
}

function curve(from, to) {
  if (to.isMaster) return `M${(from.left + from.right) / 2} ${from.y}V${to.y}`;
  if (!from.isMaster)
    return `M${from.left} ${from.y}C${from.left - 44} ${from.y} ${to.left - 44} ${to.y} ${to.left} ${to.y}`;
  const middle = (from.right + to.left) / 2;
  return `M${from.right} ${from.y}C${middle} ${from.y} ${middle} ${to.y} ${to.left} ${to.y}`;
}

function masterBox({ name, address, leader, up }) {
  const role = up ? (leader ? "leader" : "follower") : "down";
  return h(`div.master.${role}`, { title: address }, icon("node"), el("div", el("strong", name), muted(role)));
}

function siteBox({ name, nodes, nodes_up: up }, relays) {
  const head = el(
    "header",
    link(withQuery("#/nodes", { site: name }), el("strong", name)),
    muted(`${number(up)} of ${number(nodes)} up`),
    meter({ up, away: nodes - up }),
  );
  return el("section.site", head, relays.length > 0 ? relays : muted("No relay has joined."));
}

function relayBox(relay) {
  const { path = [], backlog } = relay;
  const way = [
    relay.transport,
    relay.round_trip_ms && milliseconds(relay.round_trip_ms),
    path.length > 1 && `through ${path[0]}`,
  ];
  return h(
    `div.relay.${relay.up ? "good" : "bad"}`,
    { title: `Spool: ${bytes(relay.spool_bytes)}` },
    el("strong", relay.name),
    muted(relay.up ? way.filter(Boolean).join(" · ") : ["last heard ", ago(relay.last_contact)]),
    el(
      "span.row",
      !relay.up && badge("down"),
      relay.problem && badge("error", relay.problem),
      backlog > 0 ? badge("pending", `backlog ${number(backlog)}`) : relay.up && muted("no backlog"),
    ),
  );
}
