"""How far an output may lie from the reference."""

from math import inf, nan

import ml_dtypes
import numpy as np
import pytest

from conformance.reference.convention import Convention
from conformance.reference.dtypes import DTYPES
from tests.helpers.instances import instance, output_of

UNIFORM = {
    "input": {"shape": [6, 7], "fill": "uniform"},
    "kernel": {"shape": [3, 3], "fill": "uniform"},
}


def accepts(made, row, **convention):
    output = np.array([[[row]]], DTYPES[made.problem.dtype].numpy)
    return made.reproduces(Convention(**convention), output)


def test_one_ulp_fails_on_exact_data():
    made = instance()
    output = output_of(made)
    output.flat[5] = np.nextafter(output.flat[5], np.float32(inf))
    assert made.expectation().wrong(output).sum() == 1


@pytest.mark.parametrize(
    ("dtype", "narrower"), [("float32", "tf32"), ("float32", "bfloat16"), ("float64", "float32")]
)
def test_full_significands_expose_a_narrower_format(dtype, narrower):
    made = instance(**UNIFORM, dtype=dtype)
    assert not made.expectation().accepts(output_of(made, Convention(precision=narrower)))


def test_the_limit_follows_the_formula():
    expectation = instance(**UNIFORM).expectation()
    assert np.allclose(
        expectation.limit, 2 * 10 * 2.0**-24 * expectation.sums.magnitude, rtol=1e-6, atol=0
    )


def test_only_a_declared_transform_may_spread_its_error():
    made = instance([[1e6, 1, 1, 1]], [[1.0]])
    assert not accepts(made, [1e6, 1, 1, 1.01])
    assert accepts(made, [1e6, 1, 1, 1.01], algorithm="fft")
    assert not accepts(made, [1e6, 1, 1, 100], algorithm="fft")


def test_a_limit_that_zeros_would_pass_is_flagged():
    assert instance([[1e7 + 1, 0.5, 1e7]], [[1, 1, -1]]).expectation().proves_nothing
    assert not instance(**UNIFORM).expectation().proves_nothing


@pytest.mark.parametrize(
    ("image", "kernel", "keys", "right", "wrong"),
    [
        ([1, nan, 2, 3], [1, 1], {}, [[nan, nan, 5]], [[1, 2, 5], [nan, nan, nan], [inf, nan, 5]]),
        ([1, nan, 2], [1, 0], {}, [[1, nan], [nan, nan]], [[1, 0], [2, nan]]),
        ([inf, 1, 2], [-1, 1], {}, [[-inf, 1]], [[inf, 1], [nan, 1]]),
        ([inf, -inf, 2], [1, 1], {}, [[nan, -inf]], [[inf, -inf], [0, -inf]]),
        ([1, 2], [inf, 1], {"padding": [0, [1, 0]]}, [[1, inf], [nan, inf]], [[0, inf], [1, 2]]),
        ([1, nan, 2], [1, 1], {"dilation": 2}, [[3]], [[1], [nan]]),
        ([3e38, 3e38, -3e38], [1, 1, 1], {}, [[3e38], [inf]], [[0], [1e38]]),
        ([1e-40], [1e30], {}, [[1e-10], [0]], [[1e-9]]),
        ([300], [300], {"dtype": "float16"}, [[inf]], [[65504], [nan]]),
    ],
)
def test_what_libraries_may_and_may_not_differ_on(image, kernel, keys, right, wrong):
    made = instance([image], [kernel], **keys)
    assert [accepts(made, row) for row in right + wrong] == [True] * len(right) + [False] * len(
        wrong
    )


def test_integers_round_to_nearest_and_saturate():
    made = instance([[200, 5, 1]], [[1.5]], dtype="uint8")
    assert accepts(made, [255, 8, 2])
    assert accepts(made, [255, 7, 1]), "a tie may go either way"
    assert not accepts(made, [255, 9, 2])
    assert not accepts(made, [44, 8, 2])
    assert accepts(made, [44, 7, 1], overflow="wrap", rounding="truncate")


def test_an_output_is_never_broadcast():
    made = instance([[2, 2]], [[1]])
    assert not accepts(made, [2])


@pytest.mark.parametrize("name", ["float16", "bfloat16", "float32", "float64"])
def test_the_facts_of_each_format_are_its_librarys(name):
    dtype = DTYPES[name]
    info = ml_dtypes.finfo(dtype.numpy)
    facts = float(info.eps) / 2, float(info.max), float(info.tiny)
    assert (dtype.roundoff, dtype.highest, dtype.smallest_normal) == facts


def test_an_infinite_weight_may_give_nan_only_over_the_padding():
    made = instance([[1, 2], [3, 4]], [[float("inf")]], padding=[[0, 0], [1, 0]])
    refused = made.expectation().wrong(np.full((1, 1, 2, 3), np.nan, np.float32))
    assert refused[0, 0].tolist() == [[False, True, True]] * 2
