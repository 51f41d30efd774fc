"""What a backend says of itself for one call: its declaration, narrowed to that problem."""

from typing import NamedTuple

from conformance.backends.declaration import Declaration
from conformance.backends.messages import Reply
from conformance.reference.convention import REFERENCE, Convention, problem_under
from conformance.reference.problem import Problem
from conformance.reference.tensors import OUTPUT

_THROUGH_HOLES = Convention(non_finite="through-holes")


class Claims(NamedTuple):
    """What a backend declares, or its adapter reports, about one call."""

    conventions: Convention = REFERENCE
    """The declared differences from the reference."""
    summing: Convention = REFERENCE
    """The algorithm and the accumulator. They widen the tolerance, and are not a difference."""
    channel_sums: int = 0
    """How many partial results an adapter adds up in the output's dtype."""


NO_CLAIMS = Claims()


def claims_of(problem: Problem, declaration: Declaration, reply: Reply) -> Claims:
    """Combine a backend's declaration with what its reply says about this call."""
    channel_sums = problem.channels // problem.groups if "channel-sum" in reply.emulated else 0
    summing = declaration.arithmetic(problem, reply.algorithm)
    if "dilation" in reply.emulated:  # The adapter has filled the kernel's holes with zeros.
        summing |= _THROUGH_HOLES
    return Claims(declaration.conventions_for(problem), summing, channel_sums)


def relevant_parts(declared: Convention, problem: Problem) -> Convention:
    """Return the declared convention without the parts that cannot matter to this problem."""
    if declared == REFERENCE:
        return REFERENCE
    irrelevant = [] if OUTPUT.dtype(problem).is_integer else ["overflow", "rounding"]
    if problem.padding != "same" or problem_under(declared, problem).pads == problem.pads:
        irrelevant.append("same")
    if declared.precision == problem.dtype:
        irrelevant += ["precision", "narrowed"]
    if declared.output_precision == OUTPUT.dtype(problem).name:
        irrelevant.append("output_precision")
    return declared.without(*irrelevant)
