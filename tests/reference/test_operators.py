"""The reference's four operators, against plain loops and against each other."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from conformance.reference import operators
from conformance.reference.instance import Instance
from conformance.reference.operators import convolve
from conformance.reference.problem import OPS
from conformance.strategies import examples, problems
from tests.helpers.exact_loops import exact
from tests.helpers.instances import instance

EVERYTHING = {"ops": OPS, "ranks": (1, 2, 3)}


@pytest.mark.slow
@settings(max_examples=250)
@given(examples(**EVERYTHING, dtypes=("float32", "float64"), values=("integers", "large-integers")))
def test_agrees_exactly_with_plain_loops(example):
    assume(example.problem.products < 20_000)
    sums = Instance(example.problem, example.operands).expectation().sums
    assert sums.values.shape == example.problem.output_shape
    assert (sums.values.astype(float) == exact(example.problem, example.operands)).all()


@given(examples(**EVERYTHING, dtypes=("float16", "float32", "float64"), values=("real", "scaled")))
def test_the_exact_sum_rounded_once_is_accepted(example):
    assume(example.problem.products < 5_000)
    with np.errstate(over="ignore"):
        rounded = (
            exact(example.problem, example.operands).astype(float).astype(example.problem.dtype)
        )
    example.check(rounded)


@given(problems(ranks=(1, 2, 3)), st.integers(0, 99))
def test_the_gradients_are_adjoints_of_the_convolution(problem, seed):
    rng = np.random.default_rng(seed)
    x, w, dy = (
        rng.integers(-9, 10, shape).astype(float)
        for shape in (problem.image_shape, problem.kernel_shape, problem.windows_shape)
    )
    inner = np.vdot(convolve(problem, x, w), dy)
    assert inner == np.vdot(x, convolve(replace(problem, op="grad-input"), dy, w))
    assert inner == np.vdot(w, convolve(replace(problem, op="grad-kernel"), x, dy))
    plain = replace(problem, border="zeros")
    transposed = convolve(replace(plain, op="conv-transpose"), dy, w)
    assert np.vdot(convolve(plain, x, w), dy) == np.vdot(x, transposed)


@pytest.mark.parametrize("op", OPS)
def test_computing_in_blocks_does_not_change_the_result(op, monkeypatch):
    made = instance((3, 4, 9, 10), (4, 2, 3, 2), groups=2, padding=1, op=op)
    factors = made.operands.factors(op)
    whole = convolve(made.problem, *factors)
    monkeypatch.setattr(operators, "_BLOCK", 1)
    assert np.array_equal(convolve(made.problem, *factors), whole)
