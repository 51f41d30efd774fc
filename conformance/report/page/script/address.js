// The filters, the view and the open cell live in the address, after the #.

export const FILTERS = ["q", "only", "state", "verdict", "cause", "tag", "backend"];

export const address = {};
const watchers = [];

export function hrefWith(changes) {
  const entries = Object.entries({ ...address, ...changes }).filter(([, value]) => value);
  return `#${new URLSearchParams(entries)}`;
}

/** A change that only refines the last one, such as a typed letter, leaves no step for Back. */
export function go(changes, { refine = false } = {}) {
  history[refine ? "replaceState" : "pushState"](null, "", hrefWith(changes));
  readAddress(false);
}

/** The watcher is told whether the change came of a link, and not of a control. */
export function watchAddress(watcher) {
  watchers.push(watcher);
  watcher(true);
}

function readAddress(isLink) {
  const text = location.hash.slice(1);
  // A link to a section leaves the filters as they are.
  const isSection = text && !text.includes("=");
  for (const key of isSection ? ["case", "on"] : Object.keys(address)) delete address[key];
  if (!isSection) Object.assign(address, Object.fromEntries(new URLSearchParams(text)));
  for (const watcher of watchers) watcher(isLink && !isSection);
}

readAddress(true);
addEventListener("hashchange", () => readAddress(true));
