"""Find the convolutions of a Keras 3 model by watching one forward pass, on any engine.

Every layer, built in or not, ends in one of the engine's few functions, so those are watched.
"""

import inspect
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any
from unittest.mock import patch

import keras
import numpy as np
from keras.src import backend

from conformance.errors import InputError, UsageError
from conformance.reference.dtypes import Array
from conformance.reference.geometry import Border
from conformance.tools.importing.contents import (
    ConvolutionCall,
    ExplicitPad,
    ModelContents,
    PadTracker,
    UndeterminedError,
    leaves,
    per_axis,
)
from conformance.tools.importing.inputs import RequestedSizes
from conformance.tools.importing.padding import crop_to

_FUNCTIONS = ("conv", "depthwise_conv", "separable_conv", "conv_transpose")
_LAYERS: Any = tuple(
    kind
    for name, kind in vars(keras.layers).items()
    if "Conv" in name and "LSTM" not in name and isinstance(kind, type)
)
_TENSORFLOW_OPERATORS = ("Conv2D", "Conv3D", "DepthwiseConv")
_FOREIGN_LAYERS = {"TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer"}
_BORDERS: dict[str, Border] = {"constant": "zeros", "reflect": "reflect", "symmetric": "symmetric"}


def read_keras(model: Any, example: Any, sizes: RequestedSizes, contents: ModelContents) -> None:
    """Run the model once, and add each convolution that it calls to `contents`."""
    contents.source = model.name
    if example is None:
        example = _blank_input(model, sizes, contents)
    layers = list(model._flatten_layers())
    watcher = _Watcher(model, contents)
    try:
        if not all(layer.built for layer in layers):  # Building traces calls that never run.
            _run(model, example)
        with watcher.watching():
            watcher.pads.mark_shared(_run(model, example))
    except Exception as error:
        raise InputError(f"{model.name} fails on the example input: {error}") from error
    for layer in layers:
        if type(layer).__name__ in _FOREIGN_LAYERS:
            contents.skip(
                layer.name, f"Keras cannot see the layers inside a {type(layer).__name__}"
            )
        elif isinstance(layer, _LAYERS) and id(layer) not in watcher.convolved:
            contents.skip(layer.name, "the example input does not reach it in inference")


def _run(model: Any, example: Any) -> Any:
    with keras.StatelessScope():  # Drops every update of a variable.
        return model(example, training=False)


def _blank_input(model: Any, sizes: RequestedSizes, contents: ModelContents) -> Any:
    graph = getattr(model, "_functional", None) or model  # A Sequential wraps its graph.
    if not isinstance(graph, keras.Function):
        raise UsageError(f"{model.name} does not state its input's shape; give `example_input`")
    shapes = sizes.input_shapes(
        {tensor.name: tensor.shape for tensor in graph.inputs}, contents.notes
    )
    return keras.tree.map_structure(
        lambda tensor: keras.ops.zeros(shapes[tensor.name], tensor.dtype), graph._inputs_struct
    )


