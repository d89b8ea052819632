// Hands text to the user as a file.

import { h } from "./dom.js";

export function saveFile(name, text) {
  const address = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  h("a", { href: address, download: name }).click();
  URL.revokeObjectURL(address);
}

/** Writes rows as CSV. A cell that a spreadsheet would take for a formula gets an apostrophe before it. */
export function csv(rows) {
  const cell = (value) => {
    const text = String(value ?? "").replace(/^(?=\s*[=+\-@]|[\t\r])/, "'");
    return `"${text.replaceAll('"', '""')}"`;
  };
  return rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("");
}
