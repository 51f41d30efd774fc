"""Make a failing case as small and as simple as possible while it still fails."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from conformance.cases.case import DEFAULT_FILL, Fill
from conformance.cases.parameters import AxisParameters, CaseParameters
from conformance.cases.schema import Edit
from conformance.reference.geometry import span_of

_DEFAULTS = CaseParameters(())
_SETTINGS = ("calls", "input", "kernel", "dtype", "memory", "border", "bias")
_COUNTS = ("batch", "groups", "inputs", "outputs")
_SMALLEST_AXIS = AxisParameters(1, 1)


def shrink(
    parameters: CaseParameters, still_fails: Callable[[CaseParameters], bool]
) -> CaseParameters:
    """Apply each simplification that keeps the failure, until there is none left."""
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
    """Yield candidates that are each one step simpler than these parameters."""
    for name in _SETTINGS:
        yield replace(parameters, **{name: getattr(_DEFAULTS, name)})
    if parameters.op != "conv":
        axes = tuple(axis._replace(output_padding=0) for axis in parameters.axes)
        yield replace(parameters, op="conv", axes=axes)
    if len(parameters.axes) != 2:
        axes = parameters.axes
        planes = [(_SMALLEST_AXIS, *axes)] if len(axes) == 1 else [axes[1:], axes[::2], axes[:2]]
        yield from (replace(parameters, axes=plane) for plane in planes)
    if parameters.padding:
        padded = parameters.problem().axes
        axes = tuple(
            axis._replace(before=resolved.before, after=resolved.after)
            for axis, resolved in zip(parameters.axes, padded, strict=True)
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
        for fill in _plainer(getattr(parameters, name)):
            yield replace(parameters, **{name: fill})


def _geometry_steps(parameters: CaseParameters) -> Iterator[CaseParameters]:
    axes = parameters.axes
    is_transposed = parameters.op == "conv-transpose"
    for index, axis in enumerate(axes):
        for smaller in _smaller_axes(axis, is_transposed):
            if min(smaller[:4]) >= 1 and min(smaller) >= 0:
                yield replace(parameters, axes=(*axes[:index], smaller, *axes[index + 1 :]))
    # Shrink all axes together too, since a faulty fast path may need a square.
    for name, least in _SMALLEST_AXIS._asdict().items():
        for value in _below(min(getattr(axis, name) for axis in axes), least):
            yield replace(parameters, axes=tuple(axis._replace(**{name: value}) for axis in axes))


def _smaller_axes(axis: AxisParameters, is_transposed: bool) -> Iterator[AxisParameters]:
    if axis != _SMALLEST_AXIS:
        yield _SMALLEST_AXIS
    for name, least in _SMALLEST_AXIS._asdict().items():
        for value in _below(getattr(axis, name), least):
            smaller = axis._replace(**{name: value})
            yield smaller
            if name != "size" and not is_transposed:
                yield _with_outputs_of(axis, smaller)
    for pad in _below(min(axis.before, axis.after), 0):
        smaller = axis._replace(before=pad, after=pad)
        yield smaller
        yield _with_outputs_of(axis, smaller)
    if axis.size > axis.stride:
        yield axis._replace(size=axis.size - axis.stride)


def _with_outputs_of(axis: AxisParameters, smaller: AxisParameters) -> AxisParameters:
    """Resize the input so that the output keeps its size."""
    room = axis.size + axis.before + axis.after - span_of(axis.kernel, axis.dilation)
    reach = room // axis.stride * smaller.stride + span_of(smaller.kernel, smaller.dilation)
    return smaller._replace(size=reach - smaller.before - smaller.after)


def _below(value: int, least: int) -> list[int]:
    """Return a few values from `least` up to just below `value`, the smallest first."""
    steps = [least, least + 1, least + 2, value // 2, value // 2 + 1]
    steps += [value - 16, value - 8, value - 2, value - 1]
    return sorted({step for step in steps if least <= step < value})


def _plainer(fill: Fill) -> Iterator[Fill]:
    if fill.scale != 1:
        yield replace(fill, scale=1.0)
    if fill.name != DEFAULT_FILL.name:
        yield replace(fill, name=DEFAULT_FILL.name)
    for edit in fill.edits:
        yield replace(fill, edits=(Edit(at=[0] * len(edit.at), value=edit.value),))
