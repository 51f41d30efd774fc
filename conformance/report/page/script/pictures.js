// A cell's numbers: its operands, the two outputs and their difference, one plane at a time.

import { el, picker, range, section, show } from "./dom.js";
import { heatmap } from "./heatmap.js";
import { errorsOf, peakOf, planarAxes, planeOf, turned } from "./planes.js";
import { wholeFigures } from "./whole.js";
import { briefNumber, counted, times } from "./wording.js";

// Every operator maps between three spaces. These are the leading axes of each; 3-D adds the last.
const SPACES = {
  image: ["item", "channel", "imageSlice"],
  windows: ["item", "filter", "windowSlice"],
  kernel: ["filter", "member", "kernelSlice"],
};
const SIDES = {
  conv: { input: "image", output: "windows" },
  "conv-transpose": { input: "windows", output: "image" },
  "grad-input": { input: "image", output: "image" },
  "grad-kernel": { input: "image", output: "kernel" },
};

function axesOf(role, op) {
  const own = { input: SIDES[op].input, kernel: "kernel", grad_output: "windows" }[role];
  return SPACES[own ?? SIDES[op].output];
}

function pickerTitles(op) {
  const [image, windows] = op === "conv-transpose" ? ["Output", "Input"] : ["Input", "Output"];
  return {
    item: "Batch item",
    filter: `${windows} channel`,
    channel: `${image} channel`,
    windowSlice: `${windows} slice`,
    imageSlice: `${image} slice`,
    kernelSlice: "Kernel slice",
  };
}

/** Return the indices that each picker offers: the output's where it has the axis. */
function choicesOf(tensors, op) {
  const choices = {};
  for (const role of ["expected", "input", "grad_output", "kernel"]) {
    const tensor = tensors[role];
    const leading = tensor ? tensor.shape.length - planarAxes(tensor) : 0;
    for (const [axis, name] of axesOf(role, op).slice(0, leading).entries()) {
      choices[name] ??= range(tensor.size[axis], tensor.start[axis]);
    }
  }
  return choices;
}

/** A filter meets only the channels of its group, so choosing one may move the other. */
function keepInGroup(chosen, leader, { channels, filters, groups }) {
  const [inputs, outputs] = [channels / groups, filters / groups];
  if (leader === "channel") {
    chosen.filter = Math.floor(chosen.channel / inputs) * outputs + (chosen.filter % outputs);
  } else {
    chosen.channel = Math.floor(chosen.filter / outputs) * inputs + (chosen.channel % inputs);
  }
  chosen.member = chosen.channel % inputs;
}

function droppedTest(dropped, plane) {
  if (!dropped || !plane) return undefined;
  const [slices, rows, columns] = [[], [], ...dropped].slice(-3).map((list) => new Set(list));
  return (row, column) => slices.has(plane.at[2]) || rows.has(row) || columns.has(column);
}

function gradientNote(actual, isDropped) {
  const lost = actual.values.filter((_, at) =>
    isDropped(actual.top + Math.floor(at / actual.columns), actual.left + (at % actual.columns)),
  );
  const leaks = lost.filter((value) => value !== 0).length;
  const finding = leaks ? `the gradient leaks into ${leaks}` : "the gradient is exactly 0 in all";
  return lost.length > 0 && `Of the ${counted(lost.length, "dropped pixel")} shown, ${finding}.`;
}

function operandFigures({ tensors, problem }, plane, dropped, chosen) {
  const [input, kernel, gradient] = ["input", "kernel", "grad_output"].map((role) => plane(role));
  const depth = tensors.kernel?.shape[2];
  // In 3-D the turn reverses the slices too.
  const opposite = kernel && plane("kernel", { kernelSlice: depth - 1 - chosen.kernelSlice });
  const bias = tensors.bias && planeOf(tensors.bias, []);
  const channel = chosen[problem.op === "conv-transpose" ? "channel" : "filter"];
  const added = bias?.values[channel - bias.left];
  const one = { ...bias, columns: 1, left: channel, values: [added], label: `[${channel}]` };
  return [
    input && heatmap("Input", input, { isDropped: droppedTest(dropped, input) }),
    gradient && heatmap("Gradient of the output", gradient),
    kernel &&
      el(
        "div",
        { class: "figures" },
        heatmap("Kernel", kernel),
        opposite && heatmap("Turned 180°", turned(opposite), { note: "for comparison" }),
      ),
    added !== undefined && heatmap("Bias", one),
  ];
}

