// Starts the console: the login, and then the page that the address names.

import { here } from "./lib/address.js";
import { get, session } from "./lib/api.js";
import { fill } from "./lib/dom.js";
import { login } from "./pages/login.js";
import { pageAt } from "./routes.js";
import { button, linkButton } from "./ui/actions.js";
import { card, empty, heading, prose } from "./ui/parts.js";
import { shell } from "./ui/shell.js";
import { applyTheme } from "./ui/theme.js";

applyTheme();
const known = here().pathname !== "/login" && (await get("/session").catch(() => null));
const { user, rights, csrf = "" } = known || (await login());
Object.assign(session, { user, rights, csrf });
session.addEventListener("ended", () => location.reload());

const frame = shell();
let visit = new AbortController();
addEventListener("hashchange", show);
await show();

/** Shows the page that the address names. The page before stays until that one is ready. */
async function show() {
  visit.abort();
  visit = new AbortController();
  const { signal } = visit;
  const { pathname, query } = here();
  if (pathname === "/login") return location.reload();
  document.querySelector("dialog")?.close();
  frame.main.ariaBusy = "true";
  const content = await draw(pathname, { query, signal });
  if (signal.aborted) return;
  fill(frame.main, frame.arrive(pathname), content);
  frame.main.ariaBusy = null;
  const name = frame.main.querySelector("h1");
  document.title = `${name.textContent} · Brine`;
  (frame.main.querySelector("[autofocus]") ?? name).focus({ preventScroll: true });
  scrollTo(0, 0);
}

async function draw(pathname, context) {
  try {
    const { page, parameters } = await pageAt(pathname);
    return await page({ ...context, ...parameters });
  } catch (error) {
    return failure(error);
  }
}

function failure({ code, message }) {
  const home = linkButton("Go to the overview", "#/");
  const [name, iconName, what, action] = {
    not_found: ["Not found", "search", "There is nothing at this address", home],
    forbidden: ["Not allowed", "lock", "Your roles do not open this page", home],
  }[code] ?? ["Something went wrong", "alert", "This page could not be loaded", button("Try again", show)];
  return [heading(name), card(null, empty(iconName, what, prose(message), action))];
}
