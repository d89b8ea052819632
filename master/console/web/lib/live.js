// Keeps parts of a page up to date.

import { el, fill, h } from "./dom.js";

const USUAL_PACE = 5000;
// After a slow answer, a page rests this many times as long, so as not to keep a busy master busy.
const REST_FACTOR = 3;
const FOCUSABLE = "a, button, input, summary";

const requests = new EventTarget();

/** Has every live part load again at once. */
export function refresh() {
  requests.dispatchEvent(new Event("refresh"));
}

document.addEventListener("visibilitychange", refresh);

/**
 * Gives an element that shows draw(await load()), and draws it again whenever the data changes, until signal aborts.
 * pace(data, round) says how many milliseconds to rest. If a later load fails, the last data stays, under a notice.
 */
export async function live(signal, { load, draw, pace = () => USUAL_PACE }) {
  let data = await load();
  let drawn = fingerprint(data);
  const notice = h("p.notice.bad", { role: "alert" });
  const content = el("div.stack", draw(data));
  let took = 0;

  async function update() {
    try {
      const began = performance.now();
      data = await load();
      took = performance.now() - began;
      notice.textContent = "";
    } catch (error) {
      notice.textContent = error.message;
    }
    if (fingerprint(data) === drawn || holdsSelection(content)) return;
    drawn = fingerprint(data);
    keepingFocus(content, () => fill(content, draw(data)));
  }

  repeat(signal, update, (round) => Math.max(pace(data, round), REST_FACTOR * took));
  return el("div.stack", notice, content);
}

/** Is a pace for work in progress: quick at first, and then once in two seconds. */
export function eagerly(round) {
  return Math.min(2000, 100 * 1.5 ** round);
}

/** Runs a task after each rest while the page is in view, and at once on refresh. */
export async function repeat(signal, task, pace = () => USUAL_PACE) {
  let asked = false;
  let wake = () => {};
  const ask = () => {
    asked = true;
    wake();
  };
  requests.addEventListener("refresh", ask, { signal });
  for (let round = 0; !signal.aborted; round++) {
    if (!asked) {
      await new Promise((resolve) => {
        wake = resolve;
        if (pace(round) < Infinity) setTimeout(resolve, pace(round));
      });
    }
    asked = false;
    if (!signal.aborted && !document.hidden) await task();
  }
}

function fingerprint(data) {
  return JSON.stringify(data, (_, value) => (typeof value === "bigint" ? String(value) : value));
}

// Text that somebody is about to copy must not be drawn over.
function holdsSelection(element) {
  const selection = getSelection();
  return selection.type === "Range" && element.contains(selection.anchorNode);
}

// Focus returns to the control of the same name, and never to another that has taken its place.
function keepingFocus(element, change) {
  const nameOf = (control) => control.getAttribute("href") ?? control.ariaLabel ?? control.textContent;
  const focused = element.contains(document.activeElement) && nameOf(document.activeElement);
  change();
  if (focused === false) return;
  [...element.querySelectorAll(FOCUSABLE)]
    .find((control) => nameOf(control) === focused)
    ?.focus({ preventScroll: true });
}
