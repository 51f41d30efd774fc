"""Measure how a call fails, so that an excuse for one failure does not cover another."""

from typing import get_args

import numpy as np

from conformance.backends.messages import Outcome
from conformance.judge.claims import Claims
from conformance.judge.verdict import Judgement, nearest_expectation
from conformance.reference.instance import Instance
from conformance.reference.tensors import OUTPUT
from conformance.results.schema import Damage, FailureAspect

_FEWEST_FOR_A_CONSTANT = 4


def damage_of(instance: Instance, outcome: Outcome, judgement: Judgement, claims: Claims) -> Damage:
    """Measure a failed call: which aspects are wrong, how many values, and by how much.

    Every aspect is examined here, whereas a verdict stops at the first that is wrong.
    """
    problem, output = instance.problem, outcome.output
    if output is None:
        return _damage({judgement.verdict})
    # "values" is also a judgement's default aspect, so it is measured afresh below.
    aspects = set[str]([judgement.aspect]) - {"values"}
    aspects |= {"arguments"} if outcome.reply.modified else set()
    if not problem.is_valid:
        return _damage(aspects)
    aspects |= {"dtype"} if output.dtype != OUTPUT.dtype(problem).numpy else set()
    if output.shape != problem.output_shape:
        return _damage(aspects | {"shape"})
    with np.errstate(all="ignore"):
        expectation = nearest_expectation(instance, output.real, claims)
        wrong = expectation.wrong(output.real)
        errors = np.abs(output.real[wrong].astype(np.float64) - expectation.values[wrong])
    finite = errors[np.isfinite(errors)]
    aspects |= {"values"} if finite.size else set()
    aspects |= {"nan"} if finite.size < errors.size else set()
    # The size of the error alone cannot tell a zeroed output from one that is merely shifted.
    is_constant = output.size >= _FEWEST_FOR_A_CONSTANT and (output == output.flat[0]).all()
    aspects |= {"constant"} if is_constant else set()
    return _damage(aspects or {"values"}, errors.size, float(finite.max(initial=0)))


def combined(first: Damage | None, second: Damage) -> Damage:
    """Return the damage of two calls together."""
    if first is None:
        return second
    aspects: set[str] = {*first.aspects, *second.aspects}
    return _damage(aspects, first.wrong + second.wrong, max(first.error, second.error))


def _damage(aspects: set[str], wrong: int = 0, error: float = 0) -> Damage:
    ordered = tuple([aspect for aspect in get_args(FailureAspect) if aspect in aspects])
    return Damage(aspects=ordered, wrong=wrong, error=error)
