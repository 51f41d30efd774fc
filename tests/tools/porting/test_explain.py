"""`conformance explain`, which judges an output that the user already has."""

import numpy as np
import pytest

import conformance
from conformance.reference.convention import Convention
from tests.helpers.instances import instance, output_of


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


def test_explain_does_not_override_a_given_parameter():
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


@pytest.mark.slow
def test_explain_fails_an_error_that_only_the_worst_case_allows():
    made = instance(*[{"shape": [n, 512, k, k], "fill": "normal"} for n, k in ((1, 5), (4, 3))])
    x, w, y = made.operands.input, made.operands.kernel, output_of(made)
    assert [conformance.explain(x, w, y + error).status for error in (0.5, 0)] == [1, 0]


def test_explain_needs_grad_output_for_a_gradient():
    with pytest.raises(conformance.UsageError, match="grad_output"):
        conformance.explain(np.ones((4, 4)), np.ones((3, 3)), np.ones((4, 4)), op="grad-input")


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
