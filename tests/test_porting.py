import itertools
import json
import re
import subprocess
import sys

import numpy as np
import pytest
from conftest import needs
from hypothesis import given, settings
from hypothesis import strategies as st
from making import HEAD, NAIVE, instance, output_of

import conformance
from benchmarks.planted import RIGHT
from conformance.backends.pool import Pool
from conformance.backends.spec import parse_specs
from conformance.reference.convention import Convention
from conformance.reference.geometry import BORDERS
from conformance.tools.porting.port import port_instance
from conformance.worker.adapters import DEFAULT

right = RIGHT["im2col"]
THE_FIVE = needs("scipy", "cv2", "torch", "tensorflow")


def test_explain_names_the_cause_in_a_sentence():
    made = instance((9, 11), (4, 4), padding="same")
    image, kernel = made.operands.input[0, 0], made.operands.kernel[0, 0]
    output = output_of(made, Convention(flip=True, same="k//2", border="symmetric"))[0, 0]
    answer = conformance.explain(image, kernel, output, padding="same")
    assert answer.causes == ("flip", "padding", "border")
    assert str(answer).count(". ") == 0


def test_explain_infers_what_is_left_out_and_says_so():
    made = instance((1, 4, 10, 12), (6, 2, 3, 3), groups=2, stride=2, padding="same")
    x, w, y = made.operands.input, made.operands.kernel, output_of(made)
    answer = conformance.explain(
        x.transpose(0, 2, 3, 1), w.transpose(2, 3, 1, 0), y.transpose(0, 2, 3, 1)
    )
    assert answer.verdict == "agree"
    assert "layout nhwc, kernel layout hwio, groups 2, stride 2 and padding same" in answer.text


def test_explain_holds_to_what_is_given():
    made = instance(stride=2)
    answer = conformance.explain(
        made.operands.input, made.operands.kernel, output_of(made), stride=(1, 1)
    )
    assert answer.causes == ("stride",)


def test_explain_locates_what_it_cannot_name_and_refuses_what_does_not_fit():
    made = instance()
    output = output_of(made)
    output[0, 2] = 0.5
    assert (
        "output channel 2"
        in conformance.explain(made.operands.input, made.operands.kernel, output).text
    )
    with pytest.raises(conformance.InputError, match="does not fit"):
        conformance.explain(
            made.operands.input, np.ones((1, 5, 3, 3)), output, layout="nchw", kernel_layout="oihw"
        )


def test_the_explain_command(command, tmp_path):
    made = instance({"shape": [20, 20], "fill": "range"}, "sharpen", dtype="uint8", stride=[2, 1])
    wrapped = made.expectation().sums.values.astype(int).astype(np.uint8)
    for name, array in {
        "x": made.operands.input,
        "w": made.operands.kernel,
        "y": wrapped,
        "z": output_of(made),
    }.items():
        np.save(tmp_path / name, array[0, 0])
    given = "explain", "--input", "x.npy", "--kernel", "w.npy", "--stride", "2x1", "--output"
    done = command(*given, "y.npy")
    assert (done.status, "overflow" in done.out) == (1, True)
    assert command(*given, "z.npy").status == 0
    assert command(*given, "absent.npy").status == 2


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


def test_probe_claims_nothing_of_what_is_no_convolution():
    with pytest.raises(conformance.ConformanceError, match="not a convolution"):
        conformance.probe(lambda image, kernel: image**2)
    with pytest.raises(conformance.ConformanceError, match="No convention reproduces the output"):
        conformance.probe(lambda image, kernel: image)


@pytest.mark.parametrize("kernel", ["3x", "ab", "2.5", "0", "3x3x3", "[[3],[3]]", "null"])
def test_probe_refuses_what_is_no_kernel_size(command, kernel):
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
def test_probe_as_typed(command, target, kernel, flip, pad):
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


@pytest.fixture(scope="module")
def five():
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


