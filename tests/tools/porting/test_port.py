"""`conformance port`, which writes code that makes one backend match another."""

import itertools
import json
import re
import subprocess
import sys

import numpy as np
import pytest

import conformance
from conformance.backends.pool import Pool
from conformance.backends.spec import parse_specs
from conformance.tools.porting.port import port_instance
from conformance.worker.adapters import DEFAULT
from tests.helpers.backends import BACKEND_HEADER, NAIVE, right
from tests.helpers.instances import instance
from tests.helpers.marks import needs, needs_default_backends


@pytest.fixture(scope="module")
def default_pool():
    with Pool(parse_specs(DEFAULT)) as pool:
        pool.require_available()
        yield pool


PORTED = [
    instance((2, 2, 8, 9), (3, 2, 4, 4), padding="same", bias=True),
    instance((1, 4, 8, 8), (4, 2, 3, 3), padding="same", stride=2, groups=2),
    instance((5, 6), (3, 2), padding=[[2, 0], [1, 3]], border="symmetric", dilation=2),
    instance((2, 3), (3, 3), padding=3, border="circular"),
    instance(
        {"shape": [9, 9], "fill": "range"},
        {"shape": [2, 2], "fill": "uniform", "scale": 3},
        dtype="uint8",
    ),
    instance({"shape": [9, 9], "fill": "uniform"}, "box", dtype="float16"),
]


@needs_default_backends
@pytest.mark.parametrize(
    ("source", "target"), list(itertools.permutations(range(5), 2)), ids=lambda n: DEFAULT[n]
)
def test_port_between_each_ordered_pair(default_pool, source, target):
    workers, ported = (default_pool.workers[source], default_pool.workers[target]), 0
    for made in PORTED:
        try:
            preamble, function = port_instance(default_pool, *workers, made, "case", "convolve")
        except conformance.ConformanceError as error:
            declined = f"{DEFAULT[source]} is unsupported" in str(error)
        else:
            declined, ported = "Both were run" in function.replace("\n# ", " "), ported + 1
            compile(f"{preamble}\n{function}", "ported", "exec")
        assert declined
    assert ported >= 3


@needs_default_backends
def test_the_printed_code_runs_alone_and_matches(command, write, tmp_path):
    case = write(
        "c.yaml",
        "cases: [{id: a, input: {shape: [8, 8]}, kernel: {shape: [4, 4]},"
        " padding: same, stride: 2, border: symmetric}]",
    )
    code = command("port", case, "--from", "scipy-convolve", "--to", "opencv").out
    check = """
from scipy import ndimage
x, w = (np.random.default_rng(n).random((1, 1, n, n), "f") for n in (8, 4))
assert np.allclose(convolve(x, w)[0, 0], ndimage.convolve(x[0, 0], w[0, 0])[::2, ::2])
"""
    assert "cv2.filter2D" in code
    subprocess.run([sys.executable, "-c", code + check], check=True)


def test_port_prints_nothing_that_does_not_match(command, write):
    write("wrong.py", "def f(x, w): return x[:, :, 1:-1, 1:-1] ** 2")
    case = write("c.yaml", "cases: [{id: a, input: {shape: [8, 8]}, kernel: {shape: [3, 3]}}]")
    for source, target in ("wrong.py:f", NAIVE), (NAIVE, "wrong.py:f"):
        done = command("port", case, "--from", source, "--to", target)
        assert (done.status, done.out) == (1, "")


def test_port_keeps_a_flip_that_the_cases_own_kernel_hides(write):
    def flipping(x, w):
        return right(x, w[:, :, ::-1, ::-1], None, (1, 1), ((0, 0), (0, 0)), (1, 1), 1, "zeros")

    case = write("c.yaml", "cases: [{id: a, input: {shape: [8, 8]}, kernel: box}]")
    assert "np.flip(w" in conformance.port(case, flipping, NAIVE)


def test_port_gives_each_case_a_function_of_its_own(write):
    cases = [{"id": id, "input": {"shape": [4, 4]}, "kernel": "box"} for id in ("a-2", "a", "a.")]
    code = conformance.port(write("c.yaml", json.dumps({"cases": cases})), NAIVE, NAIVE)
    assert re.findall(r"def (convolve\w*)", code) == ["convolve_a_2", "convolve_a", "convolve_a_3"]


def test_port_counts_a_nan_that_only_one_side_returns(write):
    def skips_zero_weights(x, w):
        return x[..., :-1] * w[0, 0, 0, 0] + (w[0, 0, 0, 1] and x[..., 1:] * w[0, 0, 0, 1])

    case = write("c.yaml", "cases: [{id: a, input: [[1, .nan, 3, 4]], kernel: [[2, 0]]}]")
    code = conformance.port(case, skips_zero_weights, NAIVE).replace("\n# ", " ")
    assert "they are equal, except in 1 of 3 outputs, where NaN" in code


def test_port_does_not_call_an_undefined_cast_rounding(write):
    def lowest(x, w):
        """Casts as x86 does, which gives the lowest int32 for whatever is out of range."""
        sums = np.rint(x * w.astype(float))
        return np.where(abs(sums) < 2**31, sums, -(2**31)).astype(np.int32)

    lowest.conformance = {"conventions": {"overflow": "wrap"}}
    case = write(
        "c.yaml", "cases: [{id: a, input: [[1, 2000000000]], kernel: [[3]], dtype: int32}]"
    )
    code = conformance.port(case, lowest, NAIVE).replace("\n# ", " ")
    assert "they are equal, except in 1 of 2 outputs" in code


@needs("scipy", "openvino")
def test_port_keeps_openvino_in_float32_on_every_processor(write):
    path = write("c.yaml", "cases: [{id: a, input: {shape: [8, 8]}, kernel: {shape: [3, 3]}}]")
    code = conformance.port(path, "scipy-correlate", "openvino")
    assert "'INFERENCE_PRECISION_HINT': 'f32'" in code
    assert "openvino,precision=f32" in code


def test_port_notices_a_loss_of_precision_that_small_integers_would_hide(write):
    body = "def exact(x, w): return right(x, w)\n"
    body += "def half(x, w): return right(x.astype('e').astype('f'), w)\n"
    mine = write("mine.py", BACKEND_HEADER + body)
    path = write("c.yaml", "cases: [{id: a, input: {shape: [8, 8]}, kernel: {shape: [3, 3]}}]")
    with pytest.raises(conformance.ConformanceError, match="rounds the input to"):
        conformance.port(path, f"{mine}:exact", f"{mine}:half")
