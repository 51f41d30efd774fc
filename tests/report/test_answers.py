"""The answers to the four questions, as the terminal gives them."""

import numpy as np
import pytest

import conformance
from benchmarks.planted import FAULTS, RIGHT
from conformance.report.answers import answers
from conformance.report.conventions import DROPPED
from conformance.report.grid import Grid
from conformance.report.page.figures import dropped_figures
from conformance.report.terminal import summary
from tests.helpers.backends import faulty, right
from tests.helpers.marks import needs, needs_default_backends

KERNEL = "kernel: {shape: [3, 3]}"
FLIPS = FAULTS["flips-kernel"].function


@pytest.fixture
def run_one(write):
    return lambda keys, *backends: conformance.run(
        write("a.yaml", f"cases: [{{id: a, {keys}}}]"), backends
    )


def words(results):
    return summary(results, width=1000)


def always(**_):
    return True


@needs_default_backends
def test_the_default_backends_in_a_few_lines():
    text = " ".join(words(conformance.run(k="textbook")).split())
    assert "Turns the kernel 180°: scipy-convolve. No flip: the others." in text
    assert "left: scipy-correlate, opencv. Extra padding below and right: the others." in text
    assert "Rounds down: all. For example, floor(" in text
    assert "The adapter adds the stride for scipy-correlate, scipy-convolve and opencv." in text
    assert "Drops the leftover pixels: all. For example, row " in text


def test_an_own_case_gets_its_size_rule_and_its_dropped_pixels(run_one):
    text = words(run_one(f"input: {{shape: [28, 27]}}, {KERNEL}, stride: 2", right))
    assert "For rows, floor((28 + 0 + 0 - 3) / 2) + 1 = 13; for columns, floor((27 +" in text
    assert "Row 27 is never read." in text


@needs("scipy")
def test_an_output_that_is_all_nan_cannot_tell_a_flip(run_one):
    keys = f"input: {{shape: [9, 9], set: [{{at: [4, 4], value: .nan}}]}}, {KERNEL}"
    results = run_one(keys, "scipy-fftconvolve", "scipy-correlate")
    assert [cell.flip for cell in results.cells] == ["cannot-tell", "no"]


def test_a_flip_shows_in_a_stack(run_one):
    results = run_one(f"input: {{shape: [9, 9]}}, layers: [{{{KERNEL}, repeat: 2}}]", FLIPS)
    assert "Turns the kernel 180°: " in words(results)


def test_a_flip_of_the_transposed_convolution_alone_is_not_hidden():
    def backend(input, kernel, bias, stride, pads, dilation, groups, border, op, output_padding):
        kernel = np.flip(kernel, (2, 3)) if op == "conv-transpose" else kernel
        return RIGHT["every-op"](**locals(), grad_output=None)

    transposed = {"conv-transpose": {"flip": True}}
    backend.conformance = {"ops": ["conv", "conv-transpose"], "op_conventions": transposed}
    text = words(conformance.run(backends=backend, k="textbook or transposed"))
    assert "Turns the kernel 180° (when transposed)" in text


@pytest.mark.parametrize(
    ("pads", "answer"),
    [
        (lambda pads: pads, "Extra padding below and right"),
        (lambda pads: [pair[::-1] for pair in pads], "Extra padding above and left"),
        (lambda pads: [(0, 0)] * 2, "Other pads"),
    ],
)
def test_an_even_kernel_is_told_by_the_pads_on_both_sides(run_one, pads, answer):
    keys = "input: {shape: [6, 6]}, kernel: {shape: [2, 2]}, padding: same"
    assert f"Even kernel  {answer}: " in words(run_one(keys, faulty(always, pads=pads)))


def test_the_formula_is_that_of_the_axis_that_rounds_up(run_one):
    keys = f"input: {{shape: [8, 7]}}, {KERNEL}, stride: 2"
    found = answers(Grid(run_one(keys, FAULTS["rounds-size-up"].function)))
    [answer] = next(own for topic, own in found.items() if topic.title == "Output size")
    assert answer.formula() == "ceil((8 + 0 + 0 - 3) / 2) + 1 = 4"
    assert answer.formula(of_reference=True) == "floor((8 + 0 + 0 - 3) / 2) + 1 = 3"


def test_the_picture_of_dropped_edges_holds_the_dropped_line(run_one):
    [answer] = answers(Grid(run_one(f"input: {{shape: [10, 10]}}, {KERNEL}, stride: 2", right)))[
        DROPPED
    ]
    [figure] = dropped_figures(answer.solved, ((0,), ()))
    assert {(s.row, s.mark) for s in figure.squares if s.mark} == {(0, "struck")}
    assert figure.row_labels == {3: 3}
