"""Judge one outcome: shape, then dtype, then the non-finite pattern and the values."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from conformance.backends.declaration import Declaration
from conformance.backends.messages import Outcome
from conformance.judge.claims import NO_CLAIMS, Claims, claims_of, relevant_parts
from conformance.judge.diagnosis.budget import SearchBudget
from conformance.judge.diagnosis.locate import locate
from conformance.judge.diagnosis.search import EFFORT, diagnose
from conformance.judge.diagnosis.wording import describe
from conformance.judge.precision import as_declared
from conformance.judge.shapes import shape_rule
from conformance.reference.blind_spots import proves_nothing
from conformance.reference.convention import REFERENCE, Convention, problem_under
from conformance.reference.dtypes import Array
from conformance.reference.instance import Instance
from conformance.reference.tensors import OUTPUT
from conformance.reference.tolerance import Expectation
from conformance.results.schema import NOT_RUN, Aspect, Verdict
from conformance.support.text import dimensions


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
_PERMISSIONS = ("overflow", "rounding", "precision", "narrowed", "output_precision")
_NO_CAUSE = "No convention reproduces the output."
_NO_EARLIER_CAUSE = (
    "The causes found so far do not explain the output. Run this case alone for a full search."
)
_PROVES_NOTHING = "The tolerance is so wide that a gross error would pass, so this proves nothing."


def judge(
    instance: Instance,
    outcome: Outcome,
    declaration: Declaration,
    budget: SearchBudget | None = None,
) -> Judgement:
    problem, output, reply = instance.problem, outcome.output, outcome.reply
    if outcome.failure == "error" and not problem.is_valid and reply.id >= 0:
        return Judgement("agree", f"The backend refuses the invalid problem: {reply.reason}")
    if output is None:
        return Judgement(outcome.failure or "error", reply.reason)
    if not problem.is_valid:
        if output.size == 0:
            return Judgement("agree", "The backend returns an empty array for the invalid problem.")
        if problem.is_gradient and output.shape == problem.output_shape and not output.any():
            return Judgement("agree", "The backend returns zeros, the gradient of an empty output.")
        reasons = [
            r for r, a in zip(shape_rule(problem), problem.axes, strict=True) if not a.is_valid
        ]
        return _mismatch(
            "validity",
            f"Expected an error or an empty array, because {reasons[0]}. "
            f"Got an array of shape {dimensions(output.shape)}.",
        )
    if reply.modified:
        verb = "overwrote" if reply.modified == ("previous output",) else "modified"
        return _mismatch("arguments", f"The call {verb} its {' and '.join(reply.modified)}.")
    return compare(instance, output, claims_of(problem, declaration, reply), budget)


def compare(
    instance: Instance,
    output: Array,
    claims: Claims = NO_CLAIMS,
    budget: SearchBudget | None = None,
    effort: int = EFFORT,
) -> Judgement:
    """Judge the output of a valid problem."""
    problem, (declared, summing, channel_sums) = instance.problem, claims
    expectation = instance.expectation(summing, channel_sums)
    has_shape = output.shape == expectation.sums.values.shape
    if output.dtype != OUTPUT.dtype(problem).numpy:
        dtypes = f"Expected dtype {OUTPUT.dtype(problem).name}, got {output.dtype}."
        if has_shape:
            return _mismatch("dtype", dtypes)
        return _wrong_shape(instance, output, f" {dtypes}")
    own = relevant_parts(declared, problem)
    if has_shape and expectation.accepts(output):
        if problem.batch and proves_nothing(expectation):
            return Judgement("agree", _PROVES_NOTHING, proves_nothing=True)
        # A backend may be more precise than it says, but a path that forgets its flip is wrong.
        promised = own if own is REFERENCE else own.without(*_PERMISSIONS)
        if promised == REFERENCE or instance.reproduces(promised | summing, output, channel_sums):
            return AGREE
        does = describe(promised, problem)
        return _mismatch(
            "declaration",
            f"The backend declares that it {does}, but this output matches the reference. "
            "Correct the declaration, or the code path that ignores it.",
        )
    claimed = claims._replace(conventions=own)
    if own != REFERENCE and (shown := as_declared(instance, output, claimed)):
        own = shown
        for name in own.changes():  # Name only the parts that this case shows.
            less = own.without(name)
            if less != REFERENCE and instance.reproduces(less | summing, output, channel_sums):
                own = less
        is_void = proves_nothing(instance.expectation(own | summing, channel_sums))
        return Judgement("differs", conventions=(own,), is_declared=True, proves_nothing=is_void)
    diagnosis = diagnose(instance, output, claims, budget, effort)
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
    shapes = f"Expected shape {dimensions(problem.output_shape)}, got {dimensions(output.shape)}."
    rule = "; ".join(shape_rule(problem))
    return _mismatch("shape", f"{shapes}{more} The size rule gives {rule}.")
