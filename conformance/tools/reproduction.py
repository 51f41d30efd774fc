"""Write a script that shows a failure, and needs only NumPy and the backend's library."""

import inspect
import re

from conformance.backends.pool import Pool
from conformance.cases.case import Case
from conformance.cases.trials import trials_of
from conformance.judge.claims import claims_of
from conformance.reference.dtypes import Array
from conformance.tools.scripts import array_literal, comment, function_source, source_of
from conformance.worker.adapter import VARIABLES
from conformance.worker.buffers import lay_out

_BFLOAT16 = """\
try:
    from ml_dtypes import bfloat16
except ImportError:  # The library then gets the bits.
    bfloat16 = np.uint16"""

_CHECK = """\
def check(arrays, expected, tolerance):
    before = [array.tobytes() for array in arrays]
    y = np.asarray(convolve(*arrays))
    assert before == [array.tobytes() for array in arrays], "the call modified an argument"
    assert y.shape == expected.shape, f"shape {{y.shape}}, expected {{expected.shape}}"
    assert y.dtype == arrays[0].dtype, f"dtype {{y.dtype}}, expected {{arrays[0].dtype}}"
    got = {as_numbers}
    right = np.isclose(got, expected, rtol=0, atol=tolerance, equal_nan=True) | np.isinf(tolerance)
    assert right.all(), f"got\\n{{got}}\\nexpected\\n{{expected}}"
    return y"""

_REFUSES = '''\
try:
    y = convolve({names})
except Exception as error:
    print("The invalid problem is refused, as it should be:", error)
else:
    assert y.size == 0, f"an invalid problem gave the shape {{y.shape}}"'''


def reproduction(pool: Pool, case: Case, summary: str) -> str | None:
    """Return a script that fails while the backend is wrong on this case.

    Return None if the backend declines the case or is unavailable.
    """
    worker, problem = pool.workers[0], case.layers[0].problem
    trials = list(trials_of(case))
    source = source_of(pool, worker, problem, trials[0].instance.operands)
    if source is None:
        return None
    names = [VARIABLES[name] for name in trials[0].instance.operands.tensors]
    greeting, is_bfloat16 = worker.greeting, problem.dtype == "bfloat16"
    version = (
        f" Seen with {greeting.library} {greeting.version}."
        if greeting and greeting.version
        else ""
    )
    parts = [f"{comment(summary + version)}\n{source.preamble}", *[_BFLOAT16] * is_bfloat16]
    parts.append(function_source("convolve", names, source.script))
    if problem.memory != "contiguous":
        parts.append(re.sub(r": (Array|str)| -> Array", "", inspect.getsource(lay_out)).strip())
    if problem.is_valid:
        bits = "(y.view(np.uint16).astype(np.uint32) << 16).view(np.float32)"
        parts.append(_CHECK.format(as_numbers=bits if is_bfloat16 else "y.astype(np.float64)"))
    for trial in trials:
        tensors = trial.instance.operands.tensors.values()
        lines = [
            _assignment(name, tensor, problem.memory, trial.reuses_arrays)
            for name, tensor in zip(names, tensors, strict=True)
        ]
        if not problem.is_valid:
            parts.append("\n".join([*lines, _REFUSES.format(names=", ".join(names))]))
            continue
        call = f"y = check([{', '.join(names)}], expected, tolerance)"
        if trial.is_repeat:
            lines = [
                "earlier = y.copy()",
                call,
                'assert y.tobytes() == earlier.tobytes(), "a repeated call gave another output"',
            ]
        else:
            declared, summing, channel_sums = claims_of(problem, worker.declaration, source)
            expectation = trial.instance.expectation(declared | summing, channel_sums)
            tolerance = expectation.tolerance
            lines.append(f"expected = {array_literal(expectation.values.astype(float))}")
            lines.append(f"tolerance = {array_literal(tolerance) if tolerance.any() else 0}")
            if trial.reuses_arrays:
                lines += ["held, copy = y, y.copy()", call]
                lines.append('assert held.tobytes() == copy.tobytes(), "an earlier output changed"')
            else:
                lines.append(call)
        parts.append("\n".join(lines))
    return "\n\n\n".join(parts) + '\nprint("passed")\n'


def _assignment(name: str, tensor: Array, memory: str, is_refill: bool) -> str:
    literal = array_literal(tensor)
    if is_refill:
        return f"{name}[...] = {literal}"
    return f"{name} = {literal if memory == 'contiguous' else f'lay_out({literal}, {memory!r})'}"
