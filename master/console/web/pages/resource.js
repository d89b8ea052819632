// The editor of one resource of any kind, new or not.

import { go, path, reload } from "../lib/address.js";
import { can, get, list, post } from "../lib/api.js";
import { el, h } from "../lib/dom.js";
import { ask, button, form, submit, toast } from "../ui/actions.js";
import { objectEditor } from "../ui/editor.js";
import { field, input } from "../ui/inputs.js";
import { TARGET_TYPES } from "../ui/jobs.js";
import { kindNamed } from "../ui/kinds.js";
import { ago, badge, body, card, heading, muted, notice } from "../ui/parts.js";

const STALE = "Somebody else has changed this since you opened it. Copy what you typed, and reload the page.";

export default async function resource({ kind: kindName, name, signal }) {
  const kind = await kindNamed(kindName);
  const [saved, offers] = await Promise.all([name && load(kind, name), offersFor(kind)]);
  const writable = can(kind.write) && !saved?.managed_by;
  const panel = saved && (await panelOf(kind, saved, signal));
  return [
    kind.only ? heading(kind.plural, { about: kind.about }) : head(kind, saved, writable),
    saved?.managed_by && notice("plain", `This belongs to ${saved.managed_by}, and cannot be changed here.`),
    saved?.off && notice("warn", el("strong", "Off: "), saved.off),
    el("div.columns", card(null, body(editor(kind, saved, offers, writable))), panel),
  ];
}

// The one resource of a kind that has only one need not exist yet.
function load(kind, name) {
  return get(path`/resources/${kind.name}/${name}`).catch((error) => {
    if (!kind.only || error.code !== "not_found") throw error;
    return { name, spec: {} };
  });
}

async function panelOf(kind, saved, signal) {
  try {
    return await kind.panel?.(saved, signal);
  } catch (error) {
    return notice("warn", error.message);
  }
}

// Gives a function from a field to the values that are worth offering for it.
async function offersFor(kind) {
  const namesOf = async (other) => (await list(path`/resources/${other}`)).map((item) => item.name);
  const refs = new Set(kind.fields.map((f) => f.ref).filter(Boolean));
  const named = new Map(await Promise.all([...refs].map(async (ref) => [ref, await namesOf(ref)])));
  const byName = {
    target_type: TARGET_TYPES.map(([type]) => type),
    zone: Intl.supportedValuesOf("timeZone"),
    roles: kind.name === "user" ? await namesOf("role") : undefined,
  };
  return (f) => byName[f.name] ?? named.get(f.ref);
}

function head(kind, saved, writable) {
  if (!saved) return heading(`New ${kind.noun}`, { back: kind.home, about: kind.about });
  const turn = (enabled) => () =>
    post(path`/resources/${kind.name}/${saved.name}/switch`, { enabled, hash: saved.hash }).then(reload);
  const actions = [
    kind.switch && saved.enabled && writable && button("Turn off", turn(false)),
    kind.switch && !saved.enabled && can("admin") && button("Turn on", turn(true), { kind: "primary" }),
    writable && button("Delete", () => remove(kind, saved.name), { kind: "danger" }),
  ];
  return heading(saved.name, {
    back: kind.home,
    about: saved.updated && [`Changed by ${saved.updated_by}, `, ago(saved.updated)],
    marks: kind.switch && badge(saved.enabled ? "on" : "off"),
    actions,
  });
}

// The hash makes the masters refuse a save over somebody else's.
function editor(kind, saved, offers, writable) {
  const name = input({ name: "name", required: true, autofocus: true, value: saved?.name });
  const spec = objectEditor(kind.fields, saved?.spec, offers, kind.headings);
  const reword = (error) => {
    throw saved && error.code === "conflict" ? new Error(STALE) : error;
  };
  const save = async () => {
    const item = { kind: kind.name, name: name.value.trim(), spec: spec.read(), hash: saved?.hash };
    report(await post("/resources", { resources: [item], create: !saved }).catch(reword));
    if (saved) reload();
    else go(kind.next(item.name));
  };
  const fields = h("fieldset.stack", { disabled: !writable }, !saved && field("Name", name), spec.element);
  const readOnly = !saved?.managed_by && muted(`Changing this needs the ${kind.write} right.`);
  return form(fields, writable ? submit(saved ? "Save" : "Create") : readOnly, save);
}

function remove(kind, name) {
  const action = async () => {
    report(await post("/resources/delete", [{ kind: kind.name, name }]));
    go(kind.home[0]);
  };
  ask(`Delete the ${kind.noun} ${name}?`, el("p", "This cannot be undone."), {
    label: "Delete",
    kind: "danger",
    action,
  });
}

// A change to one resource can turn others off.
function report(changes) {
  for (const { kind, name, action, off } of changes) {
    toast(off ? `The ${kind} ${name} is off: ${off}` : `The ${kind} ${name} is ${action}.`, off ? "warn" : "good");
  }
}
