"""Make a problem with its numbers, and the reference's output for it."""

from pathlib import Path

import numpy as np

from conformance.cases.builder import build_case
from conformance.cases.data import operands_of
from conformance.cases.tensors import TensorReader
from conformance.reference.convention import REFERENCE
from conformance.reference.dtypes import DTYPES
from conformance.reference.instance import Instance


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
