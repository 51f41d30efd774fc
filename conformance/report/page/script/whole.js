// Large tensors as a whole, scaled down, with the dropped edges and a frame around the zoom.

import { el, figure, svg } from "./dom.js";
import { scale, withAxes } from "./heatmap.js";
import { planarAxes } from "./planes.js";
import { times } from "./wording.js";

const LONGEST = 222;
const THINNEST_MARK = 3;
// More marks than this would cover the picture.
const MOST_MARKS = 12;
const SCALES = { photo: "grey", "heat-map": "diverging", "error-map": "errors" };

/** Return a tensor's last two numbers of this kind. A signal counts as one row. */
function inPlane(tensor, numbers, missing) {
  return [missing, ...numbers.slice(-planarAxes(tensor))].slice(-2);
}

function planeNote({ dtype, shape, start }) {
  const size = times(shape.slice(-planarAxes({ shape })));
  if (dtype === "error-map") return `${size}, the largest error in any plane`;
  if (dtype === "photo") return `${size}, ${shape[1] === 3 ? "in colour" : "in grey"}`;
  return `${size}, plane [${start.join(", ")}]`;
}

/** Join neighbouring lines into runs, each as its first line and its length. */
function runsOf(lines) {
  const runs = [];
  for (const line of lines) {
    const last = runs.at(-1);
    if (last && last[0] + last[1] === line) last[1]++;
    else runs.push([line, 1]);
  }
  return runs;
}

function wholeFigure(title, picture, crop, dropped) {
  const [rows, columns] = inPlane(picture, picture.shape, 1);
  const unit = LONGEST / Math.max(rows, columns);
  const [height, width] = [rows, columns].map((size) => Math.max(size * unit, 24));
  const [down, across] = [height / rows, width / columns];
  const box = (top, left, tall, wide, classes) => {
    const [h, w] = [tall * down, wide * across].map((size) => Math.max(size, THINNEST_MARK));
    const [y, x] = [Math.min(top * down, height - h), Math.min(left * across, width - w)];
    return svg("rect", { x, y, width: w, height: h, class: classes });
  };
  const runs = [[], [], ...(dropped || [])].slice(-2).map(runsOf);
  const isCrowded = runs.some((own) => own.length > MOST_MARKS);
  const [lostRows, lostColumns] = isCrowded ? [[], []] : runs;
  const zoom = [...inPlane(crop, crop.start, 0), ...inPlane(crop, crop.size, 1)];
  const image = svg("image", {
    href: `data:image/png;base64,${picture.data}`,
    width,
    height,
    preserveAspectRatio: "none",
    class: picture.dtype,
  });
  const ends = (size, length) => [
    [Math.min(5, length / 2), 0],
    [length - 5, size - 1],
  ];
  const drawn = withAxes(
    [width, height],
    `${title}, whole`,
    [rows > 1 ? ends(rows, height) : [], ends(columns, width)],
    svg("rect", { width, height, class: "frame" }),
    image,
    lostRows.map(([row, count]) => box(row, 0, count, columns, "dropped-line")),
    lostColumns.map(([column, count]) => box(0, column, rows, count, "dropped-line")),
    box(...zoom, "zoom"),
  );
  const hasScale = picture.span[0] < picture.span[1];
  return figure(
    title,
    planeNote(picture) + (isCrowded ? "; too many dropped lines to mark" : ""),
    drawn,
    hasScale && scale(SCALES[picture.dtype], ...picture.span),
  );
}

/** `dropped` has the lines to mark on the input, and on the outputs. */
export function wholeFigures({ tensors, cell }, dropped) {
  const figures = [
    ["Whole input", "input", dropped.input],
    ["Whole expected output", "expected", dropped.output],
    ["Whole actual output", "actual", dropped.output],
    ["Wrong elements", "wrong"],
  ]
    .filter(([, name]) => tensors[`${name}.whole`])
    // Where the backend agrees, its own output shows all that the expected one would.
    .filter(([, name]) => name !== "expected" || cell.verdict !== "agree")
    .map(([title, name, lines]) =>
      wholeFigure(title, tensors[`${name}.whole`], tensors[name], lines),
    );
  const isRight = figures.length > 0 && cell.verdict === "agree" && tensors["actual.whole"];
  const nothingWrong = isRight && figure("Wrong elements", "none, in any plane");
  return figures.length > 0 && el("div", { class: "figures" }, figures, nothingWrong);
}
