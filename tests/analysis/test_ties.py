"""Choosing between causes that fit an output equally well."""

import numpy as np
import pytest

import conformance
from tests.helpers.backends import faulty, right


def test_wide_pads_decide_between_borders_that_narrow_pads_cannot_tell_apart(run_function):
    source = """
def f(x, w, pads, border):
    return right(np.pad(x, ((0, 0), (0, 0), *pads), "symmetric"), w)
"""
    cases = (
        "cases: [{id: b, input: {shape: [6, 7]}, kernel: {shape: [3, 3]}, border: reflect,"
        " sweep: {padding: [1, 2]}}]"
    )
    narrow, wide = (results := run_function(source, cases)).cells
    assert (narrow.convention.border, wide.convention.border) == ("symmetric", "symmetric")
    assert "fits another cause as well: border (it uses the border replicate" in narrow.detail
    assert results.findings[0].detail == "The backend uses the border symmetric instead of reflect."


def test_a_border_does_not_make_an_explanation_with_more_causes_win(run_function):
    source = "def f(x, w, pads): return right(x, w[..., ::-1], pads)"
    cases = (
        "cases: [{id: a, input: {shape: [2, 2]}, kernel: {shape: [2, 3]},"
        " padding: [[0, 0], [1, 0]]}]"
    )
    assert run_function(source, cases).cells[0].causes == ("flip-axis",)


def test_other_cases_decide_between_two_causes_and_the_loser_is_mentioned(write):
    path = write(
        "c.yaml",
        """
        cases:
          - {id: row, input: {shape: [6, 9]}, kernel: {shape: [1, 3]}}
          - {id: square, input: {shape: [6, 9]}, kernel: {shape: [3, 3]}}
        """,
    )
    for change, cause, rival in (
        (np.s_[..., ::-1], "flip-axis", "flip"),
        (np.s_[..., ::-1, ::-1], "flip", "flip-axis"),
    ):
        row, _ = conformance.run(
            path, faulty(lambda **_: True, kernel=lambda w, c=change: w[c])
        ).cells
        assert row.causes == (cause,)
        assert f"fits another cause as well: {rival} (" in row.detail


@pytest.mark.slow
def test_a_chance_fit_in_a_tiny_output_is_not_claimed():
    def off_by_one(input, kernel, bias, stride, pads, dilation, groups, border):
        return right(input, kernel, bias, stride, pads, dilation, groups, border) + np.float32(1)

    results = conformance.run(backends=off_by_one, k="tiny-images")
    assert {cell.verdict for cell in results.cells} == {"mismatch"}
    assert any(cell.explanations for cell in results.cells)
