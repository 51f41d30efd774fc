"""What ONNX's `Conv`, `ConvTranspose` and `Pad` nodes mean."""

from collections.abc import Sequence
from typing import Any

from onnx import helper

from conformance.errors import InputError
from conformance.reference.geometry import Border, Pad, PaddingWord
from conformance.tools.importing.contents import ConvolutionCall, ExplicitPad, UndeterminedError
from conformance.tools.importing.onnx_values import GraphTensors, attributes
from conformance.tools.importing.padding import crop_to

_WORDS: dict[str, PaddingWord] = {
    "VALID": "valid",
    "SAME_UPPER": "same",
    "SAME_LOWER": "same-lower",
}
_BORDERS: dict[str, Border] = {
    "constant": "zeros",
    "edge": "replicate",
    "reflect": "reflect",
    "wrap": "circular",
}


def operands(node: Any, count: int) -> list[str]:
    """Return the names of the first inputs, with an empty one for each that is left out."""
    return [*node.input, *[""] * count][:count]


def convolution_of(node: Any, name: str, scope: GraphTensors) -> ConvolutionCall:
    """Return a `Conv` or `ConvTranspose` node as a call, or raise UndeterminedError."""
    image, kernel, bias = operands(node, 3)
    input_shape, kernel_shape = scope[image].shape, scope[kernel].shape
    if input_shape is None or kernel_shape is None:
        which = image if input_shape is None else kernel
        raise UndeterminedError(f"the shape of '{which}' cannot be inferred")
    rank, given = len(kernel_shape) - 2, attributes(node)
    if not 1 <= rank <= 3 or len(input_shape) != len(kernel_shape):
        shapes = f"its input is {list(input_shape)} and its kernel {list(kernel_shape)}"
        raise UndeterminedError(f"{shapes}; cases are 1-D, 2-D or 3-D")

    def numbers(key: str, default: int, length: int = rank) -> tuple[int, ...]:
        values = given.get(key) or [default] * length
        if not isinstance(values, list) or len(values) != length or min(values) < default:
            raise UndeterminedError(
                f"its `{key}` must be {length} numbers of at least {default}, not {values}"
            )
        return tuple(values)

    if tuple(given.get("kernel_shape") or kernel_shape[2:]) != kernel_shape[2:]:
        raise UndeterminedError(f"its `kernel_shape` does not fit its kernel, {list(kernel_shape)}")
    is_transposed, groups = node.op_type == "ConvTranspose", given.get("group", 1)
    outputs = kernel_shape[1] * groups if is_transposed else kernel_shape[0]
    if bias and scope[bias].shape not in (None, (outputs,)):
        raise UndeterminedError(f"its bias must have the shape [{outputs}]")
    auto_pad = given.get("auto_pad") or "NOTSET"
    if auto_pad not in ("NOTSET", *_WORDS):
        raise UndeterminedError(f"ONNX has no `auto_pad` {auto_pad!r}")
    found = ConvolutionCall(
        name,
        input_shape,
        kernel_shape,
        helper.tensor_dtype_to_np_dtype(scope[image].type.tensor_type.elem_type).name,
        numbers("strides", 1),
        numbers("dilations", 1),
        _WORDS.get(auto_pad) or _pairs(numbers("pads", 0, 2 * rank)),
        groups=groups,
        has_bias=bool(bias),
        is_transposed=is_transposed,
    )
    if not found.is_transposed:
        return found
    found.output_padding = numbers("output_padding", 0)
    sizes = given.get("output_shape", [])[-rank:]  # Some exporters put N and C in front.
    if not sizes and auto_pad.startswith("SAME") and any(found.output_padding):
        # In ONNX, output padding does not change the size under `same`. In a case it adds to the
        # size.
        sizes = [size * stride for size, stride in zip(input_shape[2:], found.strides, strict=True)]
    return crop_to(found, sizes, odd_cell_first=auto_pad != "SAME_UPPER") if sizes else found


def pad_of(node: Any, name: str, scope: GraphTensors) -> ExplicitPad | None:
    """Return a `Pad` node's meaning, or None where it is only known when the model runs."""
    given = attributes(node)  # Before opset 11 these were attributes.
    image, *arguments = operands(node, 4)
    try:
        for key, tensor in zip(("pads", "value", "axes"), arguments, strict=True):
            if tensor:
                given[key] = scope[tensor].array().ravel().tolist()
    except (UndeterminedError, InputError):
        return None
    rank, pairs = len(scope[image].shape or ()), _pairs(given.get("pads", []))
    axes = given.get("axes", range(rank))
    if not rank or len(axes) != len(pairs):
        return None
    widths = {axis % rank: pair for axis, pair in zip(axes, pairs, strict=True)}
    border = _BORDERS.get(given.get("mode", "constant"))
    if border == "zeros" and given.get("value") not in (None, 0, [0], []):
        border = None
    return ExplicitPad(name, [widths.get(axis, (0, 0)) for axis in range(rank)], border)


def _pairs(pads: Sequence[int]) -> list[Pad]:
    """Return ONNX's pads, which list every start and then every end, as (before, after) pairs."""
    return list(zip(pads, pads[len(pads) // 2 :], strict=False))
