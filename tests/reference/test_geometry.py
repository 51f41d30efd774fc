"""Borders, padding words and the pixels that no window reads."""

import numpy as np
import pytest
from hypothesis import given
from msgspec.structs import replace

from conformance.reference.geometry import Axis, dropped, pixel_at
from conformance.strategies import problems
from tests.helpers.exact_loops import products


@given(problems(ranks=(1,)))
def test_a_pixel_is_dropped_when_no_product_reads_it(problem):
    single = replace(problem, batch=1, channels=1, filters=1, groups=1)
    read = {image[2] for image, _, _ in products(single)}
    (axis,) = problem.axes
    assert set(dropped(((axis, problem.border),))) == set(range(axis.size)) - read


@pytest.mark.parametrize(
    ("border", "row"),
    [
        ("zeros", "00abc00"),
        ("replicate", "aaabccc"),
        ("reflect", "cbabcba"),
        ("symmetric", "baabccb"),
        ("circular", "bcabcab"),
    ],
)
def test_borders(border, row):
    assert "".join("abc0"[index] for index in pixel_at(np.arange(-2, 5), 3, border)) == row


@pytest.mark.parametrize(
    ("size", "kernel", "stride", "word", "pads", "windows"),
    [
        (8, 4, 1, "same", (1, 2), 8),
        (8, 4, 1, "same-lower", (2, 1), 8),
        (8, 3, 2, "same", (0, 1), 4),
        (9, 3, 2, "same", (1, 1), 5),
        (8, 1, 3, "same", (0, 0), 3),
        (8, 3, 1, "full", (2, 2), 10),
        (2, 3, 2, "valid", (0, 0), 0),
    ],
)
def test_padding_words(size, kernel, stride, word, pads, windows):
    axis = Axis.forward(size, kernel, stride, 1, word)
    assert (axis.pads, axis.windows) == (pads, windows)


@pytest.mark.parametrize(("kernel", "pads"), [(1, (0, 0)), (2, (0, 0)), (3, (0, 1)), (4, (1, 1))])
def test_a_transposed_same_multiplies_the_size_by_the_stride(kernel, pads):
    axis = Axis.transposed(5, kernel, 2, 1, "same")
    assert (axis.size, axis.pads) == (10, pads)
