"""Whether a case can tell a flipped kernel from an unflipped one."""

import numpy as np

from conformance.judge.claims import Claims, relevant_parts
from conformance.reference.convention import REFERENCE, Convention, mirror
from conformance.reference.dtypes import Array
from conformance.reference.instance import Instance
from conformance.reference.sums import Sums
from conformance.reference.tensors import OUTPUT

_FLIPPED = Convention(flip=True)
# With more outputs than this, an asymmetric kernel is taken to show a flip without trying it.
_LARGEST_TRIAL = 1 << 16


def shows_flip(instance: Instance) -> bool:
    """Say whether the output of a flipped kernel would be rejected on these numbers."""
    problem, expectation = instance.problem, instance.expectation()
    kernel = expectation.values if problem.op == "grad-kernel" else instance.operands.kernel
    if problem.batch == 0 or kernel.tobytes() == mirror(kernel, _FLIPPED).tobytes():
        return False
    if problem.op == "grad-kernel" or expectation.sums.values.size > _LARGEST_TRIAL:
        return True
    is_plain = (
        problem.op == "conv" and expectation.is_exact and not OUTPUT.dtype(problem).is_integer
    )
    if is_plain and _first_whole_window_differs(expectation.sums):
        return True
    return not expectation.accepts(instance.expectation(_FLIPPED).values)


def hides_flip(instance: Instance, output: Array, found: Convention, claims: Claims) -> bool:
    """Say whether a flipped kernel would fit this output as well as the one that was found.

    NaN that a transform spreads can hide a flip, and so can other pads on a tiny image.
    """
    declared = relevant_parts(claims.conventions, instance.problem)
    if found.flip or found == declared == claims.summing == REFERENCE:
        return False
    return any(
        instance.reproduces(others | _FLIPPED | claims.summing, output, claims.channel_sums)
        for others in {found, declared | found}
    )


def _first_whole_window_differs(sums: Sums) -> bool:
    """Say whether a flip changes the first window that lies wholly inside the image.

    That one window nearly always shows a flip, and costs far less than the whole output.
    """
    weights = sums.weights[:1]
    index = [slice(1), slice(weights.shape[1])]
    for axis in sums.problem.axes:
        start = -axis.before % axis.stride
        index.append(slice(start, start + axis.span, axis.dilation))
    window = sums.data[tuple(index)]
    return window.shape == weights.shape and bool(
        np.vdot(window, weights - mirror(weights, _FLIPPED))
    )
