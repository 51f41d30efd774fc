// The table of cases by backends. Each family is one row of counts until it is unfolded.

import { address, FILTERS, go, hrefWith } from "./address.js";
import { columnCount, index, lookAt, pictured, rowAt, unmet } from "./data.js";
import { el, show } from "./dom.js";
import { VIEWS, viewNamed } from "./faces.js";
import { counted, describeProblem, mark } from "./wording.js";

const FIRST_ROWS = 100;
const FEWEST_ROWS = 3;
// A selection of at most this many cases starts unfolded.
const FEW_ROWS = 40;
const MORE_ROWS = 100;
const FAMILIES_AT_ONCE = 30;
const ARROWS = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

const holder = document.getElementById("table");

function matrixCell(number, row, column, view) {
  const look = lookAt(number, column);
  if (!look) return el("td", { class: "absent" }, "not run");
  const [tone, text] = view.face(look, row);
  const href = hrefWith({ case: row.id, on: index.backends[column].label });
  const link = el(
    "a",
    { href, class: `face is-${tone}`, tabindex: -1 },
    mark(tone),
    el("span", {}, text, look.emulated && "*"),
    el("span", { class: "unseen" }, tone === "failed" && ", failed"),
    pictured.has(number * columnCount + column) && el("span", { class: "pictured" }),
  );
  return el("td", {}, link);
}

function matrixRow(number, columns, view) {
  const row = rowAt(number);
  const line = el("small", {}, describeProblem(row));
  const warning = unmet.has(number) && el("strong", {}, mark("failed"), " wrong expectation");
  return el(
    "tr",
    { class: warning ? "case is-failed" : "case" },
    el(
      "th",
      { scope: "row", title: row.description || null },
      el("span", {}, row.id),
      warning,
      line,
    ),
    view.reference && el("td", { class: "absent reference" }, view.reference(row)),
    columns.map((column) => matrixCell(number, row, column, view)),
  );
}

/** Count a family's cells in one column by what the view says of them. */
function familyCounts(rows, column, view) {
  const counts = new Map();
  for (const row of rows) {
    const look = lookAt(row, column);
    const tone = look && (view === VIEWS.agreement ? look.state : view.face(look, rowAt(row))[0]);
    counts.set(tone, (counts.get(tone) ?? 0) + 1);
  }
  const parts = Object.entries(index.states)
    .filter(([state]) => counts.has(state))
    .map(([state, [, words]]) => {
      const isUntold = state === "unsupported" && view !== VIEWS.agreement;
      const title = isUntold ? "do not show it" : words;
      const unit = el("span", { class: "unseen" }, ` ${title}`);
      return el("span", { title }, mark(state), counts.get(state).toLocaleString("en"), unit);
    });
  const fails = counts.has("failed") || counts.has("unavailable");
  return el("td", { class: fails && "is-failed" }, el("div", {}, parts));
}

/** `unfold` lists the families that the reader has unfolded, or folded if they start unfolded. */
function toggled() {
  return new Set(address.unfold?.split("/"));
}

function foldButton(name, isUnfolded) {
  const click = () => {
    const names = toggled();
    if (!names.delete(name)) names.add(name);
    go({ unfold: [...names].join("/") }, { refine: true });
    [...holder.querySelectorAll(".family button")].find(({ value }) => value === name)?.focus();
  };
  const attributes = { type: "button", value: name, click, "aria-expanded": String(isUnfolded) };
  return el("button", attributes, name);
}

/** Draw the first items before `end`, a `tr` or a `tfoot`, which gets a button that draws more. */
function appendInSteps(end, items, steps) {
  const { first, step, noun, span, draw } = steps;
  const drawn = items.slice(0, first).map(draw);
  const rest = items.slice(first);
  const click = () => {
    const added = appendInSteps(end, rest, { ...steps, first: step });
    moveFocus(added[0].querySelector("a"));
    if (!added[0].querySelector("a")) added[0].querySelector("button")?.focus();
  };
  const words = `Show ${rest.length > step ? `${step} of ` : ""}${counted(rest.length, noun)}`;
  const button = el("button", { type: "button", click }, words);
  end.before(...drawn);
  if (rest.length) show(end.querySelector("tr") ?? end, el("td", { colspan: span }, button));
  else end.remove();
  return drawn;
}

