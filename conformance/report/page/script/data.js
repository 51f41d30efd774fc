// Read the blocks that payload.py wrote into the page.

const unpacked = new Map();

export function bytesOf(base64) {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(base64);
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let at = 0; at < text.length; at++) bytes[at] = text.charCodeAt(at);
  return bytes;
}

function unpack(name) {
  if (!unpacked.has(name)) {
    const packed = new Response(bytesOf(document.getElementById(`data-${name}`).textContent));
    const stream = packed.body.pipeThrough(new DecompressionStream("deflate"));
    unpacked.set(name, new Response(stream).json());
  }
  return unpacked.get(name);
}

export const index = await unpack("index");
export const columnCount = index.backends.length;
export const pictured = new Set(index.pictured);
export const unmet = new Set(index.unmet);

const axesOfRows = index.axes.map((axes) =>
  axes.map(([size, kernel, stride, dilation, before, after, windows]) => {
    return { size, kernel, stride, dilation, before, after, windows };
  }),
);

/** Return what the index knows of a case. Its problem is the first layer's. */
export function rowAt(number) {
  const [id, group, kind, axes, batch, channels, filters, groups, layers, shape, dropped] =
    index.rows[number];
  const [op, dtype, border, padding] = index.kinds[kind];
  const sizes = { batch, channels, filters, groups, axes: axesOfRows[axes] };
  const problem = { op, dtype, border, padding, ...sizes };
  const along = (name) => problem.axes.map((axis) => axis[name]);
  const input =
    op === "conv-transpose"
      ? [batch, filters, ...along("windows")]
      : [batch, channels, ...along("size")];
  const kernel = [filters, channels / groups, ...along("kernel")];
  const description = index.groups[group][2];
  return { id, description, problem, input, kernel, layers, shape, dropped };
}

/** Return what the matrix shows of a cell, or undefined where the run lacks it. */
export function lookAt(row, column) {
  return index.looks[index.codes[row * columnCount + column]];
}

export function columnOf(label) {
  return index.backends.findIndex((backend) => backend.label === label);
}

function withDefaults(problem) {
  return problem && { groups: 1, op: "conv", border: "zeros", dtype: "float32", ...problem };
}

/** Return everything about one cell. `solved` is the problem under the backend's convention. */
export async function detailsAt(row, column) {
  const block = await unpack(`details-${Math.floor(row / index.step)}`);
  const place = row * columnCount + column;
  const record = block.cases[row % index.step];
  const gallery = pictured.has(place) ? await unpack("gallery") : null;
  const pictures = (gallery?.pictures[place] ?? []).map(({ scene, tensors = {} }) => {
    const named = Object.entries(tensors).map(([name, number]) => [name, gallery.tensors[number]]);
    return { scene: { layer: 0, ...scene }, tensors: Object.fromEntries(named) };
  });
  const cell = block.cells[(row % index.step) * columnCount + column];
  const layers = record.layers.map(withDefaults);
  return {
    record,
    cell,
    layers,
    problem: layers[cell?.layer ?? 0],
    solved: withDefaults(block.solved[place]),
    look: lookAt(row, column),
    backend: index.backends[column],
    command: index.commands[record.file ?? ""][column],
    ownRerun: index.reruns[place],
    pictures,
    claims: index.claims[place] ?? {},
    droppedByLayer: layers.length > 1 ? block.stacks[record.id] : [record.dropped],
  };
}
