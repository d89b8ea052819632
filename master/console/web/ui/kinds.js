// What the console adds to each kind of resource. A kind that is not named here still has its list and its editor.

import { to } from "../lib/address.js";
import { get, list } from "../lib/api.js";
import { count, title } from "../lib/format.js";
import { selectorOf, target } from "./jobs.js";
import { deeds, enrollmentScript, members, sampleRun, userActions } from "./panels.js";
import { ago, badge, code, muted } from "./parts.js";

const described = ["Description", ({ spec }) => muted(spec.description), "wide"];
const runs = ["Runs", ({ spec }) => code([spec.function, ...(spec.args ?? [])].join(" ")), "wide"];
const nodes = [
  "On",
  ({ spec }) => (spec.client && spec.client !== "local" ? muted("the masters") : target(selectorOf(spec))),
  "wide",
];
const listed = (label, name) => [label, ({ spec }) => spec[name]?.join(", "), "wide"];
const shown = (label, name, classes) => [label, ({ spec }) => spec[name], classes];

// columns are those of its list, where a resource has the entry of its name from standing() as .now.
// headings divide its editor, by the fields that they go above.
// panel(resource, signal) goes beside its editor. home is [address, label] of its list, if that is a page of its own.
const KINDS = {
  group: {
    icon: "node",
    columns: [["Picks", ({ spec }) => conditions(spec)], described],
    panel: ({ name }) => members({ target: name, target_type: "group" }),
  },
  "saved-state": {
    icon: "audit",
    columns: [
      ["Size", ({ spec }) => spec.content && count(spec.content.trimEnd().split("\n").length, "line")],
      ["Saltenv", ({ spec }) => spec.env ?? "base", "wide"],
    ],
    panel: sampleRun,
  },
  schedule: {
    icon: "clock",
    headings: { group: "Where", every: "When" },
    standing: () => list("/schedules"),
    columns: [
      ["When", ({ spec }) => (spec.every ? `every ${spec.every}` : [code(spec.cron), " ", muted(spec.zone)])],
      runs,
      nodes,
      ["Next", ({ now }) => now?.problem ?? (now?.next && muted(ago(now.next))), "wide"],
    ],
    panel: ({ name }, signal) => deeds("/schedules/history", name, signal),
  },
  "event-rule": {
    icon: "bolt",
    headings: { function: "What to run", group: "Where", once: "Limits" },
    standing: async () => (await get("/rules")).rules ?? [],
    columns: [
      ["On event", ({ spec }) => code(spec.tag)],
      runs,
      ["Started", ({ now }) => now?.problem ?? count(now?.counts?.started ?? 0, "time"), "wide"],
    ],
    panel: ({ name }, signal) => deeds("/rules/history", name, signal),
  },
  window: {
    icon: "clock",
    columns: [
      ["Opens", ({ spec }) => [code(spec.cron), " ", muted(spec.zone ?? "UTC")]],
      shown("For", "duration"),
      nodes,
    ],
    panel: ({ spec }) => members(selectorOf(spec)),
  },
  lock: {
    icon: "lock",
    standing: () => list("/locks"),
    columns: [
      ["State", ({ now }) => now && [badge(now.state), now.pending && muted(` at ${now.pending.join(", ")}`)]],
      nodes,
      shown("Reason", "reason"),
      ["Owner", ({ now }) => now?.owner, "wide"],
    ],
    panel: ({ spec }) => members(selectorOf(spec)),
  },
  settings: { plural: "Settings", only: "cluster" },
  enrollment: {
    icon: "key",
    columns: [shown("Site", "site"), listed("Baseline", "baseline"), described],
    panel: enrollmentScript,
  },
  runbook: { icon: "book", columns: [runs, nodes], home: ["#/runbooks", "Runbooks"], next: to.runbook },
  "git-project": {
    icon: "git",
    noun: "Git project",
    headings: { auto_publish: "Syncing", username: "Credentials", max_megabytes: "Limits" },
    columns: [shown("URL", "url")],
    home: ["#/git", "Git projects"],
    next: to.project,
  },
  user: {
    icon: "people",
    columns: [
      ["Roles", ({ spec }) => [spec.roles.join(", "), " ", spec.disabled && badge("disabled")]],
      shown("Login", "login", "wide"),
      described,
    ],
    panel: userActions,
  },
  role: {
    icon: "people",
    columns: [listed("Functions", "functions"), listed("Runbooks", "runbooks"), described],
  },
  "ldap-login": { icon: "people", noun: "LDAP login", columns: [shown("Server", "url")] },
  "oidc-login": { icon: "people", noun: "OIDC login", columns: [shown("Issuer", "issuer")] },
};

/** Gives the masters' description of a kind, with the console's additions. */
export async function kindNamed(name) {
  const kind = (await list("/kinds")).find((known) => known.name === name);
  if (!kind) throw Object.assign(new Error(`There is no kind of resource called ${name}.`), { code: "not_found" });
  const { noun = name.replaceAll("-", " "), plural = title(`${noun}s`), ...touches } = KINDS[name] ?? {};
  const home = [`#/resources/${name}`, plural];
  return {
    ...kind,
    noun,
    plural,
    home,
    icon: "audit",
    columns: [],
    next: (saved) => to.resource(name, saved),
    ...touches,
  };
}

function conditions({ description: _, ...spec }) {
  const condition = ([name, value]) => [muted(`${name} `), code([value].flat().slice(0, 5).join(", ")), " "];
  return Object.entries(spec).map(condition);
}
