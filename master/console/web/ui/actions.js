// Buttons, forms and dialogs that do something, and say how it went.

import { el, h, uniqueID } from "../lib/dom.js";
import { refresh } from "../lib/live.js";
import { icon } from "./icons.js";

/** Says how something went. Good news fades, and gives way to the next; anything else stays until it is dismissed. */
export function toast(text, tone = "good") {
  const good = tone === "good";
  const dismiss = !good && h("button.quiet", { "aria-label": "Dismiss", click: () => note.remove() }, icon("cross"));
  const note = el(`div.toast.${tone}`, icon(good ? "check" : "alert"), el("span", text), dismiss);
  document.querySelector(".toast.good")?.remove();
  document.querySelector(".toasts").append(note);
}

/** Is a button that waits for its action. kind is "primary", "danger", "quiet" or "small". */
export function button(label, action, { kind = "", iconName, name } = {}) {
  const click = () => whileBusy(element, action, (error) => toast(error.message, "bad"));
  const element = h(`button.${kind}`, { type: "button", "aria-label": name, click }, iconName && icon(iconName), label);
  return element;
}

export function linkButton(label, href, { kind = "", iconName } = {}) {
  return h(`a.button.${kind}`, { href }, iconName && icon(iconName), label);
}

export function copyButton(text) {
  const copy = () => navigator.clipboard.writeText(text).then(() => toast("Copied."));
  return button("Copy", copy, { kind: "small", iconName: "copy" });
}

/** Is a button that submits its form. The form's action is told its value. */
export function submit(label, { kind = "primary", value, iconName } = {}) {
  return h(`button.${kind}`, { type: "submit", value }, iconName && icon(iconName), label);
}

/** Is a form that shows, above its buttons, why its action failed. */
export function form(fields, buttons, action) {
  const problem = h("p.notice.bad", { role: "alert" });
  const complain = (error) => {
    problem.textContent = error.message;
    problem.scrollIntoView({ block: "nearest" });
  };
  const send = (event) => {
    event.preventDefault();
    problem.textContent = "";
    whileBusy(element, () => action(event.submitter?.value), complain);
  };
  const element = h("form.stack", { submit: send }, fields, problem, el("div.row.buttons", buttons));
  return element;
}

/** Opens a dialog, which Escape closes. */
export function dialog(name, ...content) {
  const id = uniqueID();
  const element = h("dialog", { "aria-labelledby": id, close: () => element.remove() }, h("h2", { id }, name), content);
  document.body.append(element);
  element.showModal();
  return element;
}

/** Asks before an action, and stays open if that fails. */
export function ask(question, content, { label, kind = "primary", action }) {
  const cancel = h("button", { type: "button", autofocus: kind === "danger", click: () => box.close() }, "Cancel");
  const box = dialog(
    question,
    form(content, [cancel, submit(label, { kind })], async () => {
      await action();
      box.close();
    }),
  );
}

/** Shows a secret that cannot be read again. */
export function reveal(name, advice, secret) {
  const done = button("Done", () => box.close(), { kind: "primary" });
  const box = dialog(
    name,
    el("div.stack", el("p", advice), el("pre.secret", secret), el("div.row.buttons", copyButton(secret), done)),
  );
}

// A second click, or Enter, does nothing while the first is under way.
async function whileBusy(element, action, complain) {
  if (element.ariaBusy) return;
  element.ariaBusy = "true";
  try {
    await action();
  } catch (error) {
    complain(error);
  }
  element.ariaBusy = null;
  refresh();
}
