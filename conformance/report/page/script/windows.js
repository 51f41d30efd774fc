// The padded grid with the first and the last window, each pixel's coverage, and dropped pixels.

import { index } from "./data.js";
import { drawing, el, figure, range, section, svg } from "./dom.js";
import { strike } from "./heatmap.js";
import { counted } from "./wording.js";

const MOST_LINES = 34;
const GAP = null;
const UNIT_AXIS = { size: 1, kernel: 1, stride: 1, dilation: 1, before: 0, after: 0, windows: 1 };

function pixelAt(position, size, border) {
  const wrap = (period) => ((position % period) + period) % period;
  if (border === "zeros") return position;
  if (border === "replicate") return Math.min(Math.max(position, 0), size - 1);
  if (border === "circular") return wrap(size);
  const repeat = border === "symmetric" ? 1 : 0;
  const period = repeat ? 2 * size : Math.max(2 * size - 2, 1);
  return wrap(period) < size ? wrap(period) : period - repeat - wrap(period);
}

function coverageOf({ size, kernel, stride, dilation, before, windows }, border) {
  const counts = new Uint32Array(size);
  const lastSeenBy = new Int32Array(size).fill(-1);
  for (let window = 0; window < windows; window++) {
    for (let tap = 0; tap < kernel; tap++) {
      const pixel = pixelAt(window * stride + tap * dilation - before, size, border);
      if (pixel >= 0 && pixel < size && lastSeenBy[pixel] !== window) {
        lastSeenBy[pixel] = window;
        counts[pixel]++;
      }
    }
  }
  return counts;
}

/** Lay out one axis. A long one shows its two ends, where everything of interest happens. */
function linesOf(axis, border, lost = []) {
  const { size, before, after, dilation, stride } = axis;
  const span = dilation * (axis.kernel - 1) + 1;
  const starts = [-before, Math.max(axis.windows - 1, 0) * stride - before];
  const first = Math.min(-before, 0);
  const length = Math.max(size, size + after, starts[1] + span) - first;
  const half = MOST_LINES / 2 - 5;
  const positions =
    length <= MOST_LINES
      ? range(length, first)
      : [...range(half, first), GAP, ...range(half, first + length - half)];
  const coverage = coverageOf(axis, border);
  return positions.map((position) => {
    if (position === GAP) return { isGap: true, spanned: [], tapped: [] };
    const spanned = starts.map((start) => position >= start && position < start + span);
    return {
      position,
      isPixel: position >= 0 && position < size,
      isBeyond: position >= size + Math.max(after, 0),
      coverage: lost.includes(position) ? 0 : coverage[position],
      spanned,
      tapped: starts.map((start, end) => spanned[end] && (position - start) % dilation === 0),
    };
  });
}

function windowFrame(rows, columns, side, end) {
  const extent = (lines) => {
    const from = lines.findIndex((line) => line.spanned[end]);
    return [from * side, (lines.findLastIndex((line) => line.spanned[end]) - from + 1) * side];
  };
  const [[x, width], [y, height]] = [extent(columns), extent(rows)];
  return svg("rect", { x, y, width, height, rx: 2, class: `window ${end ? "last" : "first"}` });
}

