// What the words in the search box match.

import { index, rowAt } from "./data.js";

const loweredIds = index.rows.map(([id]) => id.toLowerCase());
const groupTexts = index.groups.map((group) => group.flat().join(" ").toLowerCase());
const kindTexts = index.kinds.map((kind) => kind.join(" ").toLowerCase());

const along = (problem, name) => problem.axes.map((axis) => axis[name]);
const padsOf = (problem) => [...along(problem, "before"), ...along(problem, "after")];
const inputSize = (p) => along(p, p.op === "conv-transpose" ? "windows" : "size");

/** The values that a setting has in a problem. One of them must be the number searched for. */
const SETTINGS = {
  stride: (problem) => along(problem, "stride"),
  dilation: (problem) => along(problem, "dilation"),
  kernel: (problem) => along(problem, "kernel"),
  pad: padsOf,
  padding: padsOf,
  groups: (problem) => [problem.groups],
  batch: (problem) => [problem.batch],
};
const TERM = new RegExp(`(${Object.keys(SETTINGS).join("|")})[\\s=:]+(\\d+)(?!\\S)|\\S+`, "g");

function sizeTest(size) {
  return (row) => {
    const { problem, input, kernel } = rowAt(row);
    const shapes = [inputSize(problem), along(problem, "kernel"), input, kernel];
    return shapes.some((shape) => shape.join("x") === size);
  };
}

function wordTest(word) {
  const inGroup = groupTexts.map((text) => text.includes(word));
  const inKind = kindTexts.map((text) => text.includes(word));
  return (row, group, kind) => inGroup[group] || inKind[kind] || loweredIds[row].includes(word);
}

/**
 * Return a test for each term. `stride 2` and `28x28` are about the problem. Any other word may be
 * in the id, the family, a tag, the description, the op, the dtype or the border.
 */
export function searchTests(text) {
  const terms = text.toLowerCase().replaceAll("×", "x").matchAll(TERM);
  return [...terms].map(([term, setting, number]) => {
    if (setting) return (row) => SETTINGS[setting](rowAt(row).problem).includes(Number(number));
    return /^\d+(x\d+)+$/.test(term) ? sizeTest(term) : wordTest(term);
  });
}
