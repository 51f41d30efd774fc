"""Write problems as case files, for the fuzzer and for imported models."""

from typing import Any

from conformance.cases.case import DEFAULT_FILL, Fill, Layer, Source
from conformance.reference.problem import Shape
from conformance.reference.tensors import INPUT, KERNEL, Role, roles_of
from conformance.support.yamlio import dump_yaml


def definition_of(layer: Layer) -> dict[str, Any]:
    """Return the keys that load as this layer, without those at their default."""
    problem = layer.problem
    keys: dict[str, Any] = {
        "op": problem.op,
        **{role.name: _key_for(role, layer) for role in roles_of(problem)},
        "stride": _per_axis(problem.strides),
        "dilation": _per_axis(problem.dilations),
        "padding": problem.padding or _per_axis([_per_axis(pad) for pad in problem.pads]),
        "output_padding": _per_axis(problem.requested_output_padding),
        "border": problem.border,
        "groups": problem.groups,
        "dtype": problem.dtype,
        "memory": problem.memory,
        "expect": not problem.is_valid and {"error": True},
    }
    defaults = {"op": "conv", "stride": 1, "dilation": 1, "padding": "valid", "groups": 1}
    defaults |= {"output_padding": 0, "border": "zeros", "dtype": "float32", "memory": "contiguous"}
    return {k: v for k, v in keys.items() if v is not False and v != defaults.get(k)}


def dump_cases(definitions: list[dict[str, Any]]) -> str:
    return dump_yaml({"cases": definitions})


def _key_for(role: Role, layer: Layer) -> Any:
    """Return a tensor's value in a case file, or False where its key can be left out."""
    source = layer.source(role)
    if role in (INPUT, KERNEL):
        return _tensor(source, role.shape(layer.problem))
    if source is DEFAULT_FILL:  # As in `bias: true`, where the problem has a flag for the tensor.
        return getattr(layer.problem, role.name, False)
    return _tensor(source)


def _per_axis(values: Any) -> Any:
    is_uniform = all(isinstance(value, int) and value == values[0] for value in values)
    return values[0] if is_uniform else list(values)


def _tensor(source: Source, shape: Shape | None = None) -> Any:
    if not isinstance(source, Fill):
        if source.size == 0:
            return {"shape": list(source.shape)}
        values = source.astype(float)
        is_whole = (abs(values) < 2**53).all() and (values == values.round()).all()
        return (values.astype(int) if is_whole else values).tolist()
    keys = {
        "shape": shape and list(shape),
        "fill": None if source.name == DEFAULT_FILL.name else source.name,
        "seed": source.seed,
        "scale": None if source.scale == 1 else source.scale,
        "offset": source.offset or None,
        "set": [{"at": edit.at, "value": edit.value} for edit in source.edits] or None,
    }
    return {key: value for key, value in keys.items() if value is not None}
