"""Which failures count as the same kind, and which case of a kind is the best example."""

import math
import re
from collections.abc import Collection, Sequence

from conformance.reference.problem import Problem
from conformance.results.schema import Aspect, Verdict

_LARGEST_CLEAR = 2000
_SHORTEST_CLEAR_SIDE = 3


def kind_of(verdict: Verdict, aspect: Aspect, detail: str) -> str:
    """Return what cells without a cause must share to count as one failure."""
    if verdict == "mismatch":
        return f"mismatch in {aspect}"
    if verdict == "unsupported":  # Its numbers matter: "has no int8" is not "has no int16".
        return f"{verdict} {detail}"
    return f"{verdict} {without_particulars(detail)}"


def without_particulars(message: str) -> str:
    """Return an error's message without what changes from case to case."""
    message = re.split(r"\. It last printed| Known defect |\n", message)[0]
    return " ".join(re.sub(r"^Layer \d+: |[\[(].*?[\])]|\d+", "", message).split())[:80].strip()


def example_rank(layers: Sequence[Problem], tags: Collection[str]) -> tuple[int, ...]:
    """Order cases so that the clearest example is first: a textbook one, or a plain, small one."""
    problem = layers[0]
    size = math.prod(problem.input_shape) + problem.parameters
    complications = [
        size > _LARGEST_CLEAR,
        problem.op != "conv",
        3 * (problem.rank != 2),
        problem.dtype != "float32",
        problem.memory != "contiguous",
        problem.border != "zeros",
        problem.batch != 1,
        any(max(axis.pads) >= axis.span for axis in problem.axes),
        problem.groups > 1,
        max(problem.dilations) > 1,
        any(axis.stride > max(axis.span, 2) for axis in problem.axes),
        any(axis.size < max(axis.span, _SHORTEST_CLEAR_SIDE) for axis in problem.axes),
    ]
    is_textbook = "textbook" in tags and size <= _LARGEST_CLEAR
    return not is_textbook, len(layers), sum(complications), size