function familyBody({ name, rows, isFailing }, columns, view, { first, span, startsUnfolded }) {
  const isUnfolded = startsUnfolded !== toggled().has(name || "cases");
  const size = el("small", {}, counted(rows.length, "case"));
  const title = el("th", { scope: "rowgroup" }, foldButton(name || "cases", isUnfolded), " ", size);
  const counts = columns.map((column) => familyCounts(rows, column, view));
  const more = el("tr", { class: "more" });
  const head = el(
    "tr",
    { class: isFailing ? "family is-failed" : "family" },
    title,
    view.reference && el("td", { class: "reference" }),
    counts,
  );
  if (!isUnfolded) return el("tbody", {}, head);
  const body = el("tbody", {}, head, more);
  const draw = (row) => matrixRow(row, columns, view);
  // A button that hides only a row or two saves no room.
  const steps = { first: rows.length <= first + 3 ? rows.length : first, step: MORE_ROWS };
  appendInSteps(more, rows, { ...steps, noun: "more case", span, draw });
  return body;
}

export function drawMatrix({ columns, families, total }) {
  const view = VIEWS[viewNamed(address.view)];
  const names = columns.map((column) => {
    const { label, version } = index.backends[column];
    return el("th", { scope: "col" }, label, el("small", {}, version));
  });
  const reference = view.reference && el("th", { scope: "col", class: "reference" }, "reference");
  const head = el("tr", {}, el("th", { scope: "col" }, "Case"), reference, names);
  const span = head.children.length;
  const foot = el("tfoot", {}, el("tr", { class: "more" }));
  const table = el("table", {}, el("thead", {}, head), foot);
  const isFiltered = FILTERS.some((name) => address[name]);
  const startsUnfolded = isFiltered || total <= FEW_ROWS || families.length === 1;
  const first = Math.max(Math.floor(FIRST_ROWS / (isFiltered ? families.length : 1)), FEWEST_ROWS);
  const draw = (family) => familyBody(family, columns, view, { first, span, startsUnfolded });
  const steps = { first: FAMILIES_AT_ONCE, step: FAMILIES_AT_ONCE };
  appendInSteps(foot, families, { ...steps, noun: "more group", span, draw });
  holder.hidden = false;
  show(holder, families.length ? table : el("p", { class: "quiet" }, "No case matches."));
  table.querySelector("a")?.setAttribute("tabindex", 0);
  fitMatrix();
}

/** Headers stick to the window, unless the table is so wide that it must scroll in its own box. */
function fitMatrix() {
  holder.classList.toggle("scroller", holder.firstChild?.offsetWidth > holder.clientWidth + 1);
}

/** The matrix is one stop for Tab, and the arrow keys move within it. */
function moveFocus(link) {
  if (!link) return;
  holder.querySelector('a[tabindex="0"]')?.setAttribute("tabindex", -1);
  link.setAttribute("tabindex", 0);
  link.focus();
}

holder.addEventListener("keydown", (event) => {
  const cell = event.target.closest("tr.case td");
  if (!cell || !ARROWS[event.key] || event.altKey || event.metaKey) return;
  event.preventDefault();
  const [down, right] = ARROWS[event.key];
  const rows = [...holder.querySelectorAll("tr.case")];
  let [row, column] = [rows.indexOf(cell.parentElement), cell.cellIndex];
  let next;
  do {
    row += down;
    column += right;
    next = rows[row]?.cells[column];
  } while (next && !next.querySelector("a"));
  moveFocus(next?.querySelector("a"));
});

addEventListener("resize", fitMatrix);
