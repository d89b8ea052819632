// Makes the inputs for a spec from the fields that the masters describe at /kinds.
//
// An editor is {element, read}. read() gives the value, or undefined if none is set: a default is never filled in.

import { el } from "../lib/dom.js";
import { title } from "../lib/format.js";
import { button } from "./actions.js";
import { field, input, select, suggest, textarea } from "./inputs.js";

const TRUTHS = [
  ["", "As by default"],
  ["true", "Yes"],
  ["false", "No"],
];

/**
 * Edits an object. offers(field) gives the values to offer for a field, if there are any, and headings has the
 * titles that go above some fields.
 */
export function objectEditor(fields, given, offers, headings = {}) {
  const editors = fields.map((f) => [f.name, (EDITORS[f.type] ?? jsonEditor)(f, given?.[f.name], offers)]);
  const read = () => {
    const set = editors.map(([name, editor]) => [name, editor.read()]).filter(([, value]) => value !== undefined);
    return Object.fromEntries(set);
  };
  const elements = editors.map(([name, editor]) => [headings[name] && el("h2.whole", headings[name]), editor.element]);
  return { element: el("div.fields", elements), read };
}

const EDITORS = {
  text: textEditor,
  duration: textEditor,
  integer: numberEditor,
  number: numberEditor,
  bool: truthEditor,
  texts: linesEditor,
  text_map: pairsEditor,
  objects: listEditor,
  object(f, given, offers) {
    const { element, read } = objectEditor(f.fields, given, offers);
    return { element: group(f, element), read: () => unlessEmpty(read()) };
  },
};

// What was not touched is given back as it came, even if the control cannot hold it, as with a line break in a list.
function editor(f, given, control, parse, hint = "") {
  control.name = f.name;
  control.required = Boolean(f.required) && control.type !== "checkbox";
  const state = () => (control.type === "checkbox" ? control.checked : control.value);
  const initial = state();
  const read = () => (state() === initial && given !== undefined ? given : state() ? parse(state()) : undefined);
  return { element: field(title(f.name), control, `${f.help} ${hint}`), read };
}

function textEditor(f, value, offers) {
  const choices = f.choices ?? (f.ref && offers(f));
  if (choices)
    return editor(f, value, select([["", f.required ? "Choose…" : "Not set"], ...choices], { value }), String);
  if (f.long) return editor(f, value, textarea({ value }), String);
  const control = input(f.secret ? { value, type: "password", autocomplete: "new-password" } : { value });
  const made = editor(f, value, control, String);
  if (offers(f)) made.element.append(suggest(control, offers(f)));
  return made;
}

function numberEditor(f, value) {
  return editor(f, value, input({ value, type: "number", step: f.type === "integer" ? 1 : "any" }), Number);
}

function truthEditor(f, value) {
  if (!f.nullable) return editor(f, value, input({ type: "checkbox", checked: value }), Boolean);
  return editor(f, value, select(TRUTHS, { value: value?.toString() }), (text) => text === "true");
}

function linesEditor(f, value, offers) {
  if (offers(f)?.length > 0) return ticksEditor(f, value, offers(f));
  return editor(f, value, textarea({ value: value?.join("\n") }), linesOf, "One on each line.");
}

function ticksEditor(f, given, offered) {
  const names = [...new Set([...(given ?? []), ...offered])];
  const ticks = names.map((value) => input({ type: "checkbox", name: f.name, value, checked: given?.includes(value) }));
  const labelled = ticks.map((tick) => field(tick.value, tick));
  const read = () => unlessEmpty(ticks.filter((tick) => tick.checked).map((tick) => tick.value));
  return { element: group(f, el("div.row.ticks", labelled)), read };
}

function pairsEditor(f, value) {
  const text = Object.entries(value ?? {}).map(([name, text]) => `${name} = ${text}`);
  const pair = (line) => {
    const [, name, text] = line.match(/^(.+?) = (.*)$/) ?? line.match(/^(.+?)=(.*)$/) ?? [];
    if (!name) throw new Error(`${title(f.name)}: write "${line}" as name = value.`);
    return [name.trim(), text.trim()];
  };
  const parse = (all) => Object.fromEntries(linesOf(all).map(pair));
  return editor(f, value, textarea({ value: text.join("\n") }), parse, "One name = value on each line.");
}

function jsonEditor(f, value) {
  const parse = (text) => {
    try {
      return JSON.parse(text);
    } catch (error) {
      throw new Error(`${title(f.name)} must be JSON: ${error.message}`);
    }
  };
  return editor(f, value, textarea({ value: JSON.stringify(value, null, 2) }), parse, "As JSON.");
}

function listEditor(f, given, offers) {
  const items = new Set();
  const rows = el("div.stack");
  const add = (value) => {
    const item = objectEditor(f.fields, value, offers);
    const drop = () => items.delete(item) && row.remove();
    const row = el("div.item.stack", item.element, el("div.row.end", button("Remove", drop, { kind: "small.danger" })));
    items.add(item);
    rows.append(row);
    return row;
  };
  for (const value of given ?? []) add(value);
  const more = button("Add one", () => add().querySelector("input, select").focus(), {
    kind: "small",
    iconName: "plus",
  });
  return {
    element: group(f, rows, el("div.row", more)),
    read: () => unlessEmpty([...items].map((item) => item.read())),
  };
}

function group(f, ...content) {
  return el("fieldset", el("legend", title(f.name)), el("div.stack.close", el("p.help", f.help), content));
}

function linesOf(text) {
  return text.split("\n").filter((line) => line.trim() !== "");
}

function unlessEmpty(value) {
  return Object.keys(value).length > 0 ? value : undefined;
}
