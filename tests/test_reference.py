import json
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from making import instance
from msgspec.structs import replace
from oracle import exact, products

from conformance.reference import operators
from conformance.reference.convention import Convention
from conformance.reference.geometry import Axis, dropped, pixel_at
from conformance.reference.instance import Instance
from conformance.reference.operators import convolve
from conformance.reference.problem import OPS
from conformance.strategies import examples, problems

EVERYTHING = {"ops": OPS, "ranks": (1, 2, 3)}
FOLDER = os.environ.get("CONFORMANCE_VECTORS")
VECTORS = [
    pytest.param(vector, id=f"{path.stem}-{vector['id']}")
    for path in (sorted(Path(FOLDER).glob("*.json")) if FOLDER else [])
    for vector in json.loads(path.read_text())["vectors"]
]


@pytest.mark.skipif(not FOLDER, reason="set CONFORMANCE_VECTORS to the folder of published vectors")
def test_the_folder_holds_vectors():
    assert VECTORS


@pytest.mark.parametrize("vector", VECTORS)
def test_published_vector(vector):
    keys = ("input", "kernel", "bias", "stride", "dilation", "groups", "padding", "border", "dtype")
    made = instance(
        **{key: vector[key] for key in keys},
        op=vector["op"].replace("_", "-"),
        output_padding=vector["output_padding"],
    )
    expected = np.array(vector["expected"], vector["dtype"])
    assert made.reproduces(Convention(flip=vector["flip"]), expected)
    assert not made.reproduces(Convention(flip=vector["flip"]), expected * 1.001 + 0.001)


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


@given(problems(ranks=(1,)))
def test_a_pixel_is_dropped_when_no_product_reads_it(problem):
    single = replace(problem, batch=1, channels=1, filters=1, groups=1)
    read = {image[2] for image, _, _ in products(single)}
    (axis,) = problem.axes
    assert set(dropped(((axis, problem.border),))) == set(range(axis.size)) - read


@pytest.mark.parametrize("op", OPS)
def test_blocks_give_what_one_product_gives(op, monkeypatch):
    made = instance((3, 4, 9, 10), (4, 2, 3, 2), groups=2, padding=1, op=op)
    factors = made.operands.factors(op)
    whole = convolve(made.problem, *factors)
    monkeypatch.setattr(operators, "_BLOCK", 1)
    assert np.array_equal(convolve(made.problem, *factors), whole)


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
