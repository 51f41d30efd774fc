// Keep the matrix and the open cell in step with the address.

import { address, FILTERS, follow, hrefWith, watchAddress } from "./address.js";
import { mountControls, updateControls } from "./controls.js";
import { index } from "./data.js";
import { updateDetail } from "./detail.js";
import { select } from "./filter.js";
import { drawMatrix } from "./matrix.js";
import { mountThemeButton } from "./theme.js";
import { counted } from "./wording.js";

let drawnFor;

function scrollToSection(id) {
  document.getElementById(id).scrollIntoView();
}

mountThemeButton();
mountControls();

watchAddress(() => {
  const settings = JSON.stringify([...FILTERS, "view", "unfold"].map((name) => address[name]));
  if (settings !== drawnFor) {
    drawnFor = settings;
    const selection = select(address);
    const all = counted(index.rows.length, "case");
    const isAll = selection.total === index.rows.length;
    updateControls(isAll ? all : `${selection.total.toLocaleString("en")} of ${all}`);
    drawMatrix(selection);
  }
  updateDetail();
});

if ([...FILTERS, "view"].some((name) => address[name])) scrollToSection("matrix");

addEventListener("click", (event) => {
  const href = event.target.closest?.('a[href^="#"]')?.getAttribute("href");
  if (!href || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  const wanted = Object.fromEntries(new URLSearchParams(href.slice(1)));
  if (!href.includes("=")) {
    scrollToSection(href.slice(1)); // A link to a section changes no state.
  } else if (wanted.case) {
    follow(hrefWith({ case: wanted.case, on: wanted.on }));
  } else {
    follow(href);
    scrollToSection("matrix");
  }
});

// Paper cannot be clicked, so whatever is folded is unfolded for it.
addEventListener("beforeprint", () => {
  const folded = [...document.querySelectorAll("details:not([open])")];
  const setOpen = (isOpen) => {
    for (const details of folded) details.open = isOpen;
  };
  setOpen(true);
  addEventListener("afterprint", () => setOpen(false), { once: true });
});
