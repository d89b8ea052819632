// The box that jumps to a page, a node or a job by a few typed letters.

import { to } from "../lib/address.js";
import { get } from "../lib/api.js";
import { el, fill, h, uniqueID } from "../lib/dom.js";
import { dialog } from "./actions.js";
import { input } from "./inputs.js";
import { muted } from "./parts.js";

const MOST_NODES = 6;

/** pages are [label, pathname]. */
export function openPalette(pages) {
  const options = h("div", { id: uniqueID(), role: "listbox", "aria-label": "Places", click: () => box.close() });
  const typed = input({
    role: "combobox",
    "aria-label": "A page, a node or a job id",
    "aria-controls": options.id,
    "aria-expanded": "true",
    placeholder: "A page, a node or a job id",
    input: search,
    keydown: steer,
  });
  const box = dialog("Jump to", typed, options);
  box.classList.add("palette");
  let chosen = 0;
  search();

  async function search() {
    const text = typed.value.trim();
    const named = pages.filter(([label]) => label.toLowerCase().includes(text.toLowerCase()));
    const places = named.map(([label, pathname]) => option(label, `#${pathname}`, "page"));
    fill(options, /^\d{20}$/.test(text) && option(text, to.job(text), "job"), places);
    choose(0);
    const found = text && (await get("/nodes/search", { text, limit: MOST_NODES }).catch(() => null));
    if (!found || text !== typed.value.trim()) return;
    options.append(...found.nodes.map(({ id, site }) => option(id, to.node(id), `node in ${site}`)));
    choose(chosen);
  }

  function choose(index) {
    const all = [...options.children];
    chosen = (index + all.length) % all.length || 0;
    for (const item of all) item.ariaSelected = item === all[chosen];
    typed.setAttribute("aria-activedescendant", all[chosen]?.id ?? "");
    all[chosen]?.scrollIntoView({ block: "nearest" });
  }

  function steer(event) {
    const action = {
      ArrowDown: () => choose(chosen + 1),
      ArrowUp: () => choose(chosen - 1),
      Enter: () => options.children[chosen]?.click(),
    }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
}

function option(label, href, kind) {
  return h("a", { href, id: uniqueID(), role: "option", tabindex: -1 }, el("span.clip", label), muted(kind));
}
