"""Find the convolutions of a `torch.nn.Module` by watching one forward pass."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from conformance.errors import InputError, UsageError
from conformance.reference.dtypes import Array
from conformance.reference.geometry import Border
from conformance.tools.importing.contents import (
    ConvolutionCall,
    ExplicitPad,
    ModelContents,
    PadTracker,
    UndeterminedError,
    is_like_a_convolution,
    leaves,
    per_axis,
)
from conformance.tools.importing.padding import unpadded

_COMMON = "input weight bias stride padding"
_PARAMETERS = {
    r"conv\dd": f"{_COMMON} dilation groups",
    r"conv_transpose\dd": f"{_COMMON} output_padding groups dilation",
    "_?convolution": f"{_COMMON} dilation transposed output_padding groups",
    "pad": "input pad mode value",
    r"constant_pad_nd|(reflection|replication)_pad\dd": "input pad value",
}
# By the argument `mode`, or where there is none, by the first word of the operator.
_BORDERS: dict[str, Border] = {
    "constant": "zeros",
    "replicate": "replicate",
    "reflect": "reflect",
    "circular": "circular",
    "reflection": "reflect",
    "replication": "replicate",
    "pad": "zeros",
}
_CONVOLUTION_LAYER = torch.nn.modules.conv._ConvNd


def read_torch(model: Any, example: Any, contents: ModelContents) -> None:
    """Run the model once, and add each convolution that it calls to `contents`."""
    if example is None:
        raise UsageError("a PyTorch model does not state its input's shape; give `example_input`")
    contents.source = type(model).__name__
    arguments = example if isinstance(example, tuple) else (example,)
    keywords = example if isinstance(example, Mapping) else {}
    arguments = () if keywords else arguments
    watcher = _Watcher(model, contents)
    with _left_untouched(model), torch.no_grad(), watcher.watching():
        try:
            output = model(
                *map(_as_tensor, arguments), **{k: _as_tensor(v) for k, v in keywords.items()}
            )
        except Exception as error:
            raise InputError(f"{contents.source} fails on the example input: {error}") from error
    watcher.finish(output)


def _as_tensor(value: Any) -> Any:
    """Copy an argument, since a model may work on it in place."""
    if isinstance(value, np.ndarray):
        return torch.from_numpy(value.copy())
    return value.clone() if isinstance(value, torch.Tensor) else value


@contextmanager
def _left_untouched(model: Any) -> Iterator[None]:
    """Run in evaluation mode on copies of the buffers, and put back the random state."""
    training = [module for module in model.modules() if getattr(module, "training", False)]
    buffers = [
        (module, name, buffer)
        for module in model.modules()
        for name, buffer in module.named_buffers(recurse=False, remove_duplicate=False)
        if not torch.nn.parameter.is_lazy(buffer)
    ]
    try:
        for module in training:
            module.training = False  # Not `eval()`, which a model may override or refuse.
        for module, name, buffer in buffers:
            module._buffers[name] = buffer.detach().clone()
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        for module in training:
            module.training = True
        for module, name, buffer in buffers:
            module._buffers[name] = buffer


class _Watcher:
    """Intercepts PyTorch's function calls to record each convolution and pad with its module."""

    def __init__(self, model: Any, contents: ModelContents) -> None:
        self._contents, self._pads = contents, PadTracker()
        self._names = {module: name for name, module in model.named_modules()}
        self._weights = {id(weight): name for name, weight in model.named_parameters()}
        self._stack, self._called = [model], set[Any]()
        self._is_inside_a_call = False

    @contextmanager
    def watching(self) -> Iterator[None]:
        scripted = [m for m in self._names if isinstance(m, torch.jit.ScriptModule)]
        with ExitStack() as stack:
            for module in self._names.keys() - set(scripted):
                stack.enter_context(module.register_forward_pre_hook(self._enter))
                stack.enter_context(module.register_forward_hook(self._leave, always_call=True))
            if "torch._dynamo" in sys.modules and hasattr(torch.compiler, "set_stance"):
                stack.enter_context(torch.compiler.set_stance("force_eager"))
            if scripted:  # TorchScript bypasses Python's functions, but not the dispatcher.
                from torch.utils._python_dispatch import TorchDispatchMode

                stack.enter_context(torch.jit.optimized_execution(False))
                stack.enter_context(self._mode(TorchDispatchMode, "__torch_dispatch__"))
            stack.enter_context(self._mode(TorchFunctionMode, "__torch_function__"))
            yield

    def finish(self, output: Any) -> None:
        self._pads.mark_shared(output)
        seen = {found.name for found in self._contents.convolutions}
        for module, name in self._names.items():
            is_unseen = module not in self._called and name not in seen
            if isinstance(module, _CONVOLUTION_LAYER) and is_unseen:
                self._contents.skip(name, "the example input does not reach it in evaluation mode")

    @property
    def _layer(self) -> str:
        return str(self._names[self._stack[-1]] or type(self._stack[-1]).__name__)

    def _mode(self, base: type, method: str) -> Any:
        def handle(_: Any, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            return self._call(function, args, kwargs or {})

        return type("Mode", (base,), {method: handle})()

    def _enter(self, module: Any, _: Any) -> None:
        self._stack.append(module)
        self._called.add(module)
        self._contents.note_if_quantiser(self._layer, type(module).__name__)

    def _leave(self, *_: Any) -> None:
        self._stack.pop()

    def _call(self, function: Callable[..., Any], args: Any, kwargs: dict[str, Any]) -> Any:
        if self._is_inside_a_call:
            return function(*args, **kwargs)
        self._is_inside_a_call = True
        try:
            output = function(*args, **kwargs)
            self._record(function, args, kwargs, output)
            return output
        finally:
            self._is_inside_a_call = False

    def _record(self, function: Any, args: Any, kwargs: dict[str, Any], output: Any) -> None:
        operator = getattr(function, "__name__", "").partition(".")[0]
        names = next((v for k, v in _PARAMETERS.items() if re.fullmatch(k, operator)), "")
        call = dict(zip(names.split(), args, strict=False)) | kwargs
        self._contents.note_if_quantiser(self._layer, operator)
        is_convolution = is_like_a_convolution(operator)
        if is_convolution and ("quantized" in str(function) or not names):
            self._contents.skip(
                self._layer, f"{_title(function)} is not a plain floating-point convolution"
            )
        elif is_convolution:
            self._convolution(self._name_of(call["weight"], operator), operator, call, output)
        elif names:
            self._pad(operator, call, output)
        elif operator == "__setitem__" or any(map(torch.is_tensor, leaves(output))):
            self._pads.mark_shared([args, kwargs])

    def _pad(self, operator: str, call: dict[str, Any], output: Any) -> None:
        module, name = self._stack[-1], self._layer
        if list(module.children()) and not isinstance(module, _CONVOLUTION_LAYER):
            name = f"{self._names[module]}.pad".lstrip(".")
        flat = list(map(int, call["pad"]))  # They may be NumPy's numbers, or tensors.
        widths = list(zip(flat[::2], flat[1::2], strict=True))[::-1]
        widths = [(0, 0)] * (output.ndim - len(widths)) + widths
        mode = call.get("mode", operator.partition("_")[0])
        border = None if call.get("value") else _BORDERS.get(mode)
        self._pads.record(call["input"], output, ExplicitPad(name, widths, border))

    def _name_of(self, weight: Any, operator: str) -> str:
        module = self._stack[-1]
        if isinstance(module, _CONVOLUTION_LAYER):
            return self._layer
        if id(weight) in self._weights:
            return str(self._weights[id(weight)].removesuffix(".weight"))
        return f"{self._names[module]}.{operator}".lstrip(".")

    def _convolution(self, name: str, operator: str, call: dict[str, Any], output: Any) -> None:
        image, kernel, padding = call["input"], call["weight"], call.get("padding", 0)
        rank = kernel.ndim - 2
        is_transposed = "transpose" in operator or bool(call.get("transposed"))
        found = ConvolutionCall(
            name,
            (*[1] * (kernel.ndim - image.ndim), *image.shape),  # The batch axis is optional.
            tuple(kernel.shape),
            str(output.dtype).removeprefix("torch."),  # Under autocast, not the input's.
            per_axis(call.get("stride", 1), rank),
            per_axis(call.get("dilation", 1), rank),
            padding if padding in ("same", "valid") else [(p, p) for p in per_axis(padding, rank)],
            groups=int(call.get("groups", 1)),
            has_bias=call.get("bias") is not None,
            is_transposed=is_transposed,
            output_padding=per_axis(call.get("output_padding", 0), rank) if is_transposed else (),
            pad=self._pads.pad_of(image),
        )
        _restore_same(found, self._stack[-1])
        self._contents.add(found, _to_numpy, kernel=kernel, bias=call.get("bias"))


def _restore_same(found: ConvolutionCall, module: Any) -> None:
    """Restore `padding="same"` for a layer with a `padding_mode`.

    Such a layer calls `pad` and then an unpadded convolution, which hides the word `same`.
    """
    is_same = isinstance(module, _CONVOLUTION_LAYER) and module.padding == "same"
    if is_same and module.padding_mode != "zeros" and (pad := found.pad) is not None:
        sizes = found.input_shape[2:]
        widths = pad.widths[-len(sizes) :]
        found.input_shape = (*found.input_shape[:2], *unpadded(sizes, widths))
        found.padding, found.border, found.pad = "same", _BORDERS[module.padding_mode], None


def _title(function: Any) -> str:
    return str(function if hasattr(function, "_op") else function.__name__)


def _to_numpy(tensor: Any) -> Array:
    if tensor.is_meta:
        raise UndeterminedError("a tensor on the meta device has no values")
    tensor = tensor.detach().cpu()
    return np.array((tensor.float() if tensor.dtype == torch.bfloat16 else tensor).numpy())
