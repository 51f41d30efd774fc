"""Judge one outcome: shape, then dtype, then the non-finite pattern and the values."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from conformance.backends.declaration import Declaration
from conformance.backends.messages import Outcome, Reply
from conformance.diagnosis.allowance import Allowance
from conformance.diagnosis.locate import locate
from conformance.diagnosis.search import EFFORT, Claims, diagnose
from conformance.diagnosis.wording import describe
from conformance.judge.precision import as_declared
from conformance.judge.shapes import shape_rule
from conformance.meaning.blind_spots import proves_nothing
from conformance.meaning.convention import REFERENCE, Convention, problem_under
from conformance.meaning.dtypes import DTYPES, Array
from conformance.meaning.instance import Instance
from conformance.meaning.limits import Expectation
from conformance.meaning.problem import Problem
from conformance.results.model import NOT_RUN, Aspect, Verdict


class Judgement(Struct, frozen=True, gc=False):
    verdict: Verdict
    detail: str = ""
    conventions: tuple[Convention, ...] = ()
    """For `differs`, those that reproduce the output, the simplest first."""
    is_declared: bool = False
    is_conclusive: bool = True
    """If not, the fit could be chance, and `detail` says where the output is wrong."""
    needs_support: bool = False
    proves_nothing: bool = False
    aspect: Aspect = "values"
    is_exhaustive: bool = True

    @property
    def is_fault(self) -> bool:
        """The answer is wrong, or the call raised, crashed or hung."""
        return self.verdict not in ("agree", *NOT_RUN) and not self.is_declared


AGREE = Judgement("agree")
NO_CLAIMS = Claims()
_THROUGH_HOLES = Convention(non_finite="through-holes")
_PERMISSIONS = ("overflow", "rounding", "precision", "narrowed", "output_precision")
_NO_CAUSE = "No convention reproduces it."
_NO_EARLIER_CAUSE = "The causes found so far do not explain it; run it alone for a full search."
_PROVES_NOTHING = "The tolerance is so wide that a gross error would pass, so this proves nothing."


def judge(
    instance: Instance,
    outcome: Outcome,
    declaration: Declaration,
    allowance: Allowance | None = None,
) -> Judgement:
    problem, output, reply = instance.problem, outcome.output, outcome.reply
    if outcome.failure == "error" and not problem.is_valid and reply.id >= 0:
        return Judgement("agree", f"It refuses the invalid problem: {reply.reason}")
    if output is None:
        return Judgement(outcome.failure or "error", reply.reason)
    if not problem.is_valid:
        if output.size == 0:
            return Judgement("agree", "It returns an empty array for the invalid problem.")
        if problem.is_gradient and output.shape == problem.output_shape and not output.any():
            return Judgement("agree", "It returns zeros, which is the gradient of an empty array.")
        reasons = [
            r for r, a in zip(shape_rule(problem), problem.axes, strict=True) if not a.is_valid
        ]
        return _mismatch(
            "validity", f"It returns {list(output.shape)} for an invalid problem: {reasons[0]}."
        )
    if reply.modified:
        verb = "overwrote" if reply.modified == ("previous output",) else "modified"
        return _mismatch("arguments", f"The call {verb} its {' and '.join(reply.modified)}.")
    return compare(instance, output, claims_of(problem, declaration, reply), allowance)


def claims_of(problem: Problem, declaration: Declaration, reply: Reply) -> Claims:
    channel_sums = problem.channels // problem.groups if "channel-sum" in reply.emulated else 0
    summing = declaration.arithmetic(problem, reply.algorithm)
    if "dilation" in reply.emulated:  # The holes are then zero weights to the library.
        summing |= _THROUGH_HOLES
    return Claims(declaration.conventions_for(problem), summing, channel_sums)


def compare(
    instance: Instance,
    output: Array,
    claims: Claims = NO_CLAIMS,
    allowance: Allowance | None = None,
    effort: int = EFFORT,
) -> Judgement:
    """Judge the output of a valid problem."""
    problem, (declared, summing, channel_sums) = instance.problem, claims
    expectation = instance.expectation(summing, channel_sums)
    has_shape = output.shape == expectation.sums.values.shape
    if output.dtype != DTYPES[problem.dtype].numpy:
        dtypes = f"the dtype {output.dtype} for {problem.dtype}"
        if has_shape:
            return _mismatch("dtype", f"It returns {dtypes}.")
        return _wrong_shape(instance, output, f", and {dtypes}")
    own = relevant_parts(declared, problem)
    if has_shape and expectation.accepts(output):
        if problem.batch and proves_nothing(expectation):
            return Judgement("agree", _PROVES_NOTHING, proves_nothing=True)
        # A backend may be more precise than it says, but a path that forgets its flip is wrong.
        promised = own if own is REFERENCE else own.without(*_PERMISSIONS)
        if promised == REFERENCE or instance.reproduces(promised | summing, output, channel_sums):
            return AGREE
        does = describe(promised, problem)
        return _mismatch("declaration", f"It matches the reference, but declares that it {does}.")
    claimed = claims._replace(conventions=own)
    if own != REFERENCE and (shown := as_declared(instance, output, claimed)):
        own = shown
        for name in own.changes():  # Name only the parts that this case shows.
            less = own.without(name)
            if less != REFERENCE and instance.reproduces(less | summing, output, channel_sums):
                own = less
        is_void = proves_nothing(instance.expectation(own | summing, channel_sums))
        return Judgement("differs", conventions=(own,), is_declared=True, proves_nothing=is_void)
    diagnosis = diagnose(instance, output, claims, allowance, effort)
    if diagnosis.conventions and diagnosis.is_conclusive:
        return Judgement("differs", "", diagnosis.conventions)
    if has_shape:
        unexplained = _mismatch(
            "values", locate(nearest_expectation(instance, output, claims), output)
        )
    else:
        unexplained = _wrong_shape(instance, output)
    if diagnosis.conventions:
        return replace(
            unexplained,
            verdict="differs",
            conventions=diagnosis.conventions,
            is_conclusive=False,
            needs_support=diagnosis.needs_support,
        )
    searched = _NO_CAUSE if diagnosis.is_exhaustive else _NO_EARLIER_CAUSE
    detail = f"{searched} {unexplained.detail}" if has_shape else unexplained.detail
    return replace(unexplained, detail=detail, is_exhaustive=diagnosis.is_exhaustive)


def nearest_expectation(instance: Instance, output: Array, claims: Claims) -> Expectation:
    """An error is best seen against what the backend says that it does, if that is nearer."""
    problem, (declared, summing, channel_sums) = instance.problem, claims
    rivals = [instance.expectation(summing, channel_sums)]
    own = relevant_parts(declared, problem)
    if own != REFERENCE and problem_under(own, problem).output_shape == output.shape:
        rivals.append(instance.expectation(own | summing, channel_sums))
        rivals.sort(key=lambda rival: np.count_nonzero(rival.wrong(output)) or np.inf)
    return rivals[0]


def _mismatch(aspect: Aspect, detail: str) -> Judgement:
    return Judgement("mismatch", detail, aspect=aspect)


def _wrong_shape(instance: Instance, output: Array, more: str = "") -> Judgement:
    problem = instance.problem
    shapes = f"{list(output.shape)} for {list(problem.output_shape)}"
    return _mismatch(
        "shape",
        f"It returns the shape {shapes}{more}. The rule: {'; '.join(shape_rule(problem))}.",
    )


def relevant_parts(declared: Convention, problem: Problem) -> Convention:
    """Leave out the declared parts that cannot matter to this problem."""
    if declared == REFERENCE:
        return REFERENCE
    idle = [] if DTYPES[problem.dtype].is_integer else ["overflow", "rounding"]
    if problem.padding != "same" or problem_under(declared, problem).pads == problem.pads:
        idle.append("same")
    if declared.precision == problem.dtype:
        idle += ["precision", "narrowed"]
    if declared.output_precision == problem.dtype:
        idle.append("output_precision")
    return declared.without(*idle)
