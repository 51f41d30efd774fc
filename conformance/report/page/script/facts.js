// The four findings of a cell: agreement, the flip, the output's shape and dropped edges.

import { index } from "./data.js";
import { el } from "./dom.js";
import { VIEWS } from "./faces.js";
import { causeOf, counted, mark, sentence, times } from "./wording.js";

const GATE = {
  failed: "This fails the run.",
  differs: "The backend declares this, so it passes.",
  defect: "A known defect in a shipped case passes.",
  baselined: "The baseline lists this, so it passes.",
};

const UNKNOWN_BECAUSE = {
  values: "no convention reproduces the output",
  shape: "no convention gives an output of this shape",
  dtype: "the output has the wrong dtype, so its values were not judged",
  arguments: "the call changed its arguments, so its values were not judged",
  repeatability: "two calls on the same numbers gave different outputs",
  declaration: "the output contradicts the backend's declaration",
};

function noOutput({ cell, record }) {
  if (!record.shape) return "The problem is invalid, so there is no output to tell by.";
  if (cell.verdict === "differs")
    return "Unknown, since the layers' shapes no longer fit together.";
  if (cell.causes.length) return `Unknown, because of the fault: ${cell.causes[0]}.`;
  if (cell.verdict !== "mismatch") return "Unknown, since the backend gave no output.";
  return `Unknown, since ${UNKNOWN_BECAUSE[cell.aspect ?? "values"]}.`;
}

function agreementFact({ cell, look, pictures }) {
  const hasSpread = pictures.some(({ scene }) => scene.signs?.includes("nan-spread"));
  const match =
    cell.verdict === "agree" &&
    (hasSpread
      ? "NaN or Inf reaches outputs whose windows hold none. That passes, because the backend " +
        "declares a transform, or fills the holes of a dilated kernel with zeros."
      : "Every element is the reference's, within its tolerance.");
  const notes = [sentence(cell.surprise), GATE[look.state]].filter(Boolean).join(" ");
  return [el("p", {}, sentence(cell.detail) || match), notes && el("p", { class: "quiet" }, notes)];
}

/** What the tables of answers and conventions say on the strength of this cell. */
export function claims(details) {
  const items = Object.entries(details.claims).map(([topic, [text, departs]]) =>
    el(
      "li",
      { class: departs && "departs" },
      `${topic}: `,
      el("strong", {}, departs && "≠ ", text),
    ),
  );
  return items.length > 0 && el("ul", { id: "claims", "aria-label": "This case shows" }, items);
}

function flipFact(details) {
  const { cell, record } = details;
  const texts = {
    yes: "The kernel is turned 180°: true convolution, where the reference correlates.",
    no: "The kernel is not turned 180°.",
    "cannot-tell": "This case cannot tell: a kernel turned 180° fits the output as well.",
  };
  if (cell.causes.includes("flip-axis")) return el("p", {}, "Only some axes are mirrored.");
  return el("p", {}, (record.shape && texts[cell.flip]) || noOutput(details));
}

function rules(lines, formulas) {
  return formulas.map((formula, axis) =>
    el("p", { class: "rule" }, el("small", {}, `${lines[axis]}s`), el("code", {}, formula)),
  );
}

function shapeFact({ cell, record, look, layers }, lines) {
  const { op } = layers[0];
  const formula =
    op === "conv-transpose"
      ? "(n - 1) * stride + span - before - after + output padding"
      : "floor((n + before + after - span) / stride) + 1";
  const lead = [
    look.shape !== "same" && record.shape && `The reference gives ${times(record.shape)}.`,
    op.startsWith("grad") && `A gradient has the ${op.slice(5)}'s shape. The windows number`,
    layers.length > 1 && "In the last layer,",
  ];
  return [
    el("p", { class: "quiet" }, [...lead.filter(Boolean), formula].join(" ")),
    rules(lines, record.shape_rule ?? []),
    cell.shape_rule && [el("p", {}, "This backend:"), rules(lines, cell.shape_rule)],
  ];
}

function lostLines(dropped, lines) {
  const parts = dropped.map((indices, axis) => {
    const listed = indices.slice(0, 8).join(", ") + (indices.length > 8 ? ", …" : "");
    return indices.length > 0 && `${counted(indices.length, lines[axis])} (${listed})`;
  });
  return parts.filter(Boolean).join(" and ") || "nothing";
}

function edgesFact(details, lines) {
  const { cell, record, look, problem } = details;
  if (!record.shape) return el("p", {}, noOutput(details));
  if (!record.dropped) {
    return el("p", {}, "A transposed convolution spreads its input, and its padding crops.");
  }
  const isSame = look.dropped === "same";
  const own = cell.dropped ? `This backend drops ${lostLines(cell.dropped, lines)}.` : "";
  const isZeroed = problem.op === "grad-input" && record.dropped.flat().length > 0;
  return [
    !isSame && el("p", {}, own || noOutput(details)),
    el("p", {}, isSame ? sentence(record.edges) : `In the reference, ${record.edges}.`),
    isZeroed && el("p", {}, "A dropped pixel's gradient must be exactly 0."),
    cell.measured &&
      el(
        "p",
        { class: "quiet" },
        `Measured by lighting pixels: the backend drops ${lostLines(cell.measured.dropped, lines)}.`,
      ),
  ];
}

export function facts(details, row) {
  const lines = index.lines[details.problem.axes.length];
  const bodies = { agreement: agreementFact, flip: flipFact, shape: shapeFact, edges: edgesFact };
  const cards = Object.entries(bodies).map(([name, body]) => {
    const [tone, text] = VIEWS[name].face(details.look, row);
    const isCause = name === "agreement" && text === causeOf(details.look);
    return el(
      "section",
      { class: `fact is-${tone}`, "data-fact": name },
      el("h3", {}, VIEWS[name].title),
      el("p", { class: "headline" }, mark(tone), " ", isCause && "differs: ", text),
      body(details, lines),
    );
  });
  return el("div", { class: "facts" }, cards);
}
