"""The shape of each tensor in an ONNX graph, and its value where the file fixes it.

Nodes are taken one at a time, because ONNX's own inference stops at a shape or a pad that the
graph computes, and exporters write many of those.
"""

import math
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from conformance.cases.bounds import TENSOR_ELEMENTS
from conformance.errors import InputError
from conformance.reference.dtypes import Array
from conformance.reference.problem import Shape
from conformance.tools.importing.contents import UndeterminedError
from conformance.tools.importing.inputs import Declared

STANDARD_DOMAINS = ("", "ai.onnx")

_LARGEST_ARGUMENT = 64
"""Inference is shown constants up to this many elements: shapes, pads and axes, but no weights."""
_RANDOM_OPERATORS = ("Random", "Bernoulli", "Multinomial", "Dropout")
_OLDEST_EVALUATED = {"QuantizeLinear": 19, "DequantizeLinear": 19}


@dataclass
class GraphTensor:
    """A tensor's ONNX type and, if the tensor is constant, a function that computes its value."""

    type: Any = None
    compute: Callable[[], Array] | None = None

    @property
    def shape(self) -> Shape | None:
        """The shape, if every dimension of it is known."""
        declared = None if self.type is None else declared_shape(self.type)
        sizes = [dim for dim in declared or () if isinstance(dim, int)]
        return tuple(sizes) if declared is not None and len(sizes) == len(declared) else None

    def fits_in(self, elements: int) -> bool:
        return self.shape is not None and math.prod(self.shape) <= elements

    def array(self) -> Array:
        if self.compute is None:
            raise UndeterminedError("it is computed when the model runs")
        return self.compute()


def declared_shape(type_: Any) -> Declared | None:
    if not type_.tensor_type.HasField("shape"):
        return None
    # Exporters also write an unnamed dynamic dimension as -1 or "?".
    return [
        dim.dim_value
        if dim.HasField("dim_value") and dim.dim_value >= 0
        else dim.dim_param.strip("?") or None
        for dim in type_.tensor_type.shape.dim
    ]


def attributes(node: Any) -> dict[str, Any]:
    values = {entry.name: helper.get_attribute_value(entry) for entry in node.attribute}
    return {k: v.decode(errors="replace") if isinstance(v, bytes) else v for k, v in values.items()}


def subgraphs(node: Any) -> Iterator[Any]:
    for entry in node.attribute:
        yield from [entry.g] if entry.HasField("g") else entry.graphs


