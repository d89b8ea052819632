// The login: by a password, by an identity provider, or by the ticket in a one-time link.

import { here } from "../lib/address.js";
import { list, post } from "../lib/api.js";
import { el, fill, h } from "../lib/dom.js";
import { form, linkButton, submit } from "../ui/actions.js";
import { field, input, select } from "../ui/inputs.js";
import { body, card, code, notice } from "../ui/parts.js";

/** Gives the session once there is one. Any other address than /login is kept, so that a link leads on to its page. */
export async function login() {
  const { pathname, query } = here();
  if (pathname === "/login") history.replaceState(null, "", "#/");
  try {
    if (query.ticket) return await post("/session", { ticket: query.ticket });
    return askForPassword(await list("/session/methods"), query.error);
  } catch (error) {
    return askForPassword(await list("/session/methods").catch(() => []), error.message);
  }
}

function askForPassword(methods, problem) {
  const { promise, resolve } = Promise.withResolvers();
  const typed = methods.filter((method) => !method.url).map(({ id }) => [id, nameOf(id)]);
  const user = input({ name: "user", required: true, autocomplete: "username" });
  const password = input({ name: "password", type: "password", required: true, autocomplete: "current-password" });
  const method = select(typed, { name: "method" });
  const passwordForm = form(
    [field("User", user), field("Password", password), typed.length > 1 && field("Account", method)],
    submit("Log in"),
    async () => resolve(await post("/session", { user: user.value, password: password.value, method: method.value })),
  );
  const providers = methods.filter(({ url }) => url).map(({ id, url }) => linkButton(`Log in with ${nameOf(id)}`, url));
  const content = el(
    "main.stack",
    h("img", { src: "/console/logo.svg", alt: "", width: 52, height: 52 }),
    el("h1", "Log in to Brine"),
    card(null, body(problem && notice("bad", problem), passwordForm, providers)),
    el("p.muted", "No account yet? On a master, ", code("brine user link"), " prints a link that logs you in."),
  );
  fill(document.body, el("div.login", content));
  addEventListener("hashchange", () => content.isConnected && location.reload());
  user.focus();
  return promise;
}

function nameOf(method) {
  return method === "password" ? "Brine" : method.slice(method.indexOf(":") + 1);
}
