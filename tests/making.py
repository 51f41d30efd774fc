"""Short ways to make what the tests need."""

from pathlib import Path

import numpy as np

from conformance.backends.messages import encode_request
from conformance.cases.builder import build_case
from conformance.cases.data import operands_of
from conformance.cases.tensors import TensorReader
from conformance.cases.trials import trials_of
from conformance.reference.convention import REFERENCE
from conformance.reference.dtypes import DTYPES
from conformance.reference.instance import Instance

EXAMPLES = Path(__file__).parents[1] / "examples"
NAIVE = f"{EXAMPLES / 'naive.py'}:my_conv"
HEAD = f"""\
import os, signal, sys, time
import numpy as np
sys.path.insert(0, {str(EXAMPLES)!r})
from naive import my_conv

def right(x, w, pads=((0, 0), (0, 0))):
    return my_conv(x, w, None, (1, 1), pads, (1, 1), 1)

"""
FIVE = "cases:\n" + "".join(
    f"  - {{id: n{n}, input: {{shape: [{n}, 9]}}, kernel: {{shape: [3, 3]}}}}\n"
    for n in range(5, 10)
)


def instance(input=(1, 2, 7, 8), kernel=(3, 2, 3, 3), **keys):
    """Make a problem with its numbers from a case's keys. A tuple stands for a shape."""
    tensors = {"input": input, "kernel": kernel}
    tensors = {k: {"shape": list(v)} if isinstance(v, tuple) else v for k, v in tensors.items()}
    (layer,) = build_case({"id": "made", **tensors, **keys}, TensorReader(Path())).layers
    return Instance(layer.problem, operands_of(layer))


def output_of(made, convention=REFERENCE):
    """Return the reference's output under a convention that leaves the output's layout alone."""
    with np.errstate(all="ignore"):
        return made.expectation(convention).values.astype(DTYPES[made.problem.dtype].numpy)


def cells(results, backend=None):
    """Return one backend's cells by case, from the JSON of a run."""
    return {c["case"]: c for c in results["cells"] if backend in (None, c["backend"])}


def record_calls(pool, cases):
    """Make every call of these cases on the pool's first worker, and pair it with its outcome."""
    instances = [trial.instance for case in cases for trial in trials_of(case)]
    requests = [encode_request(made.problem, made.operands) for made in instances]
    return list(zip(requests, pool.call(pool.workers[0], requests), strict=True))
