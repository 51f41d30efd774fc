// Take planes out of the boxes that pictures.py describes.

import { bytesOf } from "./data.js";

const ARRAYS = { int8: Int8Array, float32: Float32Array, float64: Float64Array };

/** Return how many of a tensor's last axes one picture shows. */
export function planarAxes(tensor) {
  return tensor.shape.length > 3 ? 2 : 1;
}

/**
 * Return the plane at the given indices of the leading axes, if the box holds it.
 * `at` says which it is, and `top` and `left` where in the whole plane its values start.
 */
export function planeOf(tensor, wanted) {
  const { shape, start, size } = tensor;
  const leading = shape.length - planarAxes(tensor);
  const at = wanted.slice(0, leading);
  if (at.some((place, axis) => !(place >= start[axis] && place < start[axis] + size[axis]))) {
    return undefined;
  }
  const [rows, columns] = [1, ...size.slice(leading)].slice(-2);
  const [top, left] = [0, ...start.slice(leading)].slice(-2);
  const number = at.reduce((flat, place, axis) => flat * size[axis] + place - start[axis], 0);
  const all = new ARRAYS[tensor.dtype](bytesOf(tensor.data).buffer);
  const values = [...all.subarray(number * rows * columns, (number + 1) * rows * columns)];
  const cuts = shape.slice(leading).map((length, offset) => {
    const [first, side] = [start[leading + offset], size[leading + offset]];
    return side === length ? ":" : `${first}:${first + side}`;
  });
  const label = `[${[...at, ...cuts].join(", ")}]`;
  return { at, rows, columns, top, left, values, label, isFlat: planarAxes(tensor) === 1 };
}

export function turned(plane) {
  return { ...plane, values: plane.values.toReversed() };
}

/** Equal infinities, and a NaN where one is expected, are no error. */
export function errorsOf(actual, expected) {
  const values = actual.values.map((value, at) =>
    Object.is(value, expected.values[at]) ? 0 : value - expected.values[at],
  );
  return { ...actual, values };
}

export function peakOf(...planes) {
  const finite = planes.flatMap((plane) => plane?.values ?? []).filter(Number.isFinite);
  return Math.max(0, ...finite.map(Math.abs));
}
