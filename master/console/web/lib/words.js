// Goes between a job's arguments and the line that one would type for them.

const WORD = /(?:[^\s'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+/gs;
const QUOTED = /\\(.)|'([^']*)'|"((?:[^"\\]|\\.)*)"/gs;
// Text that salt would read as something else: a number, a truth, a list, a map or a keyword.
const MISREAD = /^(?:$|[-+.]?\d|[\s[{'"]|\w+=(?!=)|(?:true|false|yes|no|on|off|null|none|~)$)/i;

/** Splits a line as a shell does, but expands nothing. */
export function split(line) {
  if (line.replaceAll(WORD, "").trim() !== "") {
    throw new Error("The arguments have a quote that is not closed, or end in a backslash.");
  }
  const unquote = (_, escaped, single, double) => escaped ?? single ?? double.replaceAll(/\\(["\\$`])/g, "$1");
  return (line.match(WORD) ?? []).map((word) => word.replaceAll(QUOTED, unquote));
}

/** Writes Salt's list of arguments, whose keywords are a last object marked __kwarg__, as a line. */
export function lineOf(args = []) {
  const keywords = ({ __kwarg__, ...named }) => Object.entries(named).map(([name, v]) => `${name}=${wordOf(v)}`);
  return args.flatMap((arg) => (arg?.__kwarg__ ? keywords(arg) : wordOf(arg))).join(" ");
}

/** Writes a function with its arguments. */
export function commandOf({ function: fun, args }) {
  return `${fun} ${lineOf(args)}`.trim();
}

/** Reports whether a function is known to heed test=True. Others, such as cmd.run, run for real with it. */
export function heedsTest(fun) {
  return /^(state\.(apply|sls|sls_id|highstate|single|high|top)|net\.load_(config|template))$/.test(fun);
}

/** Reports whether a call only previews its changes. */
export function isDryRun({ function: fun, args = [] }) {
  return heedsTest(fun) && args.some((arg) => arg?.__kwarg__ && arg.test === true);
}

/** Quotes a word for a shell, if it needs that. */
export function quote(word) {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

function wordOf(value) {
  if (value === null) return "None";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "string") return quote(MISREAD.test(value) ? JSON.stringify(value) : value);
  return quote(typeof value === "object" ? jsonOf(value) : String(value));
}

/** Is JSON.stringify for values that may hold large integers. */
export function jsonOf(value, indent) {
  const exact = (_, v) => (typeof v === "bigint" ? JSON.rawJSON(String(v)) : v);
  return JSON.stringify(value, exact, indent);
}