@THE_FIVE
@pytest.mark.parametrize(
    ("source", "target"), list(itertools.permutations(range(5), 2)), ids=lambda n: DEFAULT[n]
)
def test_port_between_each_ordered_pair(five, source, target):
    workers, ported = (five.workers[source], five.workers[target]), 0
    for made in PORTED:
        try:
            preamble, function = port_instance(five, *workers, made, "case", "convolve")
        except conformance.ConformanceError as error:
            declined = f"{DEFAULT[source]} is unsupported" in str(error)
        else:
            declined, ported = "Both were run" in function.replace("\n# ", " "), ported + 1
            compile(f"{preamble}\n{function}", "ported", "exec")
        assert declined
    assert ported >= 3


@THE_FIVE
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


@pytest.mark.parametrize(
    ("shapes", "keys", "assumed"),
    [
        (
            ((1, 3, 32, 32), (4, 3, 7, 7)),
            {"stride": 2, "padding": 3},
            "stride 2 and padding [3, 3]",
        ),
        (((1, 1, 16, 16), (1, 1, 3, 3)), {"padding": 3}, "padding 3"),
        (((1, 1, 16, 16), (1, 1, 3, 3)), {"stride": [2, 1]}, "stride [2, 1]"),
        (((1, 3, 64, 64), (2, 3, 16, 16)), {"stride": 16}, "stride 16"),
        (
            ((1, 2, 5, 5), (2, 3, 4, 4)),
            {"op": "conv-transpose", "stride": 2, "padding": 1},
            "stride 2",
        ),
    ],
)
def test_explain_infers_common_geometries(shapes, keys, assumed):
    made = instance(*shapes, **keys)
    tensors = made.operands.input, made.operands.kernel, output_of(made)[0]
    answer = conformance.explain(*tensors, op=made.problem.op)
    assert (answer.verdict, assumed in answer.text) == ("agree", True), answer


@pytest.mark.parametrize("dtype", ["float16", "uint8", "float64"])
def test_explain_allows_one_rounding_to_the_outputs_dtype(dtype):
    made = instance({"shape": [9, 9], "fill": "positive", "scale": 20}, "box")
    sums = made.expectation().sums.values
    output = (np.rint(sums) if dtype == "uint8" else sums).astype(dtype)
    assert conformance.explain(made.operands.input, made.operands.kernel, output).verdict == "agree"


def test_explain_fails_an_error_that_only_the_worst_case_allows():
    made = instance(*[{"shape": [n, 512, k, k], "fill": "normal"} for n, k in ((1, 5), (4, 3))])
    x, w, y = made.operands.input, made.operands.kernel, output_of(made)
    assert [conformance.explain(x, w, y + error).status for error in (0.5, 0)] == [1, 0]


def test_explain_invents_no_gradient():
    with pytest.raises(conformance.UsageError, match="grad_output"):
        conformance.explain(np.ones((4, 4)), np.ones((3, 3)), np.ones((4, 4)), op="grad-input")


def test_probe_takes_a_backend_whose_parameters_have_defaults():
    def conv(x, w, stride=(2, 1)):
        return right(x, w, None, stride, ((0, 0), (0, 0)), (1, 1), 1, "zeros")

    assert conformance.probe(conv).stride == (2, 1)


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


@pytest.mark.parametrize("op", ["grad-input", "grad-kernel"])
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 2, 3, 1)], ids=["nchw", "nhwc"])
def test_explain_infers_the_geometry_of_a_gradient(op, order):
    made = instance((2, 2, 9, 12), (4, 2, 3, 3), op=op, stride=2, padding="same")
    x, w, dy = made.operands.tensors.values()
    output = output_of(made).transpose(order) if op == "grad-input" else output_of(made)
    answer = conformance.explain(
        x.transpose(order), w, output, op=op, grad_output=dy.transpose(order)
    )
    assert (answer.verdict, answer.problem.axes) == ("agree", made.problem.axes)


def test_explain_refuses_a_gradient_that_fits_no_geometry():
    x, w, dy = np.ones((9, 9)), np.ones((3, 3)), np.ones((4, 4))
    with pytest.raises(conformance.InputError, match=r"grad_output: .* \[1, 1, 7, 7\]"):
        conformance.explain(x, w, x, op="grad-input", grad_output=dy, stride=1)


