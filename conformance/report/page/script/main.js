// Keep the matrix and the open cell in step with the address.

import { address, FILTERS, watchAddress } from "./address.js";
import { mountControls, updateControls } from "./controls.js";
import { index } from "./data.js";
import { updateDetail } from "./detail.js";
import { select } from "./filter.js";
import { drawMatrix } from "./matrix.js";
import { mountThemeButton } from "./theme.js";
import { counted } from "./wording.js";

let drawnFor;

function scrollToMatrix() {
  document.getElementById("matrix").scrollIntoView();
}

mountThemeButton();
mountControls();

watchAddress((isLink) => {
  const settings = [...FILTERS, "view"].map((name) => address[name]);
  if (JSON.stringify(settings) !== drawnFor) {
    drawnFor = JSON.stringify(settings);
    const selection = select(address);
    const all = counted(index.rows.length, "case");
    const isAll = selection.total === index.rows.length;
    updateControls(isAll ? all : `${selection.total.toLocaleString("en")} of ${all}`);
    drawMatrix(selection);
    if (isLink && settings.some(Boolean)) scrollToMatrix();
  }
  updateDetail();
});

// A link to the filters that are already set changes nothing, but should still lead to the matrix.
addEventListener("click", ({ target }) => {
  if (target.closest?.('a[href^="#backend="]:not(.face)')) setTimeout(scrollToMatrix);
});
