// The list of switches and routers.

import { here, to } from "../lib/address.js";
import { can, list, post } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { live } from "../lib/live.js";
import { ask, button, toast } from "../ui/actions.js";
import { field, filters, input, searchBox } from "../ui/inputs.js";
import { pageOf } from "../ui/paging.js";
import { badge, card, empty, heading, link, pager, table } from "../ui/parts.js";

const COLUMNS = [
  ["Device", (device) => link(to.node(device.id), device.id)],
  ["Presence", (device) => [badge(device.up ? "up" : "away"), device.problem && el("p.help", device.problem)]],
  ["Site", (device) => device.site, "wide"],
  ["Driver", (device) => device.driver, "wide"],
  ["Held by", (device) => device.relay, "wide"],
  ["", (device) => can("admin") && button("Remove", () => remove(device), { kind: "small.danger" }), "end"],
];

export default async function devices({ signal }) {
  const load = async () => pageOf(await list("/devices"), ({ id, site, driver }) => `${id} ${site} ${driver}`);
  const draw = ({ items, next }) => [card(null, table(items, COLUMNS, nothing())), pager(next)];
  return [
    heading("Devices", {
      about: "Switches and routers, which relays reach by SSH, NETCONF or SNMP.",
      actions: can("admin") && button("Add a device", add, { kind: "primary", iconName: "plus" }),
    }),
    filters(searchBox("q", "Search by name, site or driver")),
    await live(signal, { load, draw }),
  ];
}

function nothing() {
  if (here().query.q) return empty("search", "No device matches", "Try less of the name.");
  return empty("mesh", "No devices yet", "Say how to reach one in its pillar, under proxy, and then add it here.");
}

function add() {
  const [id, site] = [input({ name: "id", required: true }), input({ name: "site" })];
  const fields = [
    field("Id", id, "Its pillar says how to reach it, under proxy."),
    field("Site", site, "It may be left out while there is only one."),
  ];
  const action = () => post("/devices", [{ id: id.value, site: site.value }]).then(() => toast(`Added ${id.value}.`));
  ask("Add a device", fields, { label: "Add", action });
}

function remove({ id }) {
  ask(`Remove ${id}?`, el("p", "Its saved configurations go with it. The device itself is not touched."), {
    label: "Remove",
    kind: "danger",
    action: () => post("/devices/remove", [id]),
  });
}