def test_explain_prefers_one_cause_to_a_far_fetched_geometry():
    made = instance((9, 11), (3, 3))
    x, w = made.operands.input, made.operands.kernel
    for output, cause in [
        (output_of(made).swapaxes(2, 3), "input-layout"),
        (output_of(made, Convention(dilation=(2, 2))), "dilation"),
    ]:
        answer = conformance.explain(x, w, output)
        assert (answer.causes, "assumes" in answer.text) == ((cause,), False)


def test_explain_holds_a_float64_factor_to_float64():
    made = instance({"shape": [9, 9], "fill": "normal", "scale": 1e300}, "sharpen", dtype="float64")
    x, w, y = made.operands.input, made.operands.kernel.astype("f"), output_of(made)
    assert conformance.explain(x, w, y).text.startswith("The output agrees")
    assert conformance.explain(x, w, y * 2).verdict == "mismatch"


def test_explain_takes_a_bias_that_broadcasts_and_a_bare_volume():
    made = instance(bias=True)
    x, w, b = made.operands.tensors.values()
    assert conformance.explain(x, w, output_of(made), bias=b[:, None, None]).verdict == "agree"
    made = instance((1, 1, 4, 5, 6), (1, 1, 3, 3, 3))
    x, w, y = (t[0, 0] for t in (made.operands.input, made.operands.kernel, output_of(made)))
    answer = conformance.explain(x, w, y + 2, bias=2, layout="dhw", kernel_layout="dhw")
    assert answer.verdict == "agree"


def test_a_narrowing_that_changes_nothing_is_not_the_cause():
    rng = np.random.default_rng(0)
    x, w = rng.random((9, 9), np.float32), rng.random((3, 3), np.float32)
    y = sum(weight * x[i : i + 7, j : j + 7] for (i, j), weight in np.ndenumerate(w))
    text = str(conformance.explain(x.tolist(), w.tolist(), y.tolist()))
    assert ("float32 accumulator" in text, "TF32" in text) == (True, False)


def test_a_forgotten_bias_is_noticed():
    x, w = np.arange(25.0).reshape(1, 1, 5, 5) ** 2, np.array([2.0, 3.0]).reshape(2, 1, 1, 1)
    y = x * w.reshape(2, 1, 1) + np.array([0.5, -7]).reshape(2, 1, 1)
    assert "as a bias would make it" in str(conformance.explain(x, w, y))


def test_explain_judges_each_output_that_it_is_given(command, tmp_path):
    made = instance()
    good = output_of(made)
    for name, array in {**made.operands.tensors, "good": good, "bad": -good}.items():
        np.save(tmp_path / name, array)
    given = ["explain", "--input", "input.npy", "--kernel", "kernel.npy"]
    done = command(*given, "--output", "bad.npy", "--output", "good.npy")
    assert (done.status, [line[:8] for line in done.out.splitlines()]) == (
        1,
        ["bad.npy:", "good.npy"],
    )
    assert command(*given, "--input", "bad.npy", "--output", "good.npy").status == 2


@needs("scipy", "openvino")
def test_port_keeps_openvino_in_float32_on_every_processor(write):
    path = write("c.yaml", "cases: [{id: a, input: {shape: [8, 8]}, kernel: {shape: [3, 3]}}]")
    code = conformance.port(path, "scipy-correlate", "openvino")
    assert "'INFERENCE_PRECISION_HINT': 'f32'" in code
    assert "openvino,precision=f32" in code


def test_port_is_not_content_with_small_integers(write):
    body = "def exact(x, w): return right(x, w)\n"
    body += "def half(x, w): return right(x.astype('e').astype('f'), w)\n"
    mine = write("mine.py", HEAD + body)
    path = write("c.yaml", "cases: [{id: a, input: {shape: [8, 8]}, kernel: {shape: [3, 3]}}]")
    with pytest.raises(conformance.ConformanceError, match="rounds the input to"):
        conformance.port(path, f"{mine}:exact", f"{mine}:half")
