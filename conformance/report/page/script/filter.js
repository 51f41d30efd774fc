// Choose the rows and columns that the address asks for.

import { columnCount, columnOf, index, pictured, unmet } from "./data.js";
import { range } from "./dom.js";
import { searchTests } from "./search.js";
import { causeOf } from "./wording.js";

const picturedRows = new Set([...pictured].map((place) => Math.floor(place / columnCount)));

function lookMatches(look, { only, state, verdict, cause }) {
  const named = (part) => look.causes.includes(part) || causeOf(look) === part;
  return (
    !(only && ["agree", "unsupported"].includes(look.state)) &&
    (!state || look.state === state) &&
    (!verdict || look.verdict === verdict) &&
    (!cause || cause.split(" + ").every(named))
  );
}

/**
 * Families with failures come first, then the small ones, which hold the written examples.
 * One that no backend runs comes last. In a family, failing cases come first, then those with pictures.
 */
export function select(filters) {
  const [, setColumn, setRows] = index.sets[filters.set - 1] ?? [];
  const inSet = filters.set && new Set(setRows);
  const chosen = setColumn ?? columnOf(filters.backend);
  const columns = chosen < 0 ? range(columnCount) : [chosen];
  const wanted = index.looks.map((look) => lookMatches(look, filters));
  const fails = index.looks.map((look) => !look.ok);
  const runs = index.looks.map((look) => look.state !== "unsupported");
  const tagged = index.groups.map(([, tags]) => !filters.tag || tags.includes(filters.tag));
  const words = searchTests(filters.q ?? "");
  const families = new Map();
  let total = 0;
  index.rows.forEach(([, group, kind], row) => {
    if (!tagged[group] || !words.every((test) => test(row, group, kind))) return;
    if (inSet && !inSet.has(row)) return;
    // A wrong expectation fails the row, and is no fault of any one backend.
    let isFailing = unmet.has(row);
    let isWanted = isFailing && !filters.state && !filters.verdict && !filters.cause;
    let isRun = false;
    for (const column of columns) {
      const code = index.codes[row * columnCount + column];
      isWanted ||= wanted[code];
      isFailing ||= fails[code];
      isRun ||= runs[code] === true;
    }
    if (!isWanted) return;
    const name = index.groups[group][0];
    if (!families.has(name))
      families.set(name, { name, isRun: false, failing: [], shown: [], rest: [] });
    const family = families.get(name);
    family.isRun ||= isRun;
    family[isFailing ? "failing" : picturedRows.has(row) ? "shown" : "rest"].push(row);
    total++;
  });
  const listed = [...families.values()].map(({ name, isRun, failing, shown, rest }) => {
    return { name, isRun, isFailing: failing.length > 0, rows: failing.concat(shown, rest) };
  });
  listed.sort(
    (a, b) => b.isFailing - a.isFailing || b.isRun - a.isRun || a.rows.length - b.rows.length,
  );
  return { columns, families: listed, total };
}
