// Words for numbers, problems and cells.

import { index } from "./data.js";
import { el } from "./dom.js";

const WHOLE = new Intl.NumberFormat("en");

export function counted(count, noun) {
  return `${WHOLE.format(count)} ${noun}${count === 1 ? "" : "s"}`;
}

export function times(shape) {
  return shape.join("×") || "a scalar";
}

export function mark(state) {
  return el("span", { class: `mark ${state}`, "aria-hidden": "true" }, index.states[state][0]);
}

export function causeOf(look) {
  return look.defect ?? look.causes.join(" + ");
}

export function verdictText(look) {
  if (look.is_surprise && look.verdict === "agree") return "unexpected pass";
  return look.defect ? "known defect" : causeOf(look) || look.verdict;
}

function perAxis(values) {
  return new Set(values).size === 1 ? values[0] : values.join(", ");
}

/** One line that tells a case from its neighbours, leaving out whatever is at its default. */
export function describeProblem({ problem, input, kernel, layers }) {
  const { op, axes, groups } = problem;
  const along = (name) => axes.map((axis) => axis[name]);
  const pads = axes.map((a) => (a.before === a.after ? a.before : `${a.before}+${a.after}`));
  const parts = [
    op !== "conv" && op,
    `${times(input)} ∗ ${times(kernel)}`,
    layers > 1 && `${layers} layers`,
    perAxis(along("stride")) !== 1 && `stride ${perAxis(along("stride"))}`,
    perAxis(along("dilation")) !== 1 && `dilation ${perAxis(along("dilation"))}`,
    problem.padding !== "valid" && problem.padding,
    !problem.padding && perAxis(pads) !== 0 && `pad ${perAxis(pads)}`,
    problem.border !== "zeros" && problem.border,
    groups > 1 && `${groups} groups`,
    problem.dtype !== "float32" && problem.dtype,
  ];
  return parts.filter(Boolean).join(" · ");
}

/** Write a number in at most about `room` characters, and never show a fraction as whole. */
export function briefNumber(value, room = 6) {
  if (!Number.isFinite(value)) return String(value).replace("Infinity", "∞");
  if (String(value).length <= room) return String(value);
  const size = Math.abs(value);
  if (size < 0.01 || size >= 10 ** (room - 1)) {
    return value.toExponential(Math.max(room - 6, 0)).replace("e+", "e");
  }
  return value.toPrecision(Math.max(room - 3, Math.floor(Math.log10(size)) + 1));
}

export function sentence(text) {
  return text && `${text[0].toUpperCase()}${text.slice(1)}${/[.?!]$/.test(text) ? "" : "."}`;
}
