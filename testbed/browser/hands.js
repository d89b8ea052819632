// What package browser does inside a page. Each function gives true once it has done its work.
// biome-ignore-all lint/correctness/noUnusedVariables: Go calls them by name

const squeezed = (text) => text.replaceAll(/\s+/g, " ").trim();
const settled = () => document.querySelector("main h1") !== null && !document.querySelector("main[aria-busy]");

// While a dialog is open, nothing else can be reached.
function find(selector, name) {
  const scope = [...document.querySelectorAll("dialog[open]")].at(-1) ?? document;
  const named = (element) => squeezed(element.ariaLabel ?? element.innerText) === name;
  return settled() && [...scope.querySelectorAll(selector)].findLast((e) => e.checkVisibility() && named(e));
}

function go(page) {
  if (!document.querySelector(".shell") || !settled()) return false;
  history.pushState(null, "", `#${page}`);
  return dispatchEvent(new HashChangeEvent("hashchange"));
}

function click(name) {
  const element = find("a, button:enabled, label, summary strong:not(:has(a))", name);
  if (!element || element.closest("[aria-busy]")) return false;
  element.scrollIntoView({ block: "center" });
  const { x, y, width, height } = element.getClientRects()[0];
  if (!element.contains(document.elementFromPoint(x + width / 2, y + height / 2))) return false;
  element.click();
  return true;
}

function fill(label, value) {
  const element = find("label, input, select", label);
  if (!element) return false;
  const control = element.control ?? element;
  control.focus();
  control.value = value;
  return control.dispatchEvent(new Event("input", { bubbles: true }));
}

function sees(...texts) {
  let rest = squeezed(document.body.innerText);
  for (const text of texts) {
    if (!rest.includes(text)) return false;
    rest = rest.slice(rest.indexOf(text) + text.length);
  }
  return settled();
}

function misses(text) {
  return settled() && !sees(text);
}
