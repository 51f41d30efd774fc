"""Correct backends, and ways to make faulty ones."""

from benchmarks.planted import RIGHT
from conformance.backends.messages import encode_request
from conformance.cases.trials import trials_of
from tests.helpers.paths import EXAMPLES

# A correct convolution, to call in the test's own process.
right = RIGHT["im2col"]

NAIVE = f"{EXAMPLES / 'naive.py'}:my_conv"
# The start of a backend's source file. It defines a correct `right(x, w)` for the rest to call.
BACKEND_HEADER = f"""\
import os, signal, sys, time
import numpy as np
sys.path.insert(0, {str(EXAMPLES)!r})
from naive import my_conv

def right(x, w, pads=((0, 0), (0, 0))):
    return my_conv(x, w, None, (1, 1), pads, (1, 1), 1)

"""


def record_calls(pool, cases):
    """Make every call of these cases on the pool's first worker, and pair it with its outcome."""
    instances = [trial.instance for case in cases for trial in trials_of(case)]
    requests = [encode_request(made.problem, made.operands) for made in instances]
    return list(zip(requests, pool.call(pool.workers[0], requests), strict=True))


def faulty(when, **changes):
    """Make a backend that applies `changes` to its arguments in the calls where `when` holds."""

    def backend(input, kernel, bias, stride, pads, dilation, groups, border):
        given = {k: v for k, v in locals().items() if k not in ("when", "changes")}
        return right(
            **given | ({k: v(given[k]) for k, v in changes.items()} if when(**given) else {})
        )

    return backend
