"""Find the convolutions of an ONNX model, without running it."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import onnx
import onnx.inliner

from conformance.errors import ConformanceError, InputError
from conformance.tools.importing.contents import (
    ExplicitPad,
    ModelContents,
    UndeterminedError,
    is_like_a_convolution,
)
from conformance.tools.importing.inputs import RequestedSizes
from conformance.tools.importing.onnx_nodes import convolution_of, operands, pad_of
from conformance.tools.importing.onnx_values import (
    STANDARD_DOMAINS,
    GraphTensors,
    attributes,
    declared_shape,
    subgraphs,
)

_CONVOLUTIONS = ("Conv", "ConvTranspose")
_PAD_CARRIERS = ("Pad", "Identity", "Transpose")
_QUANTISED = ("ConvInteger", "QLinearConv", "QLinearConvTranspose")


def read_onnx(source: Any, example: Any, sizes: RequestedSizes, contents: ModelContents) -> None:
    """Add each convolution of a model to `contents`. `source` is a path or a `ModelProto`."""
    model, folder = onnx.ModelProto(), None
    try:
        if isinstance(source, Path):
            contents.source, folder = source.name, source.parent.resolve()
            model.ParseFromString(source.read_bytes())
        else:
            model.CopyFrom(source)
        if not model.HasField("graph") or not model.opset_import:
            raise ValueError("it lacks a graph or an operator set")
        if model.functions:
            model = onnx.inliner.inline_local_functions(model)
        _size_inputs(model.graph, example, sizes, contents)
        _walk(model.graph, GraphTensors(model, model.graph, folder, {}), "", contents)
        _skip_functions(model, contents)
    except (ConformanceError, MemoryError):
        raise
    except Exception as error:  # Any field of a damaged file may hold anything.
        raise InputError(
            f"{contents.source} is damaged, or is not an ONNX model: {error}"
        ) from error


def _size_inputs(graph: Any, example: Any, sizes: RequestedSizes, contents: ModelContents) -> None:
    """Give each of the graph's inputs a fixed shape, in place."""
    stored = {tensor.name: tensor.dims for tensor in graph.initializer}
    inputs = {v.name: v.type for v in graph.input if v.name not in stored}
    channels = {}
    for node in graph.node:
        image, kernel = operands(node, 2)
        if node.op_type in _CONVOLUTIONS and len(dims := stored.get(kernel, ())) > 2:
            groups = attributes(node).get("group", 1)
            channels[image] = dims[1] * groups if node.op_type == "Conv" else dims[0]
    if example is not None:
        sizes.take_example(example, list(inputs))
    declared = {name: declared_shape(type_) for name, type_ in inputs.items()}
    shapes = sizes.input_shapes(declared, contents.notes, channels)
    for name, type_ in inputs.items():
        if name in shapes:
            type_.CopyFrom(
                onnx.helper.make_tensor_type_proto(type_.tensor_type.elem_type, shapes[name])
            )
        elif type_.HasField("tensor_type"):
            contents.notes.append(f"the input '{name}' has no shape; give it one with --shape")


def _walk(graph: Any, scope: GraphTensors, prefix: str, contents: ModelContents) -> None:
    pads: dict[str, ExplicitPad | None] = {}
    shared = _read_by_others(graph)
    for node in graph.node:
        typed, name = scope.visit(node), prefix + _name_of(node)
        image, kernel, bias = operands(node, 3)
        contents.note_if_quantiser(name, node.op_type)
        if _is(node, *_CONVOLUTIONS):
            try:
                found = replace(convolution_of(node, name, scope), pad=pads.get(image))
            except UndeterminedError as reason:
                contents.skip(name, str(reason))
                continue
            contents.add(found, lambda key: scope[key].array(), kernel=kernel, bias=bias or None)
        elif node.op_type in _QUANTISED:
            contents.skip(name, f"{node.op_type} is quantised, and cases have no zero points")
        elif is_like_a_convolution(node.op_type):
            contents.skip(name, f"{_operator(node)} is not a plain convolution")
        elif _is(node, *_PAD_CARRIERS) and node.output[0] not in shared:
            pads[node.output[0]] = _pad_after(node, name, scope, pads.get(image))
        for subgraph in subgraphs(typed):
            _walk(subgraph, scope.inner(subgraph), f"{name}/", contents)


def _pad_after(
    node: Any, name: str, scope: GraphTensors, pad: ExplicitPad | None
) -> ExplicitPad | None:
    """Return the pad that a Pad, Identity or Transpose node's output carries.

    Converters from channels-last frameworks put a Transpose between a pad and its convolution.
    """
    if node.op_type == "Pad":
        own = pad_of(node, name, scope)
        return own and replace(own, source=pad)
    if pad is None or node.op_type == "Identity":
        return pad
    order = attributes(node).get("perm") or range(len(pad.widths))[::-1]
    source = _pad_after(node, name, scope, pad.source)
    return replace(pad, widths=[pad.widths[axis] for axis in order], source=source)


def _read_by_others(graph: Any) -> set[str]:
    """Return the tensors that reach anything but a convolution's input."""
    names = {output.name for output in graph.output}
    for node in reversed(graph.node):
        passes_on = _is(node, *_PAD_CARRIERS) and names.isdisjoint(node.output)
        names.update(node.input[passes_on or _is(node, *_CONVOLUTIONS) :])
        for subgraph in subgraphs(node):
            names.update(name for inner in _all_nodes(subgraph) for name in inner.input)
    return names


def _skip_functions(model: Any, contents: ModelContents) -> None:
    """List the convolutions in functions that were not inlined as skipped.

    The inliner leaves a function alone if its operator set differs from the model's.
    """
    for function in model.functions:
        for node in _all_nodes(function):
            if is_like_a_convolution(node.op_type):
                contents.skip(f"{function.name}/{_name_of(node)}", "its function cannot be inlined")


def _all_nodes(graph: Any) -> Iterator[Any]:
    for node in graph.node:
        yield node
        for subgraph in subgraphs(node):
            yield from _all_nodes(subgraph)


def _is(node: Any, *operators: str) -> bool:
    return node.op_type in operators and node.domain in STANDARD_DOMAINS


def _operator(node: Any) -> str:
    return ".".join(filter(None, (node.domain, node.op_type)))


def _name_of(node: Any) -> str:
    return str(node.name or next(filter(None, node.output), node.op_type)).strip("/ ") or "node"
