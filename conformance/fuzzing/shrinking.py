"""Make a failing sketch as small and as plain as it can be while it still fails."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from conformance.casefile.case import DEFAULT_FILL, Fill
from conformance.casefile.schema import Edit
from conformance.fuzzing.sketch import Side, Sketch
from conformance.meaning.geometry import span_of

_PLAIN = Sketch(())
_SETTINGS = ("calls", "input", "kernel", "dtype", "memory", "border", "bias")
_COUNTS = ("batch", "groups", "inputs", "outputs")
_LEAST = Side(1, 1)


def shrink(sketch: Sketch, still_fails: Callable[[Sketch], bool]) -> Sketch:
    """Take any step that keeps the failure, until none does."""
    tried = {repr(sketch)}
    is_valid = sketch.problem().is_valid
    while True:
        for simpler in _steps(sketch):
            if repr(simpler) in tried or simpler.problem().is_valid != is_valid:
                continue
            tried.add(repr(simpler))
            if still_fails(simpler):
                sketch = simpler
                break
        else:
            return sketch


def _steps(sketch: Sketch) -> Iterator[Sketch]:
    for name in _SETTINGS:
        yield replace(sketch, **{name: getattr(_PLAIN, name)})
    if sketch.op != "conv":
        yield replace(
            sketch, op="conv", sides=tuple(s._replace(output_padding=0) for s in sketch.sides)
        )
    if len(sketch.sides) != 2:
        sides = sketch.sides
        planes = [(_LEAST, *sides)] if len(sides) == 1 else [sides[1:], sides[::2], sides[:2]]
        yield from (replace(sketch, sides=plane) for plane in planes)
    if sketch.padding:
        axes = sketch.problem().axes
        sides = tuple(
            s._replace(before=a.before, after=a.after)
            for s, a in zip(sketch.sides, axes, strict=True)
        )
        yield replace(sketch, padding=None, sides=sides)
    if sketch.batch == 0:
        yield replace(sketch, batch=1)
    for name in _COUNTS:
        yield from (replace(sketch, **{name: n}) for n in _below(getattr(sketch, name), 1))
    if sketch.groups > 1:  # Keep the number of channels, in case that is what matters.
        yield replace(sketch, groups=1, outputs=sketch.outputs * sketch.groups)
        yield replace(sketch, groups=1, inputs=sketch.inputs * sketch.groups)
    yield from _geometry_steps(sketch)
    for name in "input", "kernel":
        yield from (replace(sketch, **{name: fill}) for fill in _plainer(getattr(sketch, name)))


def _geometry_steps(sketch: Sketch) -> Iterator[Sketch]:
    sides = sketch.sides
    is_transposed = sketch.op == "conv-transpose"
    for axis, side in enumerate(sides):
        for smaller in _smaller_sides(side, is_transposed):
            if min(smaller[:4]) >= 1 and min(smaller) >= 0:
                yield replace(sketch, sides=(*sides[:axis], smaller, *sides[axis + 1 :]))
    for name, least in zip(Side._fields, _LEAST, strict=True):  # A fast path may need a square.
        for value in _below(min(getattr(side, name) for side in sides), least):
            yield replace(sketch, sides=tuple(side._replace(**{name: value}) for side in sides))


def _smaller_sides(side: Side, is_transposed: bool) -> Iterator[Side]:
    if side != _LEAST:
        yield _LEAST
    for name, least in zip(Side._fields, _LEAST, strict=True):
        for value in _below(getattr(side, name), least):
            smaller = side._replace(**{name: value})
            yield smaller
            if name != "size" and not is_transposed:
                yield _with_outputs_of(side, smaller)
    for pad in _below(min(side.before, side.after), 0):
        smaller = side._replace(before=pad, after=pad)
        yield smaller
        yield _with_outputs_of(side, smaller)
    if side.size > side.stride:
        yield side._replace(size=side.size - side.stride)


def _with_outputs_of(side: Side, smaller: Side) -> Side:
    """Resize the input so that the output keeps its size."""
    room = side.size + side.before + side.after - span_of(side.kernel, side.dilation)
    reach = room // side.stride * smaller.stride + span_of(smaller.kernel, smaller.dilation)
    return smaller._replace(size=reach - smaller.before - smaller.after)


def _below(value: int, least: int) -> list[int]:
    steps = (
        least,
        least + 1,
        least + 2,
        value // 2,
        value // 2 + 1,
        value - 16,
        value - 8,
        value - 2,
        value - 1,
    )
    return sorted({step for step in steps if least <= step < value})


def _plainer(fill: Fill) -> Iterator[Fill]:
    if fill.scale != 1:
        yield replace(fill, scale=1.0)
    if fill.name != DEFAULT_FILL.name:
        yield replace(fill, name=DEFAULT_FILL.name)
    for edit in fill.edits:
        yield replace(fill, edits=(Edit(at=[0] * len(edit.at), value=edit.value),))
