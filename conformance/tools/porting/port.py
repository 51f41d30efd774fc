"""Write the call in one library that reproduces another library's result, and test the call."""

import re
from collections.abc import Collection, Container, Iterable

import numpy as np
from msgspec.structs import replace

from conformance.api import PathLike
from conformance.backends.client import WorkerClient
from conformance.backends.messages import Outcome, encode_request
from conformance.backends.pool import DEFAULT_TIMEOUT, Pool
from conformance.backends.spec import BackendLike, BackendSpec, parse_spec
from conformance.cases.case import Fill, Layer
from conformance.cases.data import operands_of
from conformance.cases.loader import load_cases
from conformance.cases.selection import select
from conformance.errors import IncompleteError, UnexplainedError, UsageError
from conformance.judge.claims import Claims, claims_of, relevant_parts
from conformance.judge.diagnosis.wording import causes_of, describe
from conformance.judge.precision import declared_fit
from conformance.judge.verdict import judge
from conformance.reference.convention import REFERENCE, Convention, restore_output
from conformance.reference.dtypes import DTYPES, Array, DTypeName
from conformance.reference.instance import Instance
from conformance.reference.problem import Problem
from conformance.reference.sums import Sums
from conformance.reference.tensors import OUTPUT, ROLES, Operands, roles_of
from conformance.support.files import numbered
from conformance.support.text import counted
from conformance.tools.porting.plans import plans
from conformance.tools.scripts import comment, function_source, source_of
from conformance.worker.adapter import VARIABLES

# OpenVINO narrows on some processors only, and the printed code must be right on all of them.
_FULL_PRECISION: dict[str, tuple[str, Collection[str]]] = {
    "openvino": ("precision=f32", DTYPES),
    "jax": ("x64=on", ["float64"]),
    "jax-cuda": ("x64=on", ["float64"]),
}


def port(
    path: PathLike,
    source: BackendLike,
    target: str,
    *,
    k: str | None = None,
    ids: Iterable[str] = (),
    timeout: float = DEFAULT_TIMEOUT,
) -> str:
    """Return a Python module with a function for each case that makes `target` match `source`.

    Each function has been run in the target's worker, and compared with the source's output.
    """
    cases = select(load_cases([path], slow=True), k, list(ids))
    exact = _at_full_precision(target, {case.layers[0].problem.dtype for case in cases})
    with Pool([parse_spec(source), exact], timeout) as pool:
        pool.require_available()
        workers = pool.workers[0], pool.workers[1]
        if workers[1].spec.command:
            raise UsageError("port writes Python, so its target cannot be an exec: program")
        layers = [
            (case.id + f"-layer-{number + 1}" * (len(case.layers) > 1), layer)
            for case in cases
            for number, layer in enumerate(case.layers)
            if layer.problem.is_valid
        ]
        if not layers:
            raise IncompleteError("no valid case was selected")
        preamble, functions = "", dict[str, str]()
        for title, layer in layers:
            name = "convolve" if len(layers) == 1 else _function_name(title, functions)
            instance = Instance(layer.problem, operands_of(layer))
            preamble, functions[name] = port_instance(pool, *workers, instance, title, name)
    return "\n\n\n".join([preamble, *functions.values()]) + "\n"


def _at_full_precision(target: str, dtypes: set[DTypeName]) -> BackendSpec:
    """Add the switch that keeps a library from narrowing its numbers, unless the user set it."""
    spec = parse_spec(target)
    switch, needed_by = _FULL_PRECISION.get(spec.built_in or "", ("", ()))
    if dtypes.isdisjoint(needed_by) or f",{switch.partition('=')[0]}=" in str(spec.target):
        return spec
    return parse_spec(f"{spec.target},{switch}{target[len(str(spec.target)) :]}")


def _function_name(title: str, taken: Container[str]) -> str:
    stem = "_".join(["convolve", *re.findall(r"\w+", title, flags=re.ASCII)])
    return next(name for name in numbered(stem, "_") if name not in taken)


