// What surrounds every page: the sidebar, the tabs of a section, and the keys that work everywhere.

import { go } from "../lib/address.js";
import { can, get, list, remove, session } from "../lib/api.js";
import { el, fill, h } from "../lib/dom.js";
import { number, relative } from "../lib/format.js";
import { repeat } from "../lib/live.js";
import { SECTIONS } from "../routes.js";
import { button, linkButton } from "./actions.js";
import { icon } from "./icons.js";
import { openPalette } from "./palette.js";
import { switchTheme } from "./theme.js";

// How many things wait for a person, by the pathname of their page.
const waiting = {};

/** Draws the shell. arrive(pathname) marks the place in the sidebar, and gives the tabs that go above that page. */
export function shell() {
  const groups = Object.entries(SECTIONS).map(([name, sections]) => [name, sections.map(entry).filter(Boolean)]);
  const entries = groups.flatMap(([, sections]) => sections);
  const search = () => openPalette(entries.flatMap((section) => section.tabs));
  const main = el("main.stack");
  const menu = h(
    "button.quiet",
    { "aria-label": "Menu", click: () => open(menu.ariaExpanded !== "true") },
    icon("menu"),
  );
  const open = (wanted) => menu.setAttribute("aria-expanded", wanted);
  const skip = button("Skip to the page", () => main.querySelector("h1").focus(), { kind: "skip" });
  const side = sidebar(groups, search);
  side.addEventListener("click", (event) => event.target.closest("a") && open(false));
  fill(
    document.body,
    skip,
    el("div.shell", el("header.topbar", brand(), menu), side, main),
    h("div.toasts", { role: "status" }),
  );
  addEventListener("keydown", (event) => shortcut(event, search));
  tick();
  repeat(new AbortController().signal, tick);
  open(false);
  return { main, arrive: (pathname) => arrive(entries, pathname) };
}

function entry(section) {
  const tabs = section.tabs.filter(([, , right = "read"]) => can(right));
  if (tabs.length === 0) return null;
  const counted = counter(tabs.map(([, pathname]) => pathname));
  return { ...section, tabs, link: h("a", { href: `#${tabs[0][1]}` }, icon(section.icon), section.name, counted) };
}

function brand() {
  return h("a.brand", { href: "#/" }, h("img", { src: "/console/logo.svg", alt: "", width: 28, height: 28 }), "Brine");
}

function sidebar(groups, search) {
  const links = groups.map(([name, sections]) => [name && el("h2", name), sections.map((section) => section.link)]);
  return el(
    "aside.sidebar",
    brand(),
    can("run") && linkButton("Run a job", "#/run", { kind: "primary", iconName: "play" }),
    h("button.jump", { click: search }, icon("search"), "Jump to…", el("kbd", "/")),
    h("nav", { "aria-label": "Sections" }, links),
    el(
      "footer",
      h("a.clip", { href: "#/account" }, el("strong", session.user)),
      button(null, switchTheme, { kind: "quiet", iconName: "theme", name: "Switch between light and dark" }),
      button(null, logOut, { kind: "quiet", iconName: "leave", name: "Log out" }),
    ),
  );
}

async function logOut() {
  await remove("/session");
  location.replace("/");
}

function arrive(entries, pathname) {
  const place = pathname.replace(/^\/new\//, "/resources/");
  const holds = (start) => place === start || place.startsWith(`${start}/`);
  const current = entries.find(({ tabs, also }) => holds(also) || tabs.some(([, start]) => holds(start)));
  for (const { link } of entries) link.ariaCurrent = link === current?.link ? "page" : null;
  if (!current?.tabs.some(([, start]) => start === pathname) || current.tabs.length === 1) return null;
  const tab = ([label, start]) =>
    h("a", { href: `#${start}`, "aria-current": start === pathname && "page" }, label, counter([start]));
  return h("nav.tabs", { "aria-label": current.name }, current.tabs.map(tab));
}

function counter(pathnames) {
  const counted = pathnames.find((pathname) => pathname === "/keys" || pathname === "/approvals");
  return counted && h("span.waiting", { "data-page": counted }, waiting[counted]);
}

// Brings the counters and every "5 min ago" up to date.
async function tick() {
  for (const time of document.querySelectorAll("time")) {
    if (time.textContent !== relative(time.dateTime)) time.textContent = relative(time.dateTime);
  }
  try {
    const [status, approvals] = await Promise.all([get("/status"), list("/approvals")]);
    const shown = (n) => (n > 0 ? number(n) : "");
    Object.assign(waiting, { "/keys": shown(status.pending_keys), "/approvals": shown(approvals.length) });
  } catch {
    return; // the page itself says what is wrong
  }
  for (const span of document.querySelectorAll(".waiting")) span.textContent = waiting[span.dataset.page];
}

function shortcut(event, search) {
  if (document.querySelector("dialog") || event.altKey) return;
  const modified = event.ctrlKey || event.metaKey;
  const typing = event.target.matches("input, textarea, select");
  const actions = modified ? { k: search } : typing ? {} : { "/": search, r: () => go("#/run") };
  if (!actions[event.key]) return;
  event.preventDefault();
  actions[event.key]();
}
