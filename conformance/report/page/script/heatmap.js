// Draw one plane as coloured squares, with its numbers where there is room for them.

import { drawing, figure, svg } from "./dom.js";
import { peakOf } from "./planes.js";
import { briefNumber } from "./wording.js";

const WIDEST = 310;
const WIDEST_LINE = 960;
const PER_CHARACTER = 6.4;
// Above this strength of colour, a number on it would be hard to read.
const STRONGEST_UNDER_TEXT = 0.55;

export function strike(x, y, side) {
  return svg("path", { class: "strike", d: `M${x} ${y + side}l${side} ${-side}` });
}

/** `isWrong` takes a value's number in the plane; `isDropped` its row and column in the tensor. */
export function heatmap(title, plane, { peak = peakOf(plane), isWrong, isDropped, note } = {}) {
  const { rows, columns, values } = plane;
  const texts = values.map((value) => briefNumber(value));
  const needed = 4 + PER_CHARACTER * Math.max(2, ...texts.map((text) => text.length));
  const room = (plane.isFlat ? WIDEST_LINE : WIDEST) / Math.max(rows, columns);
  const side = Math.floor(Math.min(room, Math.max(needed, 32)));
  const hasNumbers = side >= 0.8 * needed;
  const marks = [];
  const squares = values.map((value, at) => {
    const [row, column] = [Math.floor(at / columns), at % columns];
    const box = { x: column * side, y: row * side, width: side, height: side };
    const [y, x] = [plane.top + row, plane.left + column];
    const tone = Number.isFinite(value) ? (value < 0 ? "negative" : "positive") : "non-finite";
    const strength = Number.isFinite(value) ? Math.abs(value) / (peak || 1) : 1;
    // Anything but zero stays visible, however small it is beside the peak.
    const opacity = strength && (0.1 + 0.9 * strength) * (hasNumbers ? STRONGEST_UNDER_TEXT : 1);
    if (isDropped?.(y, x)) marks.push(strike(box.x, box.y, side));
    if (isWrong?.(at)) marks.push(svg("rect", { ...box, class: "wrong" }));
    if (hasNumbers) {
      const centre = { x: box.x + side / 2, y: box.y + side / 2 };
      marks.push(
        svg("text", { ...centre, "font-size": Math.min(11, (11 * side) / needed) }, texts[at]),
      );
    }
    const hint = svg("title", {}, `[${plane.isFlat ? x : `${y}, ${x}`}] = ${value}`);
    const classes = `square ${tone}${side < 12 ? " fine" : ""}`;
    return svg("rect", { ...box, class: classes, "fill-opacity": opacity }, hint);
  });
  const summary = values.length <= 25 ? texts.join(", ") : `up to ±${briefNumber(peakOf(plane))}`;
  const picture = drawing(columns * side, rows * side, `${title}: ${summary}`, squares, marks);
  const caption = [
    note ?? plane.label,
    !hasNumbers && (values.every((value) => value === 0) ? "all 0" : `up to ±${briefNumber(peak)}`),
  ];
  return figure(title, caption.filter(Boolean).join(" · "), picture);
}
