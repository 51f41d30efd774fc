// What a cell of the matrix says in each view, as a tone and a few words.

import { index } from "./data.js";
import { counted, times, verdictText } from "./wording.js";

const FLIPS = { yes: "turned 180°", no: "no flip", "cannot-tell": "cannot tell" };

function lostText(counts) {
  const lines = index.lines[counts.length];
  const lost = counts.flatMap((count, axis) => (count ? counted(count, lines[axis]) : []));
  return lost.length ? `drops ${lost.join(", ")}` : "all read";
}

/** A departure keeps the tone that the gate gave it. Without one, the view shows agreement. */
function toned(look, departs, text) {
  return [departs ? look.state : "agree", text];
}

function unseen(look) {
  if (look.verdict === "mismatch") return ["unsupported", "unknown"];
  return [look.ok ? "unsupported" : look.state, look.verdict];
}

export const VIEWS = {
  agreement: {
    title: "Agreement",
    face: (look) => [look.state, look.proves_nothing ? "proves nothing" : verdictText(look)],
  },
  flip: {
    title: "Flip",
    face(look, row) {
      if (!row.shape && look.state === "agree") return ["unsupported", "invalid"];
      if (look.flip === "unknown") return unseen(look);
      if (look.causes.includes("flip-axis")) return [look.state, "mirrored"];
      if (look.flip === "cannot-tell") return ["unsupported", FLIPS[look.flip]];
      return toned(look, look.flip === "yes", FLIPS[look.flip]);
    },
  },
  shape: {
    title: "Output shape",
    reference: (row) => (row.shape ? times(row.shape) : "invalid"),
    face(look, row) {
      if (!row.shape && look.state === "agree") return ["agree", "refused"];
      const shape = look.shape === "same" ? row.shape : look.shape;
      return shape ? toned(look, look.shape !== "same", times(shape)) : unseen(look);
    },
  },
  edges: {
    title: "Dropped edges",
    reference: (row) => (row.dropped === null ? "does not apply" : lostText(row.dropped)),
    face(look, row) {
      if (!["agree", "differs"].includes(look.verdict) || !look.dropped) return unseen(look);
      if (row.dropped === null) return ["unsupported", "does not apply"];
      const isSame = look.dropped === "same";
      return toned(
        look,
        !isSame,
        lostText(isSame ? row.dropped : look.dropped.map((lost) => lost.length)),
      );
    },
  },
};

export function viewNamed(name) {
  return Object.hasOwn(VIEWS, name) ? name : "agreement";
}
