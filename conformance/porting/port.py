"""Write the call in one library that reproduces another library's result, and prove it."""

import re
from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from conformance.api import PathLike
from conformance.backends.messages import Outcome, encode_request
from conformance.backends.pool import DEFAULT_TIMEOUT, Pool
from conformance.backends.spec import Backend, parse_spec
from conformance.backends.worker import Worker
from conformance.casefile.data import operands_of
from conformance.casefile.loader import load_cases
from conformance.casefile.selection import select
from conformance.diagnosis.wording import describe
from conformance.errors import IncompleteError, UnexplainedError, UsageError
from conformance.judge.verdict import judge, relevant_parts
from conformance.meaning.convention import REFERENCE, Convention
from conformance.meaning.dtypes import DTYPES, Array
from conformance.meaning.instance import Instance
from conformance.meaning.problem import Operands, Problem
from conformance.porting.plans import plans
from conformance.scripts import comment, function_source, source_of
from conformance.worker.adapter import VARIABLES


def port(
    path: PathLike,
    source: Backend,
    target: str,
    *,
    k: str | None = None,
    ids: Iterable[str] = (),
    timeout: float = DEFAULT_TIMEOUT,
) -> str:
    """Return a Python module with a function for each case that makes `target` match `source`.

    Each function has been run in the target's worker, and compared with the source's output.
    """
    with Pool([parse_spec(source), parse_spec(target)], timeout) as pool:
        cases = select(load_cases([path], slow=True), k, list(ids))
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
            name = (
                "convolve"
                if len(layers) == 1
                else "convolve_" + re.sub(r"\W+", "_", title, flags=re.A).strip("_")
            )
            name += f"_{len(functions)}" * (name in functions)
            instance = Instance(layer.problem, operands_of(layer))
            preamble, functions[name] = port_instance(pool, *workers, instance, title, name)
    return "\n\n\n".join([preamble, *functions.values()]) + "\n"


def port_instance(
    pool: Pool, source: Worker, target: Worker, instance: Instance, title: str, name: str
) -> tuple[str, str]:
    """Return the imports, and a function of this name with a comment that says what was checked."""
    problem = instance.problem
    (original,) = pool.call(source, [encode_request(problem, instance.operands)])
    judgement = judge(instance, original, source.declaration)
    if judgement.verdict not in ("agree", "differs"):
        raise UnexplainedError(
            f"{title}: {source.spec.name} is {judgement.verdict}: {judgement.detail}"
        )
    convention = judgement.conventions[0] if judgement.conventions else REFERENCE
    # The code should also be right for other numbers, on which a declared flip would show.
    declared = source.declaration.conventions
    if instance.reproduces(convention | declared, _output(original), problem.channels):
        convention |= relevant_parts(declared, problem)
    does = f", which {describe(convention, problem)}" if convention != REFERENCE else ""
    origin = _label(source) + does
    names = [VARIABLES[tensor] for tensor in instance.operands.named()]
    for plan in plans(problem, convention, target.declaration.conventions):
        written = source_of(pool, target, plan.problem, _stand_ins(plan.problem))
        if written is None:
            continue
        function = function_source(
            name, names, "\n".join([*plan.before, written.script, *plan.after])
        )
        code = f"{function}\ny = {name}({', '.join(names)})"
        # The target's declaration is about the call inside, which has been asked about already.
        request = replace(
            encode_request(problem, instance.operands, code=code), problem=plan.problem
        )
        (ported,) = pool.call(target, [request])
        summing = target.declaration.arithmetic(plan.problem, written.algorithm)
        if _matches(instance, convention | summing, original, ported):
            proof = _proof(problem, original, ported)
            report = f"{title}: {_label(target)} in place of {origin}. {proof}"
            return written.preamble, f"{comment(report)}\n{function}"
    raise UnexplainedError(f"{title}: no call in {_label(target)} reproduces {origin}")


def _stand_ins(problem: Problem) -> Operands:
    """Return arrays of the right shapes, which is all that writing a call needs."""
    dtype = DTYPES[problem.dtype]
    return Operands(
        np.zeros(problem.input_shape, dtype.numpy),
        np.zeros(problem.kernel_shape, dtype.weights.numpy),
        np.zeros(problem.output_channels, dtype.weights.numpy) if problem.bias else None,
        np.zeros(problem.windows_shape, dtype.numpy) if problem.is_gradient else None,
    )


def _output(outcome: Outcome) -> Array:
    assert outcome.output is not None
    return outcome.output


def _matches(
    instance: Instance, convention: Convention, original: Outcome, ported: Outcome
) -> bool:
    """Both must be right under the source's convention, and so within rounding of each other."""
    if ported.output is None or ported.output.dtype != _output(original).dtype:
        return False
    channel_sums = instance.problem.channels // instance.problem.groups
    return instance.reproduces(convention, ported.output, channel_sums)


def _label(worker: Worker) -> str:
    return f"{worker.spec.name} {worker.greeting.version if worker.greeting else ''}".strip()


def _proof(problem: Problem, original: Outcome, ported: Outcome) -> str:
    with np.errstate(invalid="ignore"):
        difference = _output(original).astype(float) - _output(ported).astype(float)
    gap = np.nan_to_num(np.abs(difference)).max(initial=0)
    result = f"they differ by rounding alone, at most {gap:.3g}" if gap else "they are equal"
    return (
        f"Both were run on x of shape {list(problem.input_shape)} and w of shape "
        f"{list(problem.kernel_shape)}, and {result}."
    )