function gridDrawing(problem, [down, across], lost, label) {
  const isValid = problem.axes.every((axis) => axis.windows > 0 && axis.size > 0);
  const [rows, columns] = [down, across].map((axis, n) => linesOf(axis, problem.border, lost[n]));
  const side = Math.max(Math.min(Math.floor(440 / Math.max(rows.length, columns.length)), 28), 14);
  const most = (lines) => Math.max(1, ...lines.map((line) => line.coverage ?? 0));
  const peak = most(rows) * most(columns);
  const isDilated = down.dilation > 1 || across.dilation > 1;
  const parts = rows.flatMap((row, y) =>
    columns.map((column, x) => {
      const box = { x: x * side, y: y * side, width: side, height: side };
      const centre = {
        x: box.x + side / 2,
        y: box.y + side / 2,
        "font-size": Math.min(side * 0.55, 11),
      };
      if (row.isGap || column.isGap) return svg("text", centre, "·");
      if (row.isBeyond || column.isBeyond) return null;
      const isPixel = row.isPixel && column.isPixel;
      const count = isPixel && isValid ? row.coverage * column.coverage : 0;
      const taps = isDilated ? [0, 1].filter((end) => row.tapped[end] && column.tapped[end]) : [];
      const shade = {
        class: "square positive",
        "fill-opacity": count && 0.08 + (0.4 * count) / peak,
      };
      const isLost = isPixel && isValid && !count;
      return [
        svg("rect", { ...box, ...(isPixel ? shade : { class: "pad" }) }),
        isLost && [svg("rect", { ...box, class: "lost" }), strike(box.x, box.y, side)],
        taps.map((end) => {
          const ring = { cx: centre.x, cy: centre.y, r: side / 2 - 2 - end };
          return svg("circle", { ...ring, class: `tap ${end ? "last" : "first"}` });
        }),
        count > 0 && count < (side < 20 ? 100 : 1000) && svg("text", centre, count),
      ];
    }),
  );
  const frames = (isValid ? [0, 1] : [0]).map((end) => windowFrame(rows, columns, side, end));
  return drawing(columns.length * side, rows.length * side, label, parts, frames);
}

/** A negative pad cuts pixels off, and a transposed convolution's pad crops its output. */
function padsText({ before, after }, isTransposed) {
  const side = (cells, where) => {
    const verb = (isTransposed ? ["extend", "crop"] : ["cut", "pad"])[cells < 0 ? 0 : 1];
    return cells !== 0 && `${verb} ${Math.abs(cells)} ${where}`;
  };
  const sides = [side(before, "before"), side(after, "after")].filter(Boolean);
  return sides.length ? ` (${sides.join(", ")})` : "";
}

/** `dropped` adds the pixels that a later layer of a stack loses. */
function gridFigures(title, problem, dropped) {
  const { axes } = problem;
  const names = index.lines[axes.length];
  // A volume is shown from the front and from above.
  const faces = {
    1: [[-1, 0]],
    2: [[0, 1]],
    3: [
      [1, 2],
      [0, 2],
    ],
  }[axes.length];
  return faces.map((face) => {
    const note = face
      .filter((n) => axes[n])
      .map(
        (n) => counted(axes[n].size, names[n]) + padsText(axes[n], problem.op === "conv-transpose"),
      )
      .join(", ");
    const pair = face.map((n) => axes[n] ?? UNIT_AXIS);
    const lost = face.map((n) => dropped?.[n]);
    return figure(
      title,
      note,
      gridDrawing(problem, pair, lost, `${title}: the padded grid, ${note}`),
    );
  });
}

function swatch(classes, words) {
  const sample = svg("rect", { x: 1, y: 1, width: 12, height: 12, class: classes });
  return el(
    "span",
    {},
    svg("svg", { width: 14, height: 14, "aria-hidden": "true" }, sample),
    words,
  );
}

export function windowsSection({ problem, solved, layers, layer, dropped, backend }) {
  const isTransposed = problem.op === "conv-transpose";
  const lostWords = layers.length > 1 ? "reaches no output of the stack" : "dropped pixel";
  const words = isTransposed
    ? ["first input's stamp", "last input's stamp", "cropped", "no input reaches it"]
    : ["first window", "last window", `padding (${problem.border})`, lostWords];
  const count = isTransposed
    ? "The grid is the output. A number counts the inputs that add to that pixel"
    : "A number counts the windows that read that pixel";
  return section(
    `Windows${layers.length > 1 ? ` of layer ${layer + 1}` : ""}`,
    el(
      "div",
      { class: "figures" },
      gridFigures("Reference", problem, layers.length > 1 && dropped),
      solved && gridFigures(backend.label, solved),
    ),
    el(
      "p",
      { class: "legend" },
      ["window first", "window last", "pad", "lost"].map((classes, n) => swatch(classes, words[n])),
      problem.axes.some((axis) => axis.dilation > 1) && el("span", {}, "○ a dilated kernel's tap"),
      el("span", {}, count, problem.axes.length === 3 && ", within the plane", "."),
    ),
  );
}
