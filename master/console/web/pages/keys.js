// The keys of nodes, with those that wait first.

import { here, to } from "../lib/address.js";
import { can, get, post } from "../lib/api.js";
import { el, h } from "../lib/dom.js";
import { count } from "../lib/format.js";
import { live } from "../lib/live.js";
import { ask, button, toast } from "../ui/actions.js";
import { choiceBox, filters, searchBox } from "../ui/inputs.js";
import { pageOf } from "../ui/paging.js";
import { badge, card, code, empty, heading, link, pager, table } from "../ui/parts.js";

const STATES = ["pending", "denied", "rejected", "accepted"];

const ACTIONS = {
  accept: {
    label: "Accept",
    done: "Accepted",
    kind: "primary",
    from: ["pending", "denied", "rejected"],
    advice: ["Compare the fingerprint with what ", code("salt-call --local key.finger"), " prints on the node."],
  },
  reject: {
    label: "Reject",
    done: "Rejected",
    kind: "danger",
    from: ["pending"],
    advice: "The node is turned away until its key is accepted or deleted.",
  },
  delete: {
    label: "Delete",
    done: "Deleted",
    kind: "danger",
    from: ["accepted", "denied", "rejected"],
    advice: "The node is forgotten. If it is still running, its key comes back as pending.",
  },
};

const COLUMNS = [
  ["Node", (key) => (key.state === "accepted" ? link(to.node(key.id), key.id) : el("strong", key.id))],
  ["State", (key) => badge(key.state)],
  ["Site", (key) => key.site, "wide"],
  ["Fingerprint", (key) => h("code.muted", { title: key.fingerprint }, `${key.fingerprint.slice(0, 23)}…`), "wide"],
  ["", (key) => can("admin") && el("div.row.end", buttonsFor(key)), "end"],
];

export default async function keys({ signal }) {
  return [
    heading("Keys", { about: "A node gets jobs, files and pillar only once its key is accepted." }),
    filters(searchBox("q", "Search by name or site"), choiceBox("state", "All states", STATES)),
    await live(signal, { load, draw }),
  ];
}

async function load() {
  const { state } = here().query;
  const all = ((await get("/keys")).nodes ?? []).filter((key) => !state || key.state === state);
  all.sort((a, b) => STATES.indexOf(a.state) - STATES.indexOf(b.state));
  const page = pageOf(all, (key) => `${key.id} ${key.site}`);
  for (const key of page.items) key.fingerprint = await fingerprint(key.pem);
  return page;
}

function draw({ items, next }) {
  const pending = items.filter((key) => key.state === "pending");
  const acceptAll = () => confirm("accept", pending);
  const none = empty("key", "No keys here", "A minion or an agent sends its key when it first reaches a relay.");
  return [
    can("admin") &&
      pending.length > 1 &&
      el("div.row.end", button(`Accept these ${pending.length} pending keys`, acceptAll)),
    card(null, table(items, COLUMNS, none)),
    pager(next),
  ];
}

function buttonsFor(key) {
  return Object.entries(ACTIONS)
    .filter(([, { from }]) => from.includes(key.state))
    .map(([action, { label }]) =>
      button(label, () => confirm(action, [key]), { kind: "small", name: `${label} ${key.id}` }),
    );
}

// The masters change a key only if it is still the one whose fingerprint was shown.
function confirm(action, chosen) {
  const { label, done, kind, advice } = ACTIONS[action];
  const subject = chosen.length === 1 ? chosen[0].id : count(chosen.length, "key");
  const takesOver = action === "accept" && chosen[0].state === "denied";
  const content = [
    el("p", advice, takesOver && " This key takes the place of the one that holds the id now."),
    el("pre", chosen.map((key) => `${key.id}\n${key.fingerprint}`).join("\n\n")),
  ];
  const change = async () => {
    const changed = await post("/keys", { action, keys: chosen.map(({ fingerprint: _, ...key }) => key) });
    if ((changed ?? []).length < chosen.length) throw new Error("A key has changed meanwhile, and was left alone.");
    toast(`${done} ${subject}.`);
  };
  ask(`${label} ${subject}?`, content, { label, kind, action: change });
}

// As Salt's: the SHA-256 of the lines between the first and the last.
async function fingerprint(pem) {
  const lines = pem.split(/\r?\n/).filter((line) => line.trim());
  const inner = new TextEncoder().encode(`${lines.slice(1, -1).join("\n")}\n`);
  const sum = new Uint8Array(await crypto.subtle.digest("SHA-256", inner));
  return Array.from(sum, (byte) => byte.toString(16).padStart(2, "0")).join(":");
}