function outputFigures({ tensors, problem, cell }, plane, dropped) {
  const [expected, actual, wrong] = ["expected", "actual", "wrong"].map((role) => plane(role));
  if (!expected) return [[], []];
  const isDropped = problem.op === "grad-input" ? droppedTest(dropped, expected) : undefined;
  const isWrong = (at) => wrong?.values[at];
  const peak = peakOf(expected, actual);
  const isComparable = actual && times(tensors.actual.shape) === times(tensors.expected.shape);
  const errors = isComparable && errorsOf(actual, expected);
  const figures = [
    heatmap("Expected", expected, { peak, isDropped }),
    actual && heatmap("Actual", actual, { peak, isDropped }),
    errors && heatmap("Error", errors, { isWrong, note: "actual − expected" }),
    expected.values.length > 1 &&
      problem.op === "grad-kernel" &&
      problem.axes.length < 3 &&
      heatmap("Expected, turned 180°", turned(expected), { peak, note: "for comparison" }),
  ];
  const isRounded = errors && cell.verdict === "agree" && peakOf(errors) > 0;
  const notes = [
    tensors.actual && !isComparable && "The shapes differ, so there is no map of errors.",
    isRounded && `Errors of up to ${briefNumber(peakOf(errors))} are within the tolerance.`,
    isDropped && isComparable && gradientNote(actual, isDropped),
  ];
  return [figures, notes];
}

function sceneNotes({ scene, tensors, layers }) {
  const total = tensors.expected?.shape.reduce((product, side) => product * side);
  const isCut = Object.values(tensors).some((t) => !t.span && times(t.shape) !== times(t.size));
  return [
    layers.length > 1 && `This is layer ${scene.layer + 1}, judged on data of its own.`,
    scene.is_measurement && "The case's own numbers passed. This call lit one line of pixels.",
    scene.wrong &&
      `Red frames mark what differs from the reference: ${scene.wrong.toLocaleString("en")} of ` +
        `${counted(total, "output")}. The worst is at [${scene.focus.join(", ")}].`,
    isCut && `These maps zoom in on ${scene.wrong ? "that place" : "a part of each large tensor"}.`,
    tensors["expected.whole"] && "On the whole pictures, a green frame marks the zoom.",
  ];
}

export function numbersSection(details) {
  const { scene, tensors, problem } = details;
  const choices = choicesOf(tensors, problem.op);
  const outputAxes = axesOf("expected", problem.op);
  const chosen = { item: 0, channel: 0, filter: 0 };
  for (const [name, indices] of Object.entries(choices)) chosen[name] = indices[0];
  for (const [axis, name] of outputAxes.entries())
    chosen[name] = scene.focus?.[axis] ?? chosen[name];
  if (problem.op === "grad-kernel") chosen.channel = chosen.member ?? 0;
  else if (problem.op !== "conv") chosen.filter = choices.filter?.[0] ?? 0;
  const worst = { ...chosen };
  const dropped = !scene.is_measurement && details.dropped;
  const body = el("div");
  const menus = Object.entries(pickerTitles(problem.op))
    .filter(([name]) => choices[name]?.length > 1)
    .map(([name, title]) => {
      const isWorst = (value) => scene.wrong && outputAxes.includes(name) && value === worst[name];
      const options = choices[name].map((n) => [n, isWorst(n) ? `${n} (worst)` : `${n}`]);
      return picker(name, title, options, (event) => {
        chosen[name] = Number(event.target.value);
        draw(name);
      });
    });

  function draw(leader) {
    if (leader === "channel" || leader === "filter") keepInGroup(chosen, leader, problem);
    for (const { control } of menus) control.value = chosen[control.name];
    const plane = (role, changes) => {
      const wanted = axesOf(role, problem.op).map((name) => ({ ...chosen, ...changes })[name]);
      return tensors[role] && planeOf(tensors[role], wanted);
    };
    const [outputs, notes] = outputFigures(details, plane, dropped);
    show(
      body,
      el(
        "div",
        { class: "figures apart" },
        [operandFigures(details, plane, dropped, chosen), outputs].map((figures) =>
          el("div", { class: "figures" }, figures),
        ),
      ),
      el(
        "p",
        { id: "picture-notes" },
        [...sceneNotes(details), ...notes].filter(Boolean).join(" "),
      ),
    );
  }

  draw(outputAxes.includes("channel") ? "channel" : "filter");
  const isStruck = dropped && problem.op !== "conv-transpose" && dropped.flat().length > 0;
  const key = `Blue is positive, orange negative, violet NaN or ∞.${isStruck ? " The pixels that the reference drops are struck through." : ""}`;
  return section(
    "Numbers",
    wholeFigures(details, problem.op === "grad-input" ? { output: dropped } : { input: dropped }),
    menus.length > 0 && el("div", { class: "fields" }, menus),
    body,
    el("p", { class: "quiet" }, key),
  );
}
