"""Which failures count as the same kind, and which case of a kind is the best example."""

import math
import re
from collections.abc import Sequence

from conformance.reference.problem import Problem
from conformance.results.schema import Aspect, Verdict


def kind_of(verdict: Verdict, aspect: Aspect, detail: str) -> str:
    """Return what cells without a cause must share to count as one failure."""
    if verdict == "mismatch":
        return f"mismatch in {aspect}"
    return f"{verdict} {without_particulars(detail)}"


def without_particulars(message: str) -> str:
    """Return an error's message without what changes from case to case."""
    message = re.split(r"\. It last printed| Known defect |\n", message)[0]
    return " ".join(re.sub(r"^Layer \d+: |[\[(].*?[\])]|\d+", "", message).split())[:80].strip()


def smallness(layers: Sequence[Problem]) -> tuple[int, ...]:
    """Order cases so that the best example comes first."""
    size = math.prod(layers[0].input_shape) + layers[0].parameters
    return len(layers), layers[0].dtype != "float32", size
