"""Saying where an output is wrong when no convention explains it."""

import numpy as np
import pytest

from conformance.judge.verdict import compare
from tests.helpers.instances import instance, output_of


@pytest.mark.parametrize(
    ("shapes", "place", "words"),
    [
        (((1, 2, 7, 8), (20, 2, 3, 3)), np.s_[:, 16:], "in output channels 16 and up."),
        (((1, 1, 4, 300), (1, 1, 3, 3)), np.s_[..., 63::64], "in every 64th column from 63."),
        (((3, 1, 7, 8), (1, 1, 3, 3)), np.s_[1, :, -1], "in batch item 1 and row 4 (the last)."),
    ],
)
def test_an_error_that_no_convention_explains_is_located(shapes, place, words):
    made = instance(*shapes)
    output = output_of(made)
    output[place] += 1000
    judgement = compare(made, output)
    assert (judgement.verdict, judgement.conventions) == ("mismatch", ())
    assert words in judgement.detail
    assert "off by +1000" in judgement.detail
