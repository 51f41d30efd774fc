// Draw one plane as coloured squares, with its axes, its scale, and its numbers where they fit.

import { drawing, el, figure, range, svg } from "./dom.js";
import { peakOf } from "./planes.js";
import { briefNumber } from "./wording.js";

const WIDEST = 290;
const WIDEST_LINE = 960;
const PER_CHARACTER = 6.4;
// Above this strength of colour, a number on it would be hard to read.
const STRONGEST_UNDER_TEXT = 0.55;

export function strike(x, y, side) {
  return svg("path", { class: "strike", d: `M${x} ${y + side}l${side} ${-side}` });
}

/** Draw with indices along the left and the bottom. Each tick is its place and its text. */
export function withAxes([width, height], label, [down, across], ...children) {
  const left = Math.max(0, ...down.map(([, text]) => 4 + 6 * String(text).length));
  const ticks = [
    down.map(([y, text]) => svg("text", { class: "tick end", x: -3, y }, String(text))),
    across.map(([x, text]) => svg("text", { class: "tick", x, y: height + 8 }, String(text))),
  ];
  const moved = svg("g", { transform: `translate(${left} 0)` }, children, ticks);
  return drawing(left + width + 8, height + 13, label, moved);
}

/** A strip of colour between the values at its two ends. `kind` is a class of the style sheet. */
export function scale(kind, low, high) {
  const strip = el("span", { class: `strip ${kind}` });
  return el("p", { class: "scale" }, briefNumber(low), strip, briefNumber(high));
}

function ticksOf(count, first, side, room) {
  const step = Math.ceil(room / side);
  return range(count)
    .filter((place) => (first + place) % step === 0 || count === 1)
    .map((place) => [(place + 0.5) * side, first + place]);
}

function scaleOf(values, peak) {
  const others = values.filter((value) => !Number.isFinite(value)).length;
  const rest = others ? "the rest 0" : "all 0";
  const words = [others && `${others} NaN or ∞`, !peak && others < values.length && rest];
  return [
    peak > 0 && scale("diverging", -peak, peak),
    words.some(Boolean) && el("p", { class: "scale" }, words.filter(Boolean).join(", ")),
  ];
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
  const label = `${title}: ${values.length <= 25 ? texts.join(", ") : `${values.length} values`}`;
  const ticks = [
    plane.isFlat ? [] : ticksOf(rows, plane.top, side, 18),
    ticksOf(columns, plane.left, side, 8 + 6 * String(plane.left + columns).length),
  ];
  const picture = withAxes([columns * side, rows * side], label, ticks, squares, marks);
  // A row of numbers scrolls on a narrow screen, since shrinking would make it unreadable.
  const holder = plane.isFlat ? el("div", { class: "wide", tabindex: 0 }, picture) : picture;
  return figure(title, note ?? plane.label, holder, scaleOf(values, peak));
}