def port_instance(
    pool: Pool,
    source: WorkerClient,
    target: WorkerClient,
    instance: Instance,
    title: str,
    name: str,
) -> tuple[str, str]:
    """Return the imports, and a function of this name with a comment that says what was checked."""
    problem = instance.problem
    # The case's own kernel may be symmetric, and the code must also be right for other numbers.
    trials = [Instance(problem, operands_of(Layer(problem))), instance]
    # Add fractions, since small integers would hide a loss of precision.
    if not OUTPUT.dtype(problem).is_integer:
        fractions = Layer(problem, dict.fromkeys(ROLES, Fill("uniform")))
        trials.insert(1, Instance(problem, operands_of(fractions)))
    originals = pool.call(source, [encode_request(problem, trial.operands) for trial in trials])
    convention = _convention_of(source, trials, originals, title)
    does = "" if convention == REFERENCE else f", which {describe(convention, problem)}"
    origin, names = _label(source) + does, [VARIABLES[key] for key in instance.operands.tensors]
    reason = "it declines the problem"
    for plan in plans(problem, convention, target.declaration.conventions_for(problem)):
        written = source_of(pool, target, plan.problem, _placeholders(plan.problem))
        if written is None:
            continue
        body = "\n".join([*plan.before, written.script, *plan.after])
        function = function_source(name, names, body)
        code = f"{function}\ny = {name}({', '.join(names)})"
        # Check the target's declaration against the planned call, not against the original problem.
        requests = [encode_request(problem, trial.operands, code=code) for trial in trials]
        ported = pool.call(target, [replace(request, problem=plan.problem) for request in requests])
        summing = claims_of(plan.problem, target.declaration, written).summing
        pairs = zip(trials, ported, strict=True)
        failed = [(t, o) for t, o in pairs if not _matches(t, convention, summing, o)]
        if not failed:
            proof = _proof(convention, trials, originals, ported)
            report = f"{title}: {_label(target)} in place of {origin}. {proof}"
            return written.preamble, f"{comment(report)}\n{function}"
        reason = _why_failed(*failed[0], target)
    raise UnexplainedError(f"{title}: no call in {_label(target)} reproduces {origin}: {reason}")


def _why_failed(trial: Instance, outcome: Outcome, target: WorkerClient) -> str:
    found = judge(trial, outcome, target.declaration).conventions
    if found and "precision" in causes_of(found[0], trial.problem):
        return f"it {describe(found[0], trial.problem)}"
    return outcome.reply.reason or "its output differs"


def _convention_of(
    source: WorkerClient, trials: list[Instance], outcomes: list[Outcome], title: str
) -> Convention:
    """Return the convention, declared or observed, that reproduces all the source's outputs."""
    convention = relevant_parts(
        source.declaration.conventions_for(trials[0].problem), trials[0].problem
    )
    for trial, outcome in zip(trials, outcomes, strict=True):
        judgement = judge(trial, outcome, source.declaration)
        if judgement.verdict not in ("agree", "differs"):
            raise UnexplainedError(
                f"{title}: {source.spec.name} is {judgement.verdict}: {judgement.detail}"
            )
        summing = claims_of(trial.problem, source.declaration, outcome.reply).summing
        if not _matches(trial, convention, summing, outcome) and judgement.conventions:
            convention |= judgement.conventions[0]
        if not _matches(trial, convention, summing, outcome):
            raise UnexplainedError(
                f"{title}: no single convention explains all the outputs of {source.spec.name}"
            )
    return convention


def _placeholders(problem: Problem) -> Operands:
    """Return arrays of the right shapes, which is all that writing a call needs."""
    return Operands(
        {r.name: np.zeros(r.shape(problem), r.dtype(problem).numpy) for r in roles_of(problem)}
    )


def _matches(
    instance: Instance, convention: Convention, summing: Convention, outcome: Outcome
) -> bool:
    """Say whether an output is within tolerance of the reference under this convention.

    Two outputs that both pass this check differ only by rounding.
    """
    problem, output = instance.problem, outcome.output
    if output is None or output.dtype != OUTPUT.dtype(problem).numpy:
        return False
    claims = Claims(convention, summing, problem.channels // problem.groups)
    return declared_fit(instance, output, claims) is not None


def _label(worker: WorkerClient) -> str:
    return f"{worker.spec.name} {worker.greeting.version if worker.greeting else ''}".strip()


def _proof(
    convention: Convention, trials: list[Instance], originals: list[Outcome], ported: list[Outcome]
) -> str:
    """Say how the outputs differ on the case's numbers, and on random fractions if tried."""
    problem, comparisons = trials[-1].problem, []
    for trial, *outcomes in list(zip(trials, originals, ported, strict=True))[1:]:
        outputs = (
            restore_output(convention, problem, np.asarray(o.output, float)) for o in outcomes
        )
        comparisons.append(_comparison(trial.expectation(convention).sums, *outputs))
    proof = (
        f"Both were run on x of shape {list(problem.input_shape)} and w of shape "
        f"{list(problem.kernel_shape)}. On the case's numbers {comparisons.pop()}."
    )
    return " ".join([proof, *[f"On random numbers in (-1, 1) {text}." for text in comparisons]])


def _comparison(sums: Sums, original: Array, ported: Array) -> str:
    """Say how two correct outputs differ: by rounding, and around NaN, Inf or overflow."""
    dtype = OUTPUT.dtype(sums.problem)
    with np.errstate(all="ignore"):
        gaps = np.abs(original - ported)
    differs = (original != ported) & ~(np.isnan(original) & np.isnan(ported))
    is_ordinary = np.isfinite(gaps) & (dtype.lowest <= sums.values) & (sums.values <= dtype.highest)
    gap = gaps[is_ordinary].max(initial=0)
    result = f"they differ by rounding alone, at most {gap:.3g}" if gap else "they are equal"
    if exceptions := np.count_nonzero(differs & ~is_ordinary):
        result += (
            f", except in {exceptions:,} of {counted(gaps.size, 'output')}, "
            "where NaN, Inf or an overflow leaves the result to the library"
        )
    return result