class GraphTensors:
    """The tensors that the nodes of one graph can read."""

    def __init__(
        self, model: Any, graph: Any, folder: Path | None, outer: Mapping[str, GraphTensor]
    ) -> None:
        self._model, self._folder = model, folder
        self._declared = {v.name: GraphTensor(v.type) for v in (*graph.output, *graph.value_info)}
        self._values = ChainMap({v.name: GraphTensor(v.type) for v in graph.input}, dict(outer))
        for tensor in graph.initializer:
            self._values[tensor.name] = self._stored(tensor)
        for sparse in graph.sparse_initializer:
            type_ = helper.make_tensor_type_proto(sparse.values.data_type, sparse.dims)
            self._values[sparse.values.name] = GraphTensor(type_)

    def __getitem__(self, name: str) -> GraphTensor:
        return self._values.get(name) or GraphTensor()

    def inner(self, graph: Any) -> "GraphTensors":
        return GraphTensors(self._model, graph, self._folder, self._values)

    def visit(self, node: Any) -> Any:
        """Work out a node's outputs, and return it with the inputs of its subgraphs typed."""
        if node.op_type == "Constant" and node.attribute and node.attribute[0].HasField("t"):
            self._values[node.output[0]] = self._stored(node.attribute[0].t)
            return node
        graph = self._infer(node)
        inferred = {v.name: GraphTensor(v.type) for v in graph.value_info}
        for name in filter(None, node.output):
            # Prefer the inferred shape, since the declared one is stale once an input is resized.
            known = [v for v in (inferred.get(name), self._declared.get(name)) if v is not None]
            value = min(known, key=lambda v: v.shape is None, default=GraphTensor())
            if name in inferred and inferred[name].fits_in(TENSOR_ELEMENTS):
                value.compute = self._recipe(node, name)
            self._values[name] = value
        return graph.node[0]

    def _infer(self, node: Any) -> Any:
        names = list(self._values) if any(subgraphs(node)) else dict.fromkeys(node.input)
        inputs, constants = [], []
        for name in names:
            if (value := self[name]).type is not None:
                inputs.append(helper.make_value_info(name, value.type))
                if value.compute and value.fits_in(_LARGEST_ARGUMENT):
                    with suppress(UndeterminedError, InputError):
                        constants.append(numpy_helper.from_array(value.array(), name))
        graph = helper.make_graph([node], "node", inputs, [], constants)
        model = helper.make_model(graph, opset_imports=self._model.opset_import)
        try:
            return onnx.shape_inference.infer_shapes(model).graph
        except (onnx.shape_inference.InferenceError, onnx.checker.ValidationError, ValueError):
            return graph

    def _recipe(self, node: Any, output: str) -> Callable[[], Array] | None:
        """Return the function that gives an output's value, if no run of the model changes it."""
        if node.domain not in STANDARD_DOMAINS or node.op_type.startswith(_RANDOM_OPERATORS):
            return None
        # The evaluator would read external data even from outside the model's folder.
        if any(subgraphs(node)) or any(entry.t.external_data for entry in node.attribute):
            return None
        inputs = {name: self[name] for name in node.input if name}
        if node.op_type == "Shape" and (shape := self[node.input[0]].shape) is not None:
            part = slice(*map(attributes(node).get, ("start", "end")))
            return lambda: np.array(shape[part], np.int64)
        if any(value.compute is None for value in inputs.values()):
            return None
        return cache(partial(self._evaluate, node, inputs, output))

    def _evaluate(self, node: Any, inputs: dict[str, GraphTensor], output: str) -> Array:
        from onnx.reference import ReferenceEvaluator

        arrays = {name: value.array() for name, value in inputs.items()}
        versions = [o.version for o in self._model.opset_import if o.domain in STANDARD_DOMAINS]
        opsets = {"": max([*versions, _OLDEST_EVALUATED.get(node.op_type, 1)])}
        ends = [[onnx.ValueInfoProto(name=name) for name in names] for names in (inputs, [output])]
        try:
            evaluator = ReferenceEvaluator(helper.make_graph([node], "node", *ends), opsets=opsets)
            with np.errstate(all="ignore"):
                return np.asarray(evaluator.run(None, arrays)[0])
        except Exception as error:  # Each operator fails in its own way.
            raise UndeterminedError(f"its {node.op_type} node cannot be evaluated") from error

    def _stored(self, tensor: Any) -> GraphTensor:
        type_ = helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
        return GraphTensor(type_, cache(partial(_read_tensor, tensor, self._folder)))


def _read_tensor(tensor: Any, folder: Path | None) -> Array:
    for entry in tensor.external_data if tensor.data_location == tensor.EXTERNAL else ():
        if entry.key != "location":
            continue
        stored = f"the tensor '{tensor.name}' is stored in {entry.value!r}"
        if folder is None:
            raise InputError(f"{stored}; import the model by its path")
        if not (folder / entry.value).resolve().is_relative_to(folder):
            raise InputError(f"{stored}, which is outside the model's folder and is not read")
        if not (folder / entry.value).is_file():
            raise InputError(f"{stored}, which is missing")
    try:
        return np.asarray(numpy_helper.to_array(tensor, str(folder)))
    except (ValueError, TypeError, OSError, onnx.checker.ValidationError) as error:
        raise InputError(f"the tensor '{tensor.name}' is damaged: {error}") from None