class _Watcher:
    """Patches the engine's convolution and pad functions to record each call and its layer."""

    def __init__(self, model: Any, contents: ModelContents) -> None:
        self.pads = PadTracker()
        self.convolved: set[int] = set()
        self._contents = contents
        self._stack = [model]
        self._consumed: list[Any] = []
        """The input of each convolution and each pad so far."""
        self._is_inside_a_call = False

    @contextmanager
    def watching(self) -> Iterator[None]:
        engine = getattr(backend, "ops", backend)  # Keras 3.16 moved the functions into `ops`.
        with ExitStack() as stack:
            for module, name in (engine.numpy, "pad"), *[(engine.nn, n) for n in _FUNCTIONS]:
                stack.enter_context(patch.object(module, name, self._watched(module, name)))
            call = self._tracked(keras.Operation.__call__)
            stack.enter_context(patch.object(keras.Operation, "__call__", call))
            if keras.backend.backend() == "tensorflow":
                from tensorflow.python.framework import op_callbacks

                op_callbacks.add_op_callback(self._on_tensorflow_op)
                stack.callback(op_callbacks.remove_op_callback, self._on_tensorflow_op)
            yield

    def _on_tensorflow_op(self, operator: str | bytes, *_: Any, **__: Any) -> None:
        operator = operator if isinstance(operator, str) else operator.decode()
        self._contents.note_if_quantiser(self._name(), operator)
        if operator.startswith(_TENSORFLOW_OPERATORS) and not self._is_inside_a_call:
            self._contents.skip(self._name(), f"it calls TensorFlow's {operator} without keras.ops")

    def _tracked(self, call: Callable[..., Any]) -> Callable[..., Any]:
        def tracked(operation: Any, *args: Any, **kwargs: Any) -> Any:
            first, depth = len(self._consumed), len(self._stack)
            self._stack.append(operation)
            self._contents.note_if_quantiser(self._name(), type(operation).__name__)
            # TimeDistributed calls its layer without going through `__call__`.
            if isinstance(operation, keras.layers.TimeDistributed):
                self._stack.append(operation.layer)
            try:
                return call(operation, *args, **kwargs)
            finally:
                del self._stack[depth:]
                consumed = set(map(id, self._consumed[first:]))
                self.pads.mark_shared([t for t in leaves([args, kwargs]) if id(t) not in consumed])

        return tracked

    def _watched(self, module: Any, name: str) -> Callable[..., Any]:
        function = getattr(module, name)

        def watched(*args: Any, **kwargs: Any) -> Any:
            if self._is_inside_a_call:  # An engine builds some functions from the others.
                return function(*args, **kwargs)
            self._is_inside_a_call = True
            try:
                output = function(*args, **kwargs)
                call = inspect.signature(function).bind(*args, **kwargs)
                call.apply_defaults()
                self._consumed.append(call.args[0])
                if name == "pad":
                    self._pad(output, *call.args)
                else:
                    self._convolution(name, call.arguments, output)
                return output
            finally:
                self._is_inside_a_call = False

        return watched

    def _name(self) -> str:
        """Return the path from the model to the running layer."""
        model, *layers = {id(operation): operation for operation in self._stack}.values()
        return "/".join(layer.name for layer in layers or [model])

    def _pad(self, output: Any, tensor: Any, widths: Any, mode: str, value: Any = None) -> None:
        try:
            pairs = np.broadcast_to(widths, (len(output.shape), 2)).tolist()
            border = _BORDERS.get(mode) if value is None or not np.any(value) else None
        except (TypeError, ValueError, NotImplementedError):
            # A traced tensor has no values to read.
            return
        self.pads.record(tensor, output, ExplicitPad(self._name(), pairs, border))

    def _convolution(self, function: str, call: dict[str, Any], output: Any) -> None:
        image, layer = call["inputs"], self._stack[-1]
        self.convolved.add(id(layer))
        kernel = call["depthwise_kernel" if function == "separable_conv" else "kernel"]
        if None in (*image.shape, *kernel.shape, *output.shape):
            self._contents.skip(self._name(), "its shapes are not known inside a traced function")
            return
        is_last = (call["data_format"] or keras.config.image_data_format()) == "channels_last"
        shape, result = (_channels_first(tensor.shape, is_last) for tensor in (image, output))
        *taps, inputs, outputs = map(int, kernel.shape)
        if function in ("depthwise_conv", "separable_conv"):
            inputs, outputs = 1, inputs * outputs
        found = ConvolutionCall(
            self._name(),
            shape,
            (outputs, inputs, *taps),
            keras.backend.standardize_dtype(output.dtype),
            per_axis(call["strides"], len(taps)),
            per_axis(call["dilation_rate"], len(taps)),
            call["padding"].lower(),
            groups=1 if function == "conv_transpose" else shape[1] // inputs,
            is_transposed=function == "conv_transpose",
            pad=self.pads.pad_of(image),
            is_channels_last=is_last,
        )
        if found.is_transposed and (found.padding, call["output_padding"]) != ("same", None):
            found = crop_to(found, result[2:], odd_cell_first=False)
        if function == "separable_conv":
            self._add(replace(found, name=f"{found.name}/depthwise"), kernel, None)
            kernel, ones = call["pointwise_kernel"], (1,) * len(taps)
            shapes = (shape[0], outputs, *result[2:]), (result[1], outputs, *ones)
            found = ConvolutionCall(
                f"{found.name}/pointwise", *shapes, found.dtype, ones, ones, "valid"
            )
        self._add(found, kernel, layer.bias if isinstance(layer, _LAYERS) else None)

    def _add(self, found: ConvolutionCall, kernel: Any, bias: Any) -> None:
        def read(tensor: Any) -> Array:
            try:
                array = np.array(keras.ops.convert_to_numpy(keras.ops.convert_to_tensor(tensor)))
            except Exception as error:  # Each engine has its own error for a traced tensor.
                raise UndeterminedError("it has no values inside a traced function") from error
            if tensor is bias:
                return array
            outputs, inputs, *taps = found.kernel_shape
            return np.moveaxis(array.reshape(*taps, inputs, outputs), (-1, -2), (0, 1))

        found.has_bias = bias is not None
        self._contents.add(found, read, kernel=kernel, bias=bias)


def _channels_first(shape: Any, is_last: bool) -> tuple[int, ...]:
    batch, *rest = map(int, shape)
    return (batch, rest[-1], *rest[:-1]) if is_last else (batch, *rest)
