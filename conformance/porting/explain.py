"""Diagnose tensors that were computed elsewhere."""

import math
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from conformance.diagnosis.wording import causes_of, describe
from conformance.errors import InputError, UsageError
from conformance.judge.verdict import compare
from conformance.meaning.convention import Cause, Convention, problem_under
from conformance.meaning.dtypes import DTYPES, Array, DType
from conformance.meaning.instance import Instance
from conformance.meaning.problem import Problem
from conformance.porting.readings import DEFAULTS, Reading, readings
from conformance.results.model import Verdict
from conformance.text import listed

THOROUGH = 1 << 24
"""The effort of a search that has one output to explain, not thousands."""

_NARROW_FLOATS = {"float32", "float16", "bfloat16"}
# Rounding errors mostly cancel, so they grow with the root of a sum's length: this is ample.
_USUAL_ROUNDOFFS = 16


class Answer(msgspec.Struct, frozen=True):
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
) -> Answer:
    """Say how an output departs from the convolution that was intended.

    The tensors are arrays, or any framework's tensors. The options take what the keys of a case
    take, and `layout` is that of input and output. A stride, padding, layout or number of groups
    that is left out is inferred from the shapes, and the answer says what it assumed.
    """
    if op.startswith("grad") and grad_output is None:
        raise UsageError(f"{op} needs the output's gradient, as grad_output")
    tensors = {"input": input, "kernel": kernel, "output": output}
    tensors |= {
        k: v for k, v in {"bias": bias, "grad_output": grad_output}.items() if v is not None
    }
    arrays = {name: _as_array(name, tensor) for name, tensor in tensors.items()}
    if bias is not None:  # It may be one number, or shaped to broadcast.
        arrays["bias"] = np.atleast_1d(arrays["bias"].squeeze())
    options = {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}
    options |= {"border": border, "op": op, "output_padding": output_padding}
    intent = {name: _as_lists(value) for name, value in options.items() if value is not None}
    dtype = _dtype(arrays)
    first, *others = readings(arrays, intent, layout, kernel_layout)
    best = _answer(first, dtype)
    for reading in others:
        if _could_improve(best, reading):
            best = min(best, _answer(reading, dtype), key=_complexity)
    return best


def _complexity(answer: Answer) -> tuple[bool, int]:
    return answer.verdict == "mismatch", len(answer.causes)


def _could_improve(answer: Answer, reading: Reading) -> bool:
    """Say whether what looks like a difference may only be a wrong guess at the intent."""
    if answer.verdict == "mismatch" or {"input-layout", "kernel-layout"} & {*answer.causes}:
        return True
    if answer.convention is None or not {"padding", "stride"} & {*answer.causes}:
        return False
    seen = problem_under(answer.convention, answer.problem).axes
    pairs = zip(seen, reading.problem.axes, strict=False)
    return all((a.stride, a.before) == (b.stride, b.before) for a, b in pairs)


def _as_array(name: str, tensor: Any) -> Array:
    if hasattr(tensor, "detach"):  # PyTorch, which cannot hand bfloat16 to NumPy.
        tensor = tensor.detach().cpu()
        if str(tensor.dtype).endswith("bfloat16"):
            return np.asarray(tensor.float()).astype(DTYPES["bfloat16"].numpy)
    try:
        array = np.asarray(tensor)
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None
    if array.dtype.kind not in "biuf" and array.dtype.name != "bfloat16":
        raise InputError(f"{name}: it holds {array.dtype}, not real numbers")
    return array


def _as_lists(value: Any) -> Any:
    """Turn tuples and NumPy's numbers into what a case file would hold."""
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return [_as_lists(item) for item in value] if isinstance(value, list | tuple) else value


def _dtype(arrays: dict[str, Array]) -> DType:
    """Return the format to judge by: the output's, unless it was only widened to float64."""
    dtype = DTYPES.get(arrays["output"].dtype.name, DTYPES["float64"])
    factors = {array.dtype.name for name, array in arrays.items() if name not in ("output", "bias")}
    if dtype.name == "float64" and factors & _NARROW_FLOATS and "float64" not in factors:
        return DTYPES["float32"]
    return dtype


def _answer(reading: Reading, dtype: DType) -> Answer:
    problem = replace(reading.problem, dtype=dtype.name)
    instance = Instance(problem, reading.operands)
    with np.errstate(all="ignore"):
        output = np.ascontiguousarray(reading.output, dtype.numpy)
    judgement = compare(instance, output, effort=THOROUGH)
    convention = next(iter(judgement.conventions), None)
    causes = causes_of(convention, problem) if convention else ()
    text = judgement.detail
    if convention:
        does = describe(convention, problem)
        text = f"The output differs by {' + '.join(causes)}: what computed it {does}."
        if not judgement.is_conclusive:
            text += " So small an output could fit that by chance."
        elif rivals := judgement.conventions[1:]:
            text += f" These numbers would also fit something that {describe(rivals[0], problem)}."
    elif judgement.verdict == "agree" and not text:
        text = (
            f"The output agrees with the reference, a cross-correlation.{_doubt(instance, output)}"
        )
    assumed = [
        f"{name} {value}"
        for name, value in reading.assumed.items()
        if value != DEFAULTS.get(name) or name in causes or judgement.aspect == "shape"
    ]
    if assumed:
        text += f" (This assumes {listed(assumed)}.)"
    return Answer(judgement.verdict, causes, text, problem, convention)


def _doubt(instance: Instance, output: Array) -> str:
    """A long sum's limit allows for the worst case, and so can hide a small real difference."""
    expectation, dtype = instance.expectation(), DTYPES[instance.problem.dtype]
    if expectation.is_exact or dtype.is_integer or not expectation.sums.is_finite:
        return ""
    errors = np.abs(output.astype(np.float64) - expectation.sums.values)
    roundoff = dtype.accumulator.roundoff * math.sqrt(instance.problem.terms) + dtype.roundoff
    usual = _USUAL_ROUNDOFFS * roundoff * np.abs(expectation.sums.values).max(initial=0)
    if (worst := errors.max(initial=0)) <= usual:
        return ""
    return (
        f" But its error of {worst:.3g}, though within the worst case, is far above usual rounding."
    )
