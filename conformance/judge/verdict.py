"""Judge one outcome: shape, then dtype, then the non-finite pattern and the values."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from conformance.backends.declaration import Declaration
from conformance.backends.messages import Fault, Outcome
from conformance.judge.claims import NO_CLAIMS, Claims, claims_of, relevant_parts
from conformance.judge.diagnosis.budget import SearchBudget
from conformance.judge.diagnosis.locate import locate
from conformance.judge.diagnosis.search import EFFORT, Diagnosis, diagnose
from conformance.judge.diagnosis.wording import describe
from conformance.judge.precision import declared_fit
from conformance.judge.shapes import shape_rule
from conformance.reference.blind_spots import proves_nothing
from conformance.reference.convention import REFERENCE, Convention, problem_under
from conformance.reference.dtypes import Array
from conformance.reference.instance import Instance
from conformance.reference.problem import Problem
from conformance.reference.tensors import OUTPUT
from conformance.reference.tolerance import Expectation
from conformance.results.schema import NOT_RUN, Aspect, Verdict
from conformance.support.text import dimensions, sentence


class Judgement(Struct, frozen=True, gc=False):
    """The verdict on one call."""

    verdict: Verdict
    detail: str = ""
    conventions: tuple[Convention, ...] = ()
    """For `differs`, the conventions that reproduce the output, the simplest first."""
    is_declared: bool = False
    is_conclusive: bool = True
    """If not, the fit could be chance, and `detail` says where the output is wrong."""
    needs_support: bool = False
    """The fit rests on a wider tolerance alone, so it counts only if other cases show its cause."""
    proves_nothing: bool = False
    aspect: Aspect = "values"
    is_exhaustive: bool = True
    """False where the budget allowed a search for only some of the causes."""
    fault: Fault | None = None

    @property
    def is_fault(self) -> bool:
        """The answer is wrong, or the call raised, crashed or hung."""
        return self.verdict not in ("agree", *NOT_RUN) and not self.is_declared


AGREE = Judgement("agree")
# A backend that declares one of these may still return the reference's output.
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
    """Judge whatever a call came to: an output, an error, a crash or a refusal."""
    problem, output, reply = instance.problem, outcome.output, outcome.reply
    if fault := reply.fault:
        if outcome.failure != "crash":
            return Judgement("mismatch", fault.detail, fault=fault)
        return Judgement("crash", f"{fault.detail} {sentence(reply.reason)}".strip(), fault=fault)
    # A negative id marks an error that the harness recorded, which is no refusal by the backend.
    if outcome.failure == "error" and not problem.is_valid and reply.id >= 0:
        return Judgement("agree", f"The backend refuses the invalid problem: {reply.reason}")
    if output is None:
        return Judgement(outcome.failure or "error", reply.reason)
    if not problem.is_valid:
        return _judge_invalid(problem, output)
    if reply.modified:
        verb = "overwrote" if reply.modified == ("previous output",) else "modified"
        return _mismatch("arguments", f"The call {verb} its {' and '.join(reply.modified)}.")
    claims = claims_of(problem, declaration, reply)
    if outcome.second is None or reply.variation is None:
        return compare(instance, output, claims, budget)
    first, second = (compare(instance, y, claims, budget) for y in (output, outcome.second))
    # Outputs that differ only in their rounding show nothing, whatever else is wrong with them.
    is_alike = first.verdict == second.verdict and first.conventions == second.conventions
    if is_alike and (first.verdict != "mismatch" or _are_close(instance, output, outcome.second)):
        return first
    return Judgement("mismatch", reply.variation.detail, fault=reply.variation)


def _are_close(instance: Instance, first: Array, second: Array) -> bool:
    tolerance = np.max(instance.expectation().tolerance, initial=0)
    with np.errstate(all="ignore"):
        return np.allclose(first.astype(float), second.astype(float), 0, 2 * tolerance, True)


def _judge_invalid(problem: Problem, output: Array) -> Judgement:
    """Judge an array that a backend returned for an invalid problem."""
    if output.size == 0:
        return Judgement("agree", "The backend returns an empty array for the invalid problem.")
    if problem.is_gradient and output.shape == problem.output_shape and not output.any():
        return Judgement("agree", "The backend returns zeros, the gradient of an empty output.")
    reasons = [r for r, a in zip(shape_rule(problem), problem.axes, strict=True) if not a.is_valid]
    return _mismatch(
        "validity",
        f"Expected an error or an empty array, because {reasons[0]}. "
        f"Got an array of shape {dimensions(output.shape)}.",
    )


def compare(
    instance: Instance,
    output: Array,
    claims: Claims = NO_CLAIMS,
    budget: SearchBudget | None = None,
    effort: int = EFFORT,
) -> Judgement:
    """Judge the output of a valid problem.

    The output is compared with the reference, then with what the backend declares. If neither
    fits, diagnosis searches for a convention that does.
    """
    problem, (declared, summing, channel_sums) = instance.problem, claims
    expectation = instance.expectation(summing, channel_sums)
    has_shape = output.shape == expectation.sums.values.shape
    if output.dtype != OUTPUT.dtype(problem).numpy:
        dtypes = f"Expected dtype {OUTPUT.dtype(problem).name}, got {output.dtype}."
        if has_shape:
            return _mismatch("dtype", dtypes)
        return _wrong_shape(instance, output, f" {dtypes}")
    relevant = relevant_parts(declared, problem)
    if has_shape and expectation.accepts(output):
        if problem.batch and proves_nothing(expectation):
            return Judgement("agree", _PROVES_NOTHING, proves_nothing=True)
        if relevant is REFERENCE:
            return AGREE
        return _judge_declaration(instance, output, claims, relevant)
    if relevant != REFERENCE:
        fit = declared_fit(instance, output, claims._replace(conventions=relevant))
        if fit is not None:
            return _declared_difference(instance, output, claims, fit)
    diagnosis = diagnose(instance, output, claims, budget, effort)
    if diagnosis.conventions and diagnosis.is_conclusive:
        return Judgement("differs", "", diagnosis.conventions)
    return _without_sure_cause(instance, output, claims, diagnosis, has_shape)


def _judge_declaration(
    instance: Instance, output: Array, claims: Claims, declared: Convention
) -> Judgement:
    """Judge an output that matches the reference, from a backend that declares a difference.

    A backend may be more precise than it declares, but a code path that forgets its flip is wrong.
    """
    _, summing, channel_sums = claims
    promised = declared.without(*_PERMISSIONS)
    if promised == REFERENCE or instance.reproduces(promised | summing, output, channel_sums):
        return AGREE
    does = describe(promised, instance.problem)
    return _mismatch(
        "declaration",
        f"The backend declares that it {does}, but this output matches the reference. "
        "Correct the declaration, or the code path that ignores it.",
    )


def _declared_difference(
    instance: Instance, output: Array, claims: Claims, fit: Convention
) -> Judgement:
    """Return a declared `differs` that names only the parts of `fit` which this output shows."""
    _, summing, channel_sums = claims
    for name in fit.changes():
        simpler = fit.without(name)
        if simpler != REFERENCE and instance.reproduces(simpler | summing, output, channel_sums):
            fit = simpler
    is_too_wide = proves_nothing(instance.expectation(fit | summing, channel_sums))
    return Judgement("differs", conventions=(fit,), is_declared=True, proves_nothing=is_too_wide)


def _without_sure_cause(
    instance: Instance, output: Array, claims: Claims, diagnosis: Diagnosis, has_shape: bool
) -> Judgement:
    """Say where the output is wrong, and keep any inconclusive fit for analysis to decide."""
    if has_shape:
        mismatch = _mismatch(
            "values", locate(nearest_expectation(instance, output, claims), output)
        )
    else:
        mismatch = _wrong_shape(instance, output)
    if diagnosis.conventions:
        return replace(
            mismatch,
            verdict="differs",
            conventions=diagnosis.conventions,
            is_conclusive=False,
            needs_support=diagnosis.needs_support,
        )
    searched = _NO_CAUSE if diagnosis.is_exhaustive else _NO_EARLIER_CAUSE
    detail = f"{searched} {mismatch.detail}" if has_shape else mismatch.detail
    return replace(mismatch, detail=detail, is_exhaustive=diagnosis.is_exhaustive)


def nearest_expectation(instance: Instance, output: Array, claims: Claims) -> Expectation:
    """Return the expectation against which to describe a wrong output of the right shape.

    That is the reference or the declared convention, whichever rejects fewer elements. One that
    rejects none comes last, since it would leave no error to describe.
    """
    problem, (declared, summing, channel_sums) = instance.problem, claims
    choices = [instance.expectation(summing, channel_sums)]
    relevant = relevant_parts(declared, problem)
    if relevant != REFERENCE and problem_under(relevant, problem).output_shape == output.shape:
        choices.append(instance.expectation(relevant | summing, channel_sums))
        choices.sort(key=lambda choice: np.count_nonzero(choice.wrong(output)) or np.inf)
    return choices[0]


def _mismatch(aspect: Aspect, detail: str) -> Judgement:
    return Judgement("mismatch", detail, aspect=aspect)


def _wrong_shape(instance: Instance, output: Array, more: str = "") -> Judgement:
    problem = instance.problem
    shapes = f"Expected shape {dimensions(problem.output_shape)}, got {dimensions(output.shape)}."
    rule = "; ".join(shape_rule(problem))
    return _mismatch("shape", f"{shapes}{more} The size rule gives {rule}.")
