// The list of the resources of any kind.

import { here, path, to } from "../lib/address.js";
import { can, list } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { live } from "../lib/live.js";
import { linkButton } from "../ui/actions.js";
import { filters, searchBox } from "../ui/inputs.js";
import { kindNamed } from "../ui/kinds.js";
import { pageOf } from "../ui/paging.js";
import { ago, badge, card, empty, heading, link, muted, pager, table } from "../ui/parts.js";
import resource from "./resource.js";

export default async function resources(context) {
  const kind = await kindNamed(context.kind);
  if (kind.only) return resource({ ...context, name: kind.only });
  const create = linkButton(`New ${kind.noun}`, to.newResource(kind.name), { kind: "primary", iconName: "plus" });
  const draw = ({ items, next }) => [card(null, table(items, columnsOf(kind), nothing(kind))), pager(next)];
  return [
    heading(kind.plural, { about: kind.about, actions: can(kind.write) && create }),
    filters(searchBox("q", "Search by name")),
    await live(context.signal, { load: () => load(kind), draw }),
  ];
}

async function load(kind) {
  const [all, standing = []] = await Promise.all([list(path`/resources/${kind.name}`), kind.standing?.()]);
  const page = pageOf(all, (item) => item.name);
  for (const item of page.items) item.now = standing.find(({ name }) => name === item.name);
  return page;
}

function columnsOf(kind) {
  const name = (item) => [
    link(to.resource(kind.name, item.name), item.name),
    item.managed_by && el("p.help", item.managed_by),
  ];
  return [
    ["Name", name],
    ...(kind.switch ? [["Switch", (item) => badge(item.enabled ? "on" : "off")]] : []),
    ...kind.columns,
    ["Changed", (item) => item.updated && muted(ago(item.updated)), "wide.end"],
  ];
}

function nothing(kind) {
  if (here().query.q) return empty("search", `No ${kind.noun} matches`, "Try less of the name.");
  if (!can(kind.write))
    return empty(kind.icon, `No ${kind.noun}s yet`, `Somebody with the ${kind.write} right can add one.`);
  const first = linkButton(`Add the first ${kind.noun}`, to.newResource(kind.name));
  return empty(kind.icon, `No ${kind.noun}s yet`, "Add one here, or from a file with brine apply.", first);
}
