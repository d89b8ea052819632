// Inputs with their labels, and the bar that filters a list.

import { amended, here } from "../lib/address.js";
import { el, h, uniqueID } from "../lib/dom.js";
import { refresh } from "../lib/live.js";

const TYPING_PAUSE = 200;

export function input(attributes) {
  return h("input", { type: "text", autocomplete: "off", autocapitalize: "off", spellcheck: "false", ...attributes });
}

export function textarea(attributes) {
  return h("textarea", { autocapitalize: "off", spellcheck: "false", ...attributes });
}

/** Is a choice among options, each a text or [value, label]. A value that they lack is added, so that it is not lost. */
export function select(options, { value = "", ...attributes } = {}) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  if (value && !pairs.some(([known]) => known === value)) pairs.push([value, value]);
  const items = pairs.map(([known, label]) => h("option", { value: known, selected: known === value }, label));
  return h("select", attributes, items);
}

/** Offers values for an input. The result goes anywhere in the page. */
export function suggest(control, values) {
  const id = uniqueID();
  control.setAttribute("list", id);
  return h(
    "datalist",
    { id },
    values.map((value) => h("option", { value })),
  );
}

/** Gives a control its label and its help. */
export function field(label, control, help) {
  const hint = help && h("p.help", { id: uniqueID() }, help);
  control.id = uniqueID();
  if (hint) control.setAttribute("aria-describedby", hint.id);
  const caption = h(`label.${control.required ? "required" : ""}`, { for: control.id }, label);
  return control.type === "checkbox"
    ? el("div.field.tick", control, caption, hint)
    : el("div.field", caption, control, hint);
}

/** Runs a task once typing has paused. */
export function debounced(task) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(task, TYPING_PAUSE);
  };
}

export function searchBox(name, label) {
  return input({ type: "search", name, placeholder: label, "aria-label": label, value: here().query[name] });
}

export function choiceBox(name, label, options) {
  return select([["", label], ...options], { name, "aria-label": label, value: here().query[name] });
}

/** Keeps its controls' values in the address, where live parts read them and links carry them. */
export function filters(...controls) {
  const apply = () => {
    if (!bar.isConnected) return;
    history.replaceState(null, "", amended({ ...Object.fromEntries(new FormData(bar)), after: "" }));
    refresh();
  };
  const bar = h(
    "form.filters",
    { role: "search", input: debounced(apply), submit: (e) => e.preventDefault() },
    controls,
  );
  return bar;
}
