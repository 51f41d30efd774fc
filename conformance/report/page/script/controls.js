// The search box, the filters and the choice of view.

import { address, FILTERS, go } from "./address.js";
import { index } from "./data.js";
import { el, picker, show } from "./dom.js";
import { VIEWS, viewNamed } from "./faces.js";
import { mark } from "./wording.js";

function distinct(values) {
  return [...new Set(values)].filter(Boolean).sort();
}

function filterPicker(name, title, values, text = (value) => value) {
  const options = [["", "any"], ...values.map((value) => [value, text(value)])];
  return picker(name, title, options, (event) => {
    // A list of cases belongs to one backend, so choosing a backend leaves the list.
    go({ [name]: event.target.value, ...(name === "backend" && { set: "" }) });
  });
}

const statesSeen = Object.keys(index.states).filter((state) =>
  index.looks.some((look) => look.state === state),
);

const searchBox = el("input", {
  type: "search",
  name: "q",
  placeholder: "id, family, dtype, 28x28, stride 2",
  input: (event) => go({ q: event.target.value }, { refine: true }),
});

const onlyDifferences = el("input", {
  type: "checkbox",
  name: "only",
  change: (event) => go({ only: event.target.checked && "differences" }),
});

const pickers = [
  filterPicker("state", "Outcome", statesSeen, (state) => index.states[state][1]),
  filterPicker("verdict", "Verdict", distinct(index.looks.map((look) => look.verdict))),
  filterPicker("cause", "Cause", distinct(index.looks.flatMap((l) => [...l.causes, l.defect]))),
  filterPicker("tag", "Tag", distinct(index.groups.flatMap(([, tags]) => tags))),
  filterPicker("backend", "Backend", distinct(index.backends.map((backend) => backend.label))),
];

const viewButtons = Object.entries(VIEWS).map(([value, { title }]) =>
  el("button", { type: "button", value, click: () => go({ view: value }) }, title),
);

function clearFilters() {
  go(Object.fromEntries(FILTERS.map((name) => [name, ""])));
  searchBox.focus();
}

const clearButton = el("button", { type: "button", click: clearFilters }, "Clear filters");
const setTitle = el("p", { id: "set-title" });
const tally = el("p", { id: "tally", role: "status" });

export function mountControls() {
  show(
    document.getElementById("controls"),
    el(
      "div",
      { class: "fields" },
      el("label", { class: "search" }, el("span", {}, "Search"), searchBox),
      pickers,
    ),
    el(
      "div",
      { class: "toolbar" },
      el("div", { class: "segments", role: "group", "aria-label": "View" }, viewButtons),
      el("label", {}, onlyDifferences, " Differences only"),
      setTitle,
      tally,
      clearButton,
    ),
    el(
      "p",
      { class: "legend" },
      statesSeen.map((state) => el("span", {}, mark(state), " ", index.states[state][1])),
      el("span", {}, "* the adapter composed a step that the library lacks"),
      el("span", {}, el("span", { class: "pictured" }), " has heat maps"),
    ),
  );
}

export function updateControls(tallyText) {
  if (searchBox.value !== (address.q ?? "")) searchBox.value = address.q ?? "";
  onlyDifferences.checked = Boolean(address.only);
  for (const menu of pickers.map((label) => label.control)) {
    const value = address[menu.name] ?? "";
    // A link may ask for what the menu lacks, such as two causes at once.
    if (![...menu.options].some((option) => option.value === value)) {
      menu.append(el("option", { value }, value));
    }
    menu.value = value;
  }
  for (const button of viewButtons) {
    button.setAttribute("aria-pressed", button.value === viewNamed(address.view));
  }
  clearButton.hidden = !FILTERS.some((name) => address[name]);
  const [title, column] = index.sets[address.set - 1] ?? [];
  setTitle.textContent = title ? `${index.backends[column].label}: ${title}` : "";
  tally.textContent = tallyText;
}
