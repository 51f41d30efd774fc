"""`conformance probe`, which measures the conventions of a function."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import conformance
from conformance.reference.geometry import BORDERS
from tests.helpers.backends import NAIVE, right
from tests.helpers.instances import instance, output_of
from tests.helpers.marks import needs


@pytest.mark.slow
@settings(max_examples=40)
@given(
    flip=st.sampled_from([(), (0,), (1,), (0, 1)]),
    pads=st.tuples(*[st.tuples(st.integers(0, 5), st.integers(0, 5))] * 2),
    stride=st.tuples(st.integers(1, 3), st.integers(1, 3)),
    dilation=st.tuples(st.integers(1, 3), st.integers(1, 2)),
    border=st.sampled_from(BORDERS),
    kernel=st.sampled_from([(4, 4), (3, 3), (2, 5)]),
)
def test_probe_recovers_an_equivalent_convention(flip, pads, stride, dilation, border, kernel):
    def box(image, weights, flip=flip, pads=pads, stride=stride, dilation=dilation, border=border):
        return right(
            image[None, None],
            np.flip(weights, flip)[None, None],
            None,
            stride,
            pads,
            dilation,
            1,
            border,
        )[0, 0]

    found = conformance.probe(box, kernel)
    rng = np.random.default_rng(0)
    image, weights = (rng.integers(-9, 9, shape).astype("f") for shape in (found.size, kernel))
    again = box(
        image,
        weights,
        found.flipped_axes,
        found.pads,
        found.stride,
        found.dilation,
        found.border or "zeros",
    )
    assert (found.pads, found.stride, found.dilation, found.flipped_axes) == (
        pads,
        stride,
        dilation,
        flip,
    )
    assert np.array_equal(again, box(image, weights))


def test_probe_notices_pads_that_depend_on_the_size():
    def like_tensorflow(image, kernel):
        made = instance(image.tolist(), kernel.tolist(), stride=2, padding="same")
        return output_of(made)[0, 0]

    found = conformance.probe(like_tensorflow, (3, 3))
    assert (found.pads, found.size_rule) == (((0, 1), (0, 1)), "same: the pads depend on the size")


def test_probe_refuses_a_function_that_is_not_a_convolution():
    with pytest.raises(conformance.ConformanceError, match="not a convolution"):
        conformance.probe(lambda image, kernel: image**2)
    with pytest.raises(conformance.ConformanceError, match="No convention reproduces the output"):
        conformance.probe(lambda image, kernel: image)


@pytest.mark.parametrize("kernel", ["3x", "ab", "2.5", "0", "3x3x3", "[[3],[3]]", "null"])
def test_probe_refuses_a_malformed_kernel_size(command, kernel):
    done = command("probe", NAIVE, "--kernel", kernel)
    assert (done.status, "such as 4x4" in done.err) == (2, True)


def test_probe_takes_one_number_for_a_square_kernel():
    assert conformance.probe(right, 3).kernel == (3, 3)


@needs("scipy")
@pytest.mark.parametrize(
    ("target", "kernel", "flip", "pad"),
    [
        ("correlate", "4x4", False, [2, 1]),
        ("convolve", "4x4", True, [1, 2]),
        ("correlate", "3", False, [1, 1]),
    ],
)
def test_the_probe_command_measures_scipy(command, target, kernel, flip, pad):
    found = json.loads(
        command("probe", f"scipy.ndimage:{target}", "--kernel", kernel, "--json").out
    )
    assert [found[key] for key in ("flip", "pads", "border", "stride")] == [
        flip,
        [pad, pad],
        "symmetric",
        [1, 1],
    ]
    assert found["integers"] == {"returns": "uint8", "overflow": "wrap", "rounding": "truncate"}


def test_probe_takes_a_backend_whose_parameters_have_defaults():
    def conv(x, w, stride=(2, 1)):
        return right(x, w, None, stride, ((0, 0), (0, 0)), (1, 1), 1, "zeros")

    assert conformance.probe(conv).stride == (2, 1)
