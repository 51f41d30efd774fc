"""The numbers that a case gets when it gives only shapes."""

import numpy as np
import pytest
from hypothesis import given

from conformance.cases.data import operands_of
from conformance.reference.dtypes import DTYPES
from conformance.reference.instance import Instance
from conformance.reference.problem import OPS
from conformance.strategies import examples
from tests.helpers.instances import instance


def test_the_numbers_are_the_same_everywhere(load_case):
    # Stored results and fuzzed cases depend on this stream, so it must never change.
    operands = operands_of(
        load_case("input: {shape: [1, 5]}, kernel: {shape: [1, 2], fill: uniform}").layers[0]
    )
    assert operands.input.ravel().tolist() == [8, 9, -9, -7, 7]
    assert operands.kernel.ravel().tolist() == [0.641442060470581, 0.007575818337500095]


@given(examples(ops=OPS, dtypes=("float32", "float64"), values=("integers",)))
def test_default_data_leave_no_tolerance(example):
    assert Instance(example.problem, example.operands).expectation().is_exact


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "uint8", "int8"])
def test_default_data_are_sparse_enough_for_a_narrow_format_to_sum_exactly(dtype):
    made = instance((1, 300, 5, 5), (4, 300, 3, 3), dtype=dtype, bias=True)
    assert made.expectation().sums.magnitude.max() <= DTYPES[dtype].exact_up_to
    assert np.count_nonzero(made.operands.kernel) >= 4 * 4


@pytest.mark.parametrize("shape", [(1, 1, 1, 2), (1, 1, 2, 2), (1, 1, 9, 9), (2, 2, 1, 1)])
@pytest.mark.parametrize("dtype", ["float32", "bfloat16", "uint8"])
@pytest.mark.parametrize("seed", range(5))
def test_default_kernels_have_no_symmetry(shape, dtype, seed):
    kernel = instance(
        (1, shape[1], 9, 9), {"shape": list(shape), "seed": seed}, dtype=dtype
    ).operands.kernel
    long_axes = [axis for axis in range(4) if shape[axis] > 1]
    for moved in [np.flip(kernel), *[np.flip(kernel, axis) for axis in long_axes]]:
        assert not np.array_equal(moved, kernel)
    if len(long_axes) == 2:
        assert not np.array_equal(kernel.swapaxes(*long_axes), kernel)
