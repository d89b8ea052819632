// The audit log, newest first.

import { here, to } from "../lib/address.js";
import { lines } from "../lib/api.js";
import { el } from "../lib/dom.js";
import { absolute } from "../lib/format.js";
import { live } from "../lib/live.js";
import { csv, saveFile } from "../lib/save.js";
import { button } from "../ui/actions.js";
import { choiceBox, filters, searchBox } from "../ui/inputs.js";
import { ago, badge, card, code, empty, facts, fold, heading, link, notice, pager } from "../ui/parts.js";
import { data } from "../ui/values.js";

const PAGE = 50;
const MOST_IN_CSV = 10_000;
const CSV_FIELDS = ["seq", "time", "user", "key", "origin", "action", "object", "refusal", "hash"];

export default async function audit({ signal }) {
  const none = empty("audit", "No entries match", "Widen the search.");
  const draw = (entries) => [
    card(null, entries.length > 0 ? entries.map(row) : none),
    pager(entries.length === PAGE && entries.at(-1).seq, "Older entries"),
  ];
  return [
    heading("Audit log", {
      about: "Who did what, and what was refused. Each entry holds the hash of the one before.",
      actions: button("Newest 10,000 as CSV", download, { iconName: "download" }),
    }),
    filters(
      searchBox("user", "User"),
      searchBox("action", "Action"),
      searchBox("object", "Object"),
      choiceBox("refused", "Done or refused", [["true", "Only refused"]]),
    ),
    await live(signal, { load: () => read(PAGE, here().query.after), draw }),
  ];
}

async function read(limit, before) {
  const { query } = here();
  const globs = Object.fromEntries(
    ["user", "action", "object"].map((name) => [name, query[name] && `*${query[name]}*`]),
  );
  return (await Array.fromAsync(lines("/audit", { ...globs, refused: query.refused, limit, before }))).reverse();
}

function row(entry) {
  const summary = [
    el("strong.who.clip", entry.user),
    el("span.clip", code(entry.action), " ", el("span.muted", entry.object)),
    entry.refusal && badge("refused"),
    el("span.muted.aside", ago(entry.time)),
  ];
  const isJob = entry.action.startsWith("job.") && /^\d{20}$/.test(entry.object);
  const content = () => [
    entry.refusal && notice("bad", entry.refusal),
    facts([
      ["Entry", entry.seq],
      ["Time", absolute(entry.time)],
      ["Object", isJob ? link(to.job(entry.object), entry.object) : entry.object],
      ["Origin", entry.origin],
      ["API key", entry.key],
      ["Hash", code(entry.hash)],
    ]),
    entry.detail && el("div.output", data(entry.detail)),
  ];
  return fold(`entry ${entry.seq}`, summary, content);
}

async function download() {
  const cells = (entry) => [...CSV_FIELDS.map((name) => entry[name]), JSON.stringify(entry.detail)];
  saveFile("brine-audit.csv", csv([[...CSV_FIELDS, "detail"], ...(await read(MOST_IN_CSV)).map(cells)]));
}
