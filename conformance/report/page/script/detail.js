// The dialog that a cell opens to.

import { address, closeCell, go } from "./address.js";
import { columnOf, detailsAt, index, lookAt, rowAt } from "./data.js";
import { el, picker, section, show } from "./dom.js";
import { claims, facts } from "./facts.js";
import { numbersSection } from "./pictures.js";
import { reproduceSection } from "./reproduce.js";
import { stackSection } from "./stack.js";
import { windowsSection } from "./windows.js";
import { describeProblem, mark } from "./wording.js";

const dialog = document.getElementById("detail");

function titleBar(title, ...more) {
  const close = el(
    "button",
    { type: "button", class: "close", click: () => dialog.close() },
    "Close",
  );
  return el("div", { class: "title-bar" }, el("h2", { id: "detail-title" }, title), close, more);
}

function backendTabs(row, chosen) {
  const tabs = index.backends.map(({ label }, column) => {
    const look = lookAt(row, column);
    const click = () => go({ on: label }, { refine: true });
    const attributes = { type: "button", click, "aria-pressed": String(column === chosen) };
    return el("button", attributes, look && mark(look.state), " ", label);
  });
  return el("div", { class: "segments", role: "group", "aria-label": "Backend" }, tabs);
}

function withoutPictures(hasOtherLayers) {
  const words = hasOtherLayers
    ? "The numbers of this layer were left out to keep the report small."
    : "The numbers of this cell were left out to keep the report small. " +
      "Run the command under Reproduce: the report of a small run has them for every cell.";
  return section("Numbers", el("p", { id: "picture-notes", class: "quiet" }, words));
}

/** The numbers and the windows of one layer. In a stack, the reader chooses which. */
function layerSections(details) {
  const { cell, layers, pictures } = details;
  const body = el("div", { class: "layer" });
  const draw = (layer) => {
    const picture = pictures.find(({ scene }) => scene.layer === layer);
    const solved = layer === (cell?.layer ?? 0) && details.solved;
    const dropped = details.droppedByLayer[layer];
    const shown = { ...details, ...picture, layer, problem: layers[layer], solved, dropped };
    const numbers = picture ? numbersSection(shown) : withoutPictures(pictures.length > 0);
    show(body, cell && numbers, windowsSection(shown));
  };
  const options = layers.map((_, number) => [number, `${number + 1} of ${layers.length}`]);
  const menu = picker("layer", "Layer", options, ({ target }) => draw(Number(target.value)));
  menu.control.value = cell?.layer ?? 0;
  draw(cell?.layer ?? 0);
  return [layers.length > 1 && el("div", { class: "fields" }, menu), body];
}

function cellBody(details, row) {
  const { record, cell, layers } = details;
  return el(
    "div",
    { class: "body" },
    record.description && el("p", { class: "description" }, record.description),
    record.unmet?.map((text) =>
      el("p", { class: "fact is-failed" }, `Wrong expectation: ${text}.`),
    ),
    claims(details),
    cell ? facts(details, row) : el("p", {}, "This backend did not run this case."),
    layers.length > 1 && stackSection(details),
    layerSections(details),
    reproduceSection(details),
  );
}

async function contentOf(id, label) {
  const number = index.rows.findIndex((row) => row[0] === id);
  const column = label ? columnOf(label) : 0;
  if (number < 0 || column < 0) {
    const lack = number < 0 ? `no case “${id}”` : `no backend “${label}”`;
    return [titleBar("Not in this report"), el("p", { class: "body" }, `This run has ${lack}.`)];
  }
  const row = rowAt(number);
  const line = el("p", { class: "quiet" }, describeProblem(row));
  const bar = titleBar(id, line, backendTabs(number, column));
  return [bar, cellBody(await detailsAt(number, column), row)];
}

export async function updateDetail() {
  const { case: id, on: label } = address;
  if (!id) {
    dialog.close();
    return;
  }
  const content = await contentOf(id, label);
  if (address.case !== id || address.on !== label) return; // The reader has moved on meanwhile.
  show(dialog, content);
  const tab = dialog.querySelector('[aria-pressed="true"]');
  if (dialog.open) {
    tab?.focus({ preventScroll: true });
  } else {
    dialog.showModal();
    dialog.scrollTop = 0;
  }
  tab?.scrollIntoView({ block: "nearest", inline: "center" });
}

dialog.addEventListener("close", () => {
  if (address.case && !dialog.open) closeCell();
});

dialog.addEventListener("mousedown", ({ target, clientX, clientY }) => {
  const { left, right, top, bottom } = dialog.getBoundingClientRect();
  const isInside = clientX >= left && clientX <= right && clientY >= top && clientY <= bottom;
  if (target === dialog && !isInside) dialog.close();
});
