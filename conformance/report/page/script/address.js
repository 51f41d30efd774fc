// The address, after the #, is the whole state: the filters, the view, and what is unfolded or open.

export const FILTERS = ["q", "only", "state", "verdict", "cause", "tag", "backend", "set"];

export const address = {};
const watchers = [];

export function hrefWith(changes) {
  const entries = Object.entries({ ...address, ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(entries)}`;
}

/** A change that only refines the last one, such as a typed letter, leaves no step for Back. */
export function go(changes, { refine = false } = {}) {
  if (refine) history.replaceState(history.state, "", hrefWith(changes));
  else history.pushState(null, "", hrefWith(changes));
  readAddress();
}

/** Follow one of the page's own links. An open cell remembers that it added a step. */
export function follow(href) {
  const opensCell = !address.case && new URLSearchParams(href.slice(1)).has("case");
  if (href !== location.hash) history.pushState({ opensCell }, "", href);
  readAddress();
}

/** Closing takes back the step that opening added, so that Back never lands on a dead one. */
export function closeCell() {
  if (history.state?.opensCell) history.back();
  else go({ case: "", on: "" }, { refine: true });
}

export function watchAddress(watcher) {
  watchers.push(watcher);
  watcher();
}

function readAddress() {
  for (const key of Object.keys(address)) delete address[key];
  for (const [key, value] of new URLSearchParams(location.hash.slice(1))) {
    if (value) address[key] = value;
  }
  for (const watcher of watchers) watcher();
}

readAddress();
addEventListener("popstate", readAddress);
