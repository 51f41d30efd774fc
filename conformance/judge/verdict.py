"""Judge one outcome: shape, then dtype, then the non-finite pattern and the values."""

import numpy as np
from msgspec import Struct

from conformance.backends.declaration import Declaration
from conformance.backends.messages import Outcome, Reply
from conformance.diagnosis.locate import locate
from conformance.diagnosis.search import EFFORT, Search
from conformance.judge.shapes import shape_rule
from conformance.meaning.convention import REFERENCE, Convention, reshape
from conformance.meaning.dtypes import DTYPES, Array
from conformance.meaning.instance import Instance
from conformance.meaning.limits import Expectation
from conformance.meaning.problem import Problem
from conformance.results.model import Verdict


class Judgement(Struct, frozen=True, gc=False):
    verdict: Verdict
    detail: str = ""
    conventions: tuple[Convention, ...] = ()
    """For `differs`, those that reproduce the output, the simplest first."""
    is_declared: bool = False
    is_conclusive: bool = True
    proves_nothing: bool = False


AGREE = Judgement("agree")
_PROVES_NOTHING = "The limit is so wide that zeros would pass, so this proves nothing."


def judge(instance: Instance, outcome: Outcome, declaration: Declaration) -> Judgement:
    problem, output, reply = instance.problem, outcome.output, outcome.reply
    if outcome.failure == "error" and not problem.is_valid and reply.id >= 0:
        return Judgement("agree", f"It refuses the invalid problem: {reply.reason}")
    if output is None:
        return Judgement(outcome.failure or "error", reply.reason)
    if not problem.is_valid:
        if output.size == 0:
            return Judgement("agree", "It returns an empty array for the invalid problem.")
        reasons = [
            r for r, a in zip(shape_rule(problem), problem.axes, strict=True) if not a.is_valid
        ]
        return Judgement(
            "mismatch", f"It returns {list(output.shape)} for an invalid problem: {reasons[0]}."
        )
    if reply.modified:
        verb = "overwrote" if reply.modified == ("previous output",) else "modified"
        return Judgement("mismatch", f"The call {verb} its {' and '.join(reply.modified)}.")
    summing = declaration.arithmetic(problem, reply.algorithm)
    return compare(
        instance, output, declaration.conventions, summing, _channel_sums(problem, reply)
    )


def expectation_as_declared(
    instance: Instance, declaration: Declaration, reply: Reply
) -> Expectation:
    """Return what a backend should give if it does just what it declares."""
    convention = declaration.conventions | declaration.arithmetic(instance.problem, reply.algorithm)
    return instance.expectation(convention, _channel_sums(instance.problem, reply))


def _channel_sums(problem: Problem, reply: Reply) -> int:
    return problem.channels // problem.groups if "channel-sum" in reply.emulated else 0


def compare(
    instance: Instance,
    output: Array,
    declared: Convention = REFERENCE,
    summing: Convention = REFERENCE,
    channel_sums: int = 0,
    effort: int = EFFORT,
) -> Judgement:
    """Judge the output of a valid problem."""
    problem = instance.problem
    expectation = instance.expectation(summing, channel_sums)
    has_shape = output.shape == problem.output_shape
    if output.dtype != DTYPES[problem.dtype].numpy:
        if has_shape or output.dtype.kind == "c":
            return Judgement(
                "mismatch", f"It returns the dtype {output.dtype} for {problem.dtype}."
            )
        return _wrong_shape(instance, output, f", and the dtype {output.dtype} for {problem.dtype}")
    if has_shape and expectation.accepts(output):
        if expectation.proves_nothing:
            return Judgement("agree", _PROVES_NOTHING, proves_nothing=True)
        return AGREE
    own = relevant_parts(declared, problem)
    if own != REFERENCE and instance.reproduces(own | summing, output, channel_sums):
        for name in own.changes():  # Name only the parts that this case shows.
            less = own.without(name)
            if less != REFERENCE and instance.reproduces(less | summing, output, channel_sums):
                own = less
        return Judgement("differs", conventions=(own,), is_declared=True)
    conventions, is_conclusive = Search(
        instance, output, declared, summing, channel_sums, effort
    ).run()
    if conventions:
        return Judgement("differs", conventions=tuple(conventions), is_conclusive=is_conclusive)
    if not has_shape:
        return _wrong_shape(instance, output)
    # The error is best seen against what the backend says that it does.
    if own != REFERENCE and reshape(own, problem).output_shape == output.shape:
        rivals = expectation, instance.expectation(own | summing, channel_sums)
        expectation = min(rivals, key=lambda rival: np.count_nonzero(rival.wrong(output)) or np.inf)
    return Judgement("mismatch", f"No convention reproduces it. {locate(expectation, output)}")


def _wrong_shape(instance: Instance, output: Array, more: str = "") -> Judgement:
    problem = instance.problem
    shapes = f"{list(output.shape)} for {list(problem.output_shape)}"
    return Judgement(
        "mismatch",
        f"It returns the shape {shapes}{more}. The rule: {'; '.join(shape_rule(problem))}.",
    )


def relevant_parts(declared: Convention, problem: Problem) -> Convention:
    """Leave out the declared parts that cannot matter to this problem."""
    if declared == REFERENCE:
        return REFERENCE
    idle = [] if DTYPES[problem.dtype].is_integer else ["overflow", "rounding"]
    if problem.padding != "same" or reshape(declared, problem).pads == problem.pads:
        idle.append("same")
    return declared.without(*idle)
