"""Make a failing parameters as small and as plain as it can be while it still fails."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from conformance.cases.case import DEFAULT_FILL, Fill
from conformance.cases.parameters import AxisParameters, CaseParameters
from conformance.cases.schema import Edit
from conformance.reference.geometry import span_of

_PLAIN = CaseParameters(())
_SETTINGS = ("calls", "input", "kernel", "dtype", "memory", "border", "bias")
_COUNTS = ("batch", "groups", "inputs", "outputs")
_LEAST = AxisParameters(1, 1)


def shrink(
    parameters: CaseParameters, still_fails: Callable[[CaseParameters], bool]
) -> CaseParameters:
    """Take any step that keeps the failure, until none does."""
    tried = {repr(parameters)}
    is_valid = parameters.problem().is_valid
    while True:
        for simpler in _steps(parameters):
            if repr(simpler) in tried or simpler.problem().is_valid != is_valid:
                continue
            tried.add(repr(simpler))
            if still_fails(simpler):
                parameters = simpler
                break
        else:
            return parameters


def _steps(parameters: CaseParameters) -> Iterator[CaseParameters]:
    for name in _SETTINGS:
        yield replace(parameters, **{name: getattr(_PLAIN, name)})
    if parameters.op != "conv":
        yield replace(
            parameters, op="conv", axes=tuple(s._replace(output_padding=0) for s in parameters.axes)
        )
    if len(parameters.axes) != 2:
        axes = parameters.axes
        planes = [(_LEAST, *axes)] if len(axes) == 1 else [axes[1:], axes[::2], axes[:2]]
        yield from (replace(parameters, axes=plane) for plane in planes)
    if parameters.padding:
        padded = parameters.problem().axes
        axes = tuple(
            s._replace(before=a.before, after=a.after)
            for s, a in zip(parameters.axes, padded, strict=True)
        )
        yield replace(parameters, padding=None, axes=axes)
    if parameters.batch == 0:
        yield replace(parameters, batch=1)
    for name in _COUNTS:
        yield from (replace(parameters, **{name: n}) for n in _below(getattr(parameters, name), 1))
    if parameters.groups > 1:  # Keep the number of channels, in case that is what matters.
        yield replace(parameters, groups=1, outputs=parameters.outputs * parameters.groups)
        yield replace(parameters, groups=1, inputs=parameters.inputs * parameters.groups)
    yield from _geometry_steps(parameters)
    for name in "input", "kernel":
        yield from (
            replace(parameters, **{name: fill}) for fill in _plainer(getattr(parameters, name))
        )


def _geometry_steps(parameters: CaseParameters) -> Iterator[CaseParameters]:
    axes = parameters.axes
    is_transposed = parameters.op == "conv-transpose"
    for axis, side in enumerate(axes):
        for smaller in _smaller_axes(side, is_transposed):
            if min(smaller[:4]) >= 1 and min(smaller) >= 0:
                yield replace(parameters, axes=(*axes[:axis], smaller, *axes[axis + 1 :]))
    for name, least in zip(
        AxisParameters._fields, _LEAST, strict=True
    ):  # A fast path may need a square.
        for value in _below(min(getattr(side, name) for side in axes), least):
            yield replace(parameters, axes=tuple(side._replace(**{name: value}) for side in axes))


def _smaller_axes(side: AxisParameters, is_transposed: bool) -> Iterator[AxisParameters]:
    if side != _LEAST:
        yield _LEAST
    for name, least in zip(AxisParameters._fields, _LEAST, strict=True):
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


def _with_outputs_of(side: AxisParameters, smaller: AxisParameters) -> AxisParameters:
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
