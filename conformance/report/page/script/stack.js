// A stack of layers from the side: how the width shrinks, and how far one output sees.

import { drawing, el, figure, section, svg } from "./dom.js";
import { counted, times } from "./wording.js";

const BAR_ROOM = 300;
const LABEL_ROOM = 240;

export function stackSection({ layers, record, cell }) {
  const sizesOf = (layer, side) => {
    const isImage = (side === "in") !== (layer.op === "conv-transpose");
    return layer.axes.map((axis) => (isImage ? axis.size : axis.windows));
  };
  const levels = [sizesOf(layers[0], "in"), ...layers.map((layer) => sizesOf(layer, "out"))];
  const fields = [1];
  for (const { stride, dilation, kernel } of layers.map((layer) => layer.axes.at(-1)).reverse()) {
    fields.unshift((fields[0] - 1) * stride + dilation * (kernel - 1) + 1);
  }
  const hasField = Boolean(record.receptive_field);
  const scale =
    BAR_ROOM / Math.max(...levels.map((level) => level.at(-1)), hasField ? fields[0] : 1);
  const pitch = layers.length > 8 ? 16 : 24;
  const bars = levels.map((level, number) => {
    const bar = (length, classes) => {
      const width = Math.max(length * scale, 1);
      const box = { x: (BAR_ROOM - width) / 2, y: number * pitch, width, height: pitch - 4 };
      return svg("rect", { ...box, class: classes });
    };
    const size = level.includes(0) ? "nothing is left" : times(level);
    const seen = hasField ? ` · field ${fields[number]}` : "";
    const place = {
      x: BAR_ROOM + 12,
      y: (number + 0.5) * pitch - 2,
      "font-size": 12,
      class: "side",
    };
    return [
      bar(level.at(-1), "level"),
      hasField && bar(fields[number], "field"),
      svg("text", place, `${number ? `layer ${number}` : "input"}: ${size}${seen}`),
    ];
  });
  const [before, after] = [levels[0], levels.at(-1)].map((sizes) => sizes.reduce((a, b) => a * b));
  const share = (100 * Math.abs(1 - after / before)).toFixed(1);
  const sentences = [
    hasField && `One output sees ${times(record.receptive_field)} pixels of the input.`,
    cell?.measured && `Measured on the backend: ${times(cell.measured.receptive_field)}.`,
    after > 0 &&
      after !== before &&
      `There are ${share}% ${after < before ? "fewer" : "more"} outputs than pixels.`,
    `The stack has ${counted(record.parameters, "parameter")}.`,
  ];
  const summary = sentences.filter(Boolean).join(" ");
  const picture = drawing(BAR_ROOM + LABEL_ROOM, levels.length * pitch, summary, bars);
  const note = hasField && "the solid part is what one output of the last layer sees";
  return section("Stack", figure("Width of each layer", note, picture), el("p", {}, summary));
}
