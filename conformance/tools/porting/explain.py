"""Diagnose tensors that were computed elsewhere."""

from typing import Any, Literal

import msgspec
import numpy as np
from msgspec.structs import replace

from conformance.errors import FAILED, INCOMPLETE, PASSED, InputError, UsageError
from conformance.judge.diagnosis.traces import traced_fault
from conformance.judge.diagnosis.wording import causes_of, describe
from conformance.judge.flips import shows_flip
from conformance.judge.verdict import Judgement, compare
from conformance.reference.blind_spots import blind_spots
from conformance.reference.convention import Cause, Convention, problem_under
from conformance.reference.dtypes import DTYPES, Array, DType
from conformance.reference.instance import Instance
from conformance.reference.problem import Problem
from conformance.reference.tensors import OUTPUT
from conformance.results.schema import Verdict
from conformance.support.text import listed
from conformance.tools.porting.readings import DEFAULTS, Reading, readings

EXPLAIN_EFFORT = 1 << 24
"""The effort of the search for a cause. It exceeds a run's, since there is only one output."""

_NARROW_FLOATS = {"float32", "float16", "bfloat16"}


class Answer(msgspec.Struct, frozen=True):
    """The result of `explain`. Printing it gives the explanation."""

    verdict: Verdict | Literal["incomplete"]
    """`agree`, `differs`, `mismatch`, or `incomplete` where these numbers prove nothing."""
    causes: tuple[Cause, ...]
    text: str
    problem: Problem
    """What the output was compared with, including whatever had to be assumed."""
    convention: Convention | None = None
    candidates: tuple[tuple[Cause, ...], ...] = ()
    """The causes of each convention that fits, where several do."""

    @property
    def status(self) -> int:
        return {"agree": PASSED, "incomplete": INCOMPLETE}.get(self.verdict, FAILED)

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
    dtypes = _dtypes(arrays)
    first, *others = readings(arrays, intent, layout, kernel_layout)
    best = _answer(first, dtypes)
    for reading in others:
        if _could_improve(best, reading):
            best = min(best, _answer(reading, dtypes), key=_complexity)
    return best


def _complexity(answer: Answer) -> tuple[bool, int]:
    """Rank answers: explained before unexplained, and then fewer causes first."""
    causes = min(answer.candidates, key=len, default=answer.causes)
    return answer.verdict == "mismatch" and not causes, len(causes)


def _could_improve(answer: Answer, reading: Reading) -> bool:
    """Say whether to try another reading, since the difference may come from a wrong guess."""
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


def _dtypes(arrays: dict[str, Array]) -> tuple[DType, DType]:
    """Return the dtypes of the input and the output to judge by.

    The output's format sets the tolerance, unless the output was only widened to float64.
    """
    output = DTYPES.get(arrays["output"].dtype.name, DTYPES["float64"])
    factors = {a.dtype.name for name, a in arrays.items() if name not in ("output", "bias")}
    if output.name == "float64" and factors & _NARROW_FLOATS and "float64" not in factors:
        output = DTYPES["float32"]
    image = DTYPES.get(arrays["input"].dtype.name, output)
    return image if image.is_integer else output, output


def _answer(reading: Reading, dtypes: tuple[DType, DType]) -> Answer:
    image, dtype = dtypes
    output_dtype = None if dtype == image else dtype.name
    problem = replace(reading.problem, dtype=image.name, output_dtype=output_dtype)
    instance = Instance(problem, reading.operands)
    with np.errstate(all="ignore"):
        output = np.ascontiguousarray(reading.output, dtype.numpy)
    judgement = compare(instance, output, effort=EXPLAIN_EFFORT)
    answer = _in_words(judgement, problem) if judgement.is_fault else _accepted(instance, output)
    causes = answer.causes
    assumed = [
        f"{name} {value}"
        for name, value in reading.assumed.items()
        if value != DEFAULTS.get(name) or name in causes or judgement.aspect == "shape"
    ]
    if not assumed:
        return answer
    return replace(answer, text=f"{answer.text} (This assumes {listed(assumed)}.)")


def _in_words(judgement: Judgement, problem: Problem) -> Answer:
    fits = () if judgement.needs_support else judgement.conventions
    if not fits:
        return Answer("mismatch", (), judgement.detail, problem)
    fewest = len(causes_of(fits[0], problem))
    first, *rivals = [fit for fit in fits if len(causes_of(fit, problem)) == fewest]
    causes = causes_of(first, problem)
    candidates = tuple(dict.fromkeys(causes_of(fit, problem) for fit in (first, *rivals)))
    if len(candidates) > 1 and not judgement.is_conclusive:
        ways = (
            f"{' + '.join(causes_of(c, problem))} (it {describe(c, problem)})"
            for c in (first, *rivals)
        )
        text = (
            f"{judgement.detail} The output is too small to tell the cause. "
            f"It would fit {'; or '.join(ways)}."
        )
        return Answer("mismatch", (), text, problem, candidates=candidates)
    text = (
        f"The output differs by {' + '.join(causes)}: "
        f"the code that computed it {describe(first, problem)}."
    )
    if not judgement.is_conclusive:
        text += " The output has so few values that this fit may be chance."
    if rivals:
        others = "; or that ".join(describe(rival, problem) for rival in rivals)
        text += f" These numbers would also fit something that {others}."
    return Answer("differs", causes, text, problem, first, candidates * (len(candidates) > 1))


def _accepted(instance: Instance, output: Array) -> Answer:
    """Describe an output that is within its tolerance, and what the tolerance could hide."""
    problem = instance.problem
    if not problem.batch or instance.expectation().proves_nothing:
        why = "the tolerance is so wide that zeros would pass" if problem.batch else "it is empty"
        return Answer("incomplete", (), f"The output proves nothing: {why}.", problem)
    text = "The output agrees with the reference, a cross-correlation."
    if not shows_flip(instance):
        text += " A flipped kernel would give the same numbers."
    if hidden := blind_spots(instance):
        if not OUTPUT.dtype(problem).is_integer and (fault := traced_fault(instance, output)):
            return _in_words(Judgement("differs", conventions=(fault,)), problem)
        text += f" On these numbers, rounding errors could hide {listed(hidden)}."
    return Answer("agree", (), text, problem)
