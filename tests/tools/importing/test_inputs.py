"""Settling the sizes that a model leaves open."""

import pytest

import conformance
from conformance.tools.importing.inputs import RequestedSizes


def test_a_named_dimension_has_one_size_in_every_input():
    notes, inputs = [], {"a": ["n", 3, "h", None], "b": ["n", 1, "h", "w"], "c": [2, 2]}
    settled = RequestedSizes({"w": 9}, {"a": [4, 3, 7, 5]}).input_shapes(inputs, notes)
    assert settled == {"a": (4, 3, 7, 5), "b": (4, 1, 7, 9), "c": (2, 2)}
    assert notes == []


@pytest.mark.parametrize(
    ("dims", "shapes", "message"),
    [
        ({"hight": 3}, {}, "Did you mean 'height'"),
        ({"height": 0}, {}, "from 1"),
        ({}, {"imag": [1, 3, 8]}, "Did you mean 'image'"),
        ({}, [1, 4, 8], "does not fit"),
    ],
)
def test_sizes_that_do_not_fit_are_refused(dims, shapes, message):
    with pytest.raises(conformance.UsageError, match=message):
        RequestedSizes(dims, shapes).input_shapes({"image": [None, 3, "height"]}, [])
