"""A shape written where values belong is refused, but a short signal is not."""

import pytest

from conformance import InputError


@pytest.mark.parametrize(
    "keys",
    [
        "input: [1, 3, 224, 224], kernel: [64, 3, 7, 7], stride: 2, padding: 3",
        "input: [1, 3, 224, 224], kernel: [64, 1, 7, 7]",
        "input: [1, 8, 9, 12], kernel: [8, 1, 3, 2], groups: 8",
        "input: [1, 32, 24, 3], kernel: [5, 5, 3, 16]",
        "input: [1, 4, 100], kernel: [8, 4, 3]",
        "input: [1, 8, 4, 5], kernel: [8, 2, 4, 4], op: conv-transpose",
        "input: [1, 2, 8, 9, 7], kernel: [4, 2, 3, 3, 3]",
        "input: [28, 28], kernel: [3, 3]",
        "input: [1, 1, 28, 28], kernel: [3, 3]",
        "input: [1, 1, 28], kernel: {shape: [8, 1, 3]}",
        "input: {shape: [1, 1, 28]}, kernel: [8, 1, 3]",
        "input: [1, 3, 9, 9], kernel: box",
        "input: {shape: [1, 3, 9, 9]}, kernel: [4, 3, 3, 3]",
        "input: [1, 3, 9, 9], layers: [{kernel: [4, 3, 3, 3]}]",
    ],
)
def test_a_bare_shape_is_refused(load_case, keys):
    with pytest.raises(InputError, match=r"Write `\{shape: (\[.*\])\}`, or `\{values: \1\}`"):
        load_case(keys)


@pytest.mark.parametrize(
    "keys",
    [
        "input: [1, 2, 3, 4], kernel: [1, 1]",
        "input: [1, 2, 3], kernel: [1, 2, 1]",
        "input: [3, 1, 4, 1, 5], kernel: [1, 2, 1]",
        "input: [5, 7, 9], kernel: [1, 1, 1]",
        "input: [1, 1, 1], kernel: [1, 1, 1]",
        "input: {shape: [1, 2, 16]}, kernel: [1, 2, 1]",
        "input: {shape: [16]}, kernel: [2, 1, 3]",
        "input: [3, 1, 4], kernel: [1, -1]",
        "input: [1, 4, 100], kernel: [8, 4, 3], expect: {values: [324]}",
        "input: {values: [1, 3, 224, 224]}, kernel: {values: [64, 3, 7, 7]}",
        "input: {values: [1, 4, 100]}, kernel: {values: [8, 4, 3]}",
        "input: {values: [1, 1, 28]}, kernel: [8, 1, 3]",
    ],
)
def test_a_short_signal_is_not_taken_for_a_shape(load_case, keys):
    assert load_case(keys).layers[0].problem.rank == 1
