"""Diagnose tensors that were computed elsewhere."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from conformance.casefile.builder import build_case
from conformance.casefile.case import Layer, MistakeError
from conformance.casefile.data import operands_of
from conformance.casefile.tensors import TensorReader, axis_order
from conformance.diagnosis.wording import causes_of, describe, join
from conformance.errors import InputError
from conformance.judge.verdict import Judgement, compare
from conformance.meaning.convention import Cause, Convention
from conformance.meaning.dtypes import DTYPES, Array
from conformance.meaning.instance import Instance
from conformance.meaning.problem import Problem
from conformance.results.model import Verdict

THOROUGH = 1 << 24
"""The effort of a search that has one output to explain, not thousands."""

_MOST_GUESSES = 6


class Explanation(msgspec.Struct, frozen=True):
    verdict: Verdict
    """`agree`, `differs` or `mismatch`."""
    causes: tuple[Cause, ...]
    text: str
    problem: Problem
    """What the output was compared with, including whatever had to be assumed."""
    convention: Convention | None = None

    def __str__(self) -> str:
        return self.text


def explain(
    input: Any,
    kernel: Any,
    output: Any,
    *,
    bias: Any = None,
    stride: Any = None,
    padding: Any = None,
    dilation: Any = None,
    groups: int | None = None,
    border: str | None = None,
    layout: str | None = None,
    kernel_layout: str | None = None,
    op: str = "conv",
    output_padding: Any = None,
    grad_output: Any = None,
) -> Explanation:
    """Say how an output departs from the convolution that was intended.

    The tensors are arrays, or any framework's tensors. The options take what the keys of a case
    take, and `layout` is that of input and output. A stride, padding, layout or number of groups
    that is left out is inferred from the shapes, and the answer says what it assumed.
    """
    given = {
        "input": input,
        "kernel": kernel,
        "output": output,
        "bias": bias,
        "grad_output": grad_output,
    }
    arrays = {name: _as_array(name, tensor) for name, tensor in given.items() if tensor is not None}
    options = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    options |= {"border": border, "op": op, "output_padding": output_padding}
    intent = {name: np.asarray(v, object).tolist() for name, v in options.items() if v is not None}
    intent = msgspec.json.decode(msgspec.json.encode(intent, enc_hook=int))
    intent["dtype"] = _dtype(arrays["input"], arrays["output"])
    readings = list(_readings(arrays, intent, layout, kernel_layout))
    fitting = [r for r in readings if r[0].problem.output_shape == r[1].shape]
    answers = []
    for layer, result, assumed in fitting[:_MOST_GUESSES] or readings[:1]:
        instance = Instance(layer.problem, operands_of(layer))
        answers.append(_answer(compare(instance, result, effort=THOROUGH), layer.problem, assumed))
        if answers[-1].verdict != "mismatch" and not {"padding", "stride", "input-layout"} & {
            *answers[-1].causes
        }:
            break
    return min(answers, key=lambda answer: (answer.verdict == "mismatch", len(answer.causes)))


def _as_array(name: str, tensor: Any) -> Array:
    if hasattr(tensor, "detach"):  # PyTorch, which cannot hand bfloat16 to NumPy.
        tensor = tensor.detach().cpu()
        if str(tensor.dtype).endswith("bfloat16"):
            return np.asarray(tensor.float()).astype("bfloat16")
    try:
        array = np.asarray(tensor)
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None
    if array.dtype.kind not in "biuf" and array.dtype.name != "bfloat16":
        raise InputError(f"{name}: it holds {array.dtype}, not real numbers")
    return array


def _dtype(image: Array, output: Array) -> str:
    """Return the format whose rounding the output may fairly show."""
    known = [DTYPES[a.dtype.name] for a in (output, image) if a.dtype.name in DTYPES]
    if known and known[0].is_integer and output.dtype.name in DTYPES:
        return known[0].name
    floats = [dtype for dtype in known if not dtype.is_integer]
    return max(floats, key=lambda dtype: dtype.roundoff).name if floats else "float64"


def _readings(
    arrays: dict[str, Array], intent: dict[str, Any], layout: str | None, kernel_layout: str | None
) -> Iterator[tuple[Layer, Array, list[str]]]:
    """Yield each way to read the tensors as a valid problem, with what it assumes."""
    reader, mistakes, is_empty = TensorReader(Path(), arrays), [], True
    for own_layout, own_kernel_layout in _layouts(
        arrays["input"], arrays["kernel"], layout, kernel_layout
    ):
        tensors = {
            name: {"file": name, "layout": own_layout} for name in arrays if name != "output"
        }
        tensors["kernel"]["layout"] = own_kernel_layout
        tensors.get("bias", {})["layout"] = None
        result_layout = own_kernel_layout if intent["op"] == "grad-kernel" else own_layout
        assumed = [f"the layout {own_layout.upper()}"] if own_layout and not layout else []
        assumed += (
            [f"the kernel {own_kernel_layout.upper()}"]
            if own_kernel_layout and not kernel_layout
            else []
        )
        try:
            result = _arranged(arrays["output"], result_layout, intent)
            groups = _groups(arrays, own_layout, own_kernel_layout, intent)
            for guess in _geometries(intent):
                definition = {"id": "explain", **tensors, **groups, **intent, **guess}
                (layer,) = build_case(definition, reader).layers
                if layer.problem.is_valid:
                    is_empty, guessed = False, groups | guess
                    unusual = [f"{k} {v}" for k, v in guessed.items() if v not in (1, "valid")]
                    yield layer, result, assumed + unusual
        except MistakeError as mistake:
            mistakes.append(f"{'.'.join(map(str, mistake.path))}: {mistake}")
    if is_empty:
        raise InputError(mistakes[0] if mistakes else "the kernel does not fit in the padded input")


def _layouts(
    image: Array, kernel: Array, layout: str | None, kernel_layout: str | None
) -> Iterator[tuple[str | None, str | None]]:
    spatial = {3: "l", 4: "hw", 5: "dhw"}
    images: list[str | None] = [None]
    if image.ndim == 3 and kernel.ndim != 3:
        images = ["hwc", "chw"] if image.shape[2] <= image.shape[0] else ["chw", "hwc"]
    elif image.ndim in spatial:
        images.append(f"n{spatial[image.ndim]}c")
    last = [f"{spatial[kernel.ndim]}io"] if kernel.ndim in spatial else []
    for own in [layout.lower()] if layout else images:
        kernels = [*last, None] if own and own.endswith("c") else [None, *last]
        yield from itertools.product([own], [kernel_layout.lower()] if kernel_layout else kernels)


def _arranged(output: Array, layout: str | None, intent: dict[str, Any]) -> Array:
    leading = "oi" if intent["op"] == "grad-kernel" else "nc"
    order = axis_order(
        layout if layout and len(layout) == output.ndim else None, output.ndim, leading, ("output",)
    )
    shape = [1 if axis is None else output.shape[axis] for axis in order]
    arranged = output.transpose([axis for axis in order if axis is not None]).reshape(shape)
    with np.errstate(all="ignore"):
        return np.ascontiguousarray(arranged, DTYPES[intent["dtype"]].numpy)


def _groups(
    arrays: dict[str, Array], layout: str | None, kernel_layout: str | None, intent: dict[str, Any]
) -> dict[str, int]:
    image, kernel = arrays["input"], arrays["kernel"]
    if "groups" in intent or intent["op"] == "conv-transpose":
        return {}
    channels = axis_order(layout, image.ndim, "nc", ("input",))[1]
    per_group = axis_order(kernel_layout, kernel.ndim, "oi", ("kernel",))[1]
    if channels is None or per_group is None or not kernel.size:
        return {}
    groups, rest = divmod(image.shape[channels], kernel.shape[per_group])
    return {"groups": groups} if groups > 1 and not rest else {}


def _geometries(intent: dict[str, Any]) -> Iterator[dict[str, Any]]:
    strides = [{}] if "stride" in intent else [{"stride": stride} for stride in range(1, 9)]
    paddings = (
        [{}] if "padding" in intent else [{"padding": word} for word in ("valid", "same", "full")]
    )
    return (stride | padding for stride in strides for padding in paddings)


def _answer(judgement: Judgement, problem: Problem, assumed: list[str]) -> Explanation:
    assumption = f" (This assumes {join(assumed)}.)" if assumed else ""
    if judgement.verdict == "agree":
        text = judgement.detail or "The output agrees with the reference, a cross-correlation."
        return Explanation("agree", (), text + assumption, problem)
    if not judgement.conventions:
        return Explanation("mismatch", (), judgement.detail + assumption, problem)
    convention, *rivals = judgement.conventions
    causes = causes_of(convention, problem)
    does = describe(convention, problem)
    text = f"The output differs by {' + '.join(causes)}: what computed it {does}."
    if not judgement.is_conclusive:
        text += " So small an output could fit that by chance."
    elif rivals:
        text += f" These numbers would also fit something that {describe(rivals[0], problem)}."
    return Explanation("differs", causes, text + assumption, problem, convention)
