// What it takes to see a cell again: the library's call, the case as YAML, and the command.

import { index } from "./data.js";
import { el, section } from "./dom.js";

const PLAIN_TEXT = /^(-?\.(inf|nan)|[a-z][\w-]*(\.[a-z]+)?)$/i;
const READ_AS_A_VALUE = /^(true|false|yes|no|on|off|null|none|nan|inf|infinity)$/i;

function flowYaml(value) {
  if (Array.isArray(value)) return `[${value.map(flowYaml).join(", ")}]`;
  if (value && typeof value === "object") {
    const pairs = Object.entries(value).map(([key, item]) => `${key}: ${flowYaml(item)}`);
    return `{${pairs.join(", ")}}`;
  }
  const isPlain = PLAIN_TEXT.test(value) && !READ_AS_A_VALUE.test(value);
  return isPlain ? value : JSON.stringify(value);
}

function caseYaml({ id, definition }) {
  const lines = Object.entries({ id, ...definition }).map(([key, v]) => `${key}: ${flowYaml(v)}`);
  return `cases:\n  - ${lines.join("\n    ")}\n`;
}

function shellWord(text) {
  return /^[\w@%+=:,./-]+$/.test(text) ? text : `'${text.replaceAll("'", `'"'"'`)}'`;
}

function snippet(name, title, text) {
  const code = el("pre", { tabindex: 0, "data-snippet": name }, text);
  const click = async ({ target }) => {
    getSelection().selectAllChildren(code);
    try {
      await navigator.clipboard.writeText(text);
      target.textContent = "Copied";
    } catch {
      target.textContent = "Selected"; // The browser allows no more here.
    }
  };
  const button = el("button", { type: "button", click, "aria-label": `Copy: ${title}` }, "Copy");
  return el("div", { class: "snippet" }, el("p", {}, el("strong", {}, title), button), code);
}

export function reproduceSection({ record, cell, backend, command, ownRerun }) {
  const [mark, quote] = backend.inPython
    ? [`'${index.mark}'`, JSON.stringify]
    : [index.mark, shellWord];
  const at = command.lastIndexOf(mark);
  const rerun = command.slice(0, at) + quote(record.id) + command.slice(at + mark.length);
  const composed = cell?.emulated.join(", ");
  return section(
    "Reproduce",
    snippet("command", "Rerun this cell", ownRerun ?? rerun),
    cell?.call && snippet("call", "The library's call", cell.call),
    composed && el("p", { class: "quiet" }, `* The adapter composed around it: ${composed}.`),
    snippet("yaml", record.file ? `The case, from ${record.file}` : "The case", caseYaml(record)),
  );
}
