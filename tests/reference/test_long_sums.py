"""Deep layers: faults are caught, and no real order of summing raises an alarm."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings

import conformance
from benchmarks.long_sums import DATA, FAULTS, ORDERS, layer, passes
from benchmarks.planted import RIGHT
from conformance.reference.instance import Instance
from conformance.reference.precision import narrow
from conformance.reference.problem import OPS
from conformance.reference.summing_orders import products_at
from conformance.strategies import examples
from tests.helpers.backends import right
from tests.helpers.instances import instance

DEEP = """
    cases:
      - id: deep
        input: {{shape: [1, 512, 8, 8], fill: {fill}}}
        kernel: {{shape: [4, 512, 7, 7], fill: {fill}}}
        bias: {{fill: {fill}}}
"""


def explained(made, convolve):
    x, w, b = made.operands.tensors.values()
    return conformance.explain(x, w, convolve(x, w, b), bias=b, padding=0, stride=1)


@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize("terms", [576, 25088])
def test_every_real_order_of_summing_passes(data, terms):
    made = layer(terms, data)
    assert [name for name, order in ORDERS.items() if not passes(made, order)] == []
    assert explained(made, ORDERS["one loop"]).verdict == "agree"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "terms"), [("signed", 25088), ("after a ReLU", 4608), ("positive", 4608)]
)
def test_explain_catches_each_fault(data, terms):
    made = layer(terms, data)
    answers = {name: explained(made, fault) for name, fault in FAULTS.items()}
    assert {answer.status for answer in answers.values()} == {1}
    assert answers["a missing bias"].causes == ("bias",)
    assert answers["float16 operands"].causes == ("precision",)
    assert "to bfloat16" in answers["bfloat16 operands"].text


def test_explain_says_what_constant_numbers_could_hide():
    answer = explained(layer(25088, "constant"), ORDERS["pairwise"])
    assert (answer.status, "could hide" in answer.text) == (0, True)
    assert "could hide" not in explained(layer(25088, "signed"), ORDERS["pairwise"]).text


@pytest.mark.slow
@pytest.mark.parametrize("fill", ["normal", "positive", 0.3])
def test_run_catches_each_fault_on_any_numbers(write, fill):
    def with_operands(change):
        def conv(x, w, bias):
            return right(*change(x, w, bias), (1, 1), ((0, 0), (0, 0)), (1, 1), 1, "zeros")

        return conv

    def cast(to):
        return with_operands(lambda x, w, b: (to(x).astype("f"), to(w).astype("f"), b))

    def int8(tensor):
        return np.rint(tensor / (step := np.abs(tensor).max() / 127)) * step

    backends = [
        with_operands(lambda *operands: operands),
        with_operands(lambda x, w, b: (x, w, None)),
        with_operands(lambda x, w, b: (x[:, 1:], w[:, 1:], b)),
        cast(lambda tensor: tensor.astype(np.float16)),
        cast(lambda tensor: tensor.astype(ml_dtypes.bfloat16)),
        cast(int8),
    ]
    results = conformance.run(write("deep.yaml", DEEP.format(fill=fill)), backends)
    assert [cell.ok for cell in results.cells] == [True] + [False] * 5


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ["fft", "winograd"])
def test_a_declared_transform_does_not_hide_a_missing_bias(write, algorithm):
    def conv(x, w, bias):
        return right(x, w, None, (1, 1), ((0, 0), (0, 0)), (1, 1), 1, "zeros")

    conv.conformance = {"algorithm": algorithm}
    cases = write("deep.yaml", DEEP.format(fill="normal").replace("7, 7", "3, 3"))
    results = conformance.run(cases, [conv, RIGHT["fft"], RIGHT["winograd-4x4"]])
    assert [cell.causes for cell in results.cells] == [("bias",), (), ()]


@pytest.mark.slow
def test_zeros_do_not_pass_as_the_kernel_gradient_of_a_large_batch():
    rng = np.random.default_rng(0)
    x, dy = (rng.normal(size=(32, n, 112, 112)).astype("f") for n in (3, 2))
    w = np.zeros((2, 3, 3, 3), "f")
    assert conformance.explain(x, w, w, op="grad-kernel", grad_output=dy, padding=1).status == 1


def test_explain_is_incomplete_where_zeros_would_pass(command, tmp_path):
    arrays = {"input": [[1e7 + 1, 0.5, 1e7]], "kernel": [[1, 1, -1]], "output": [[0]]}
    for name, values in arrays.items():
        np.save(tmp_path / name, np.float32(values))
    done = command("explain", *[f"--{name}={name}.npy" for name in arrays])
    assert (done.status, "proves nothing" in done.out) == (3, True)


@settings(max_examples=60)
@given(examples(ops=OPS, ranks=(1, 2, 3), values=("integers",)))
def test_the_products_of_an_output_add_up_to_it(example):
    sums = Instance(example.problem, example.operands).expectation().sums
    index = tuple(length * 2 // 3 for length in sums.values.shape)
    assert products_at(sums, index).sum() == sums.before_epilogue[index]


REAL = {
    "input": {"shape": [1, 8, 9, 9], "fill": "normal"},
    "kernel": {"shape": [4, 8, 3, 3], "fill": "normal"},
}


def rounding(operands=None, output=None, edges=False):
    def conv(x, w):
        def sums(x, w):
            return right(x, w, None, (1, 1), ((0, 0), (0, 0)), (1, 1), 1, "zeros")

        def to(precision, tensor):
            return narrow(tensor.astype(float), precision).astype("f") if precision else tensor

        y = to(output, sums(to(operands, x), to(operands, w)))
        if edges:
            y[..., -1] = sums(x, w)[..., -1]
        return y

    return conv


@pytest.mark.parametrize(
    ("declared", "does", "is_ok"),
    [
        (("bfloat16", "bfloat16"), ("bfloat16",), True),
        (("bfloat16", "bfloat16"), (None, "bfloat16"), True),
        (("bfloat16", "bfloat16"), ("tf32", "tf32"), True),
        (("bfloat16", "bfloat16"), ("bfloat16", "bfloat16", True), True),
        (("tf32", None), ("tf32-ties-away",), True),
        (("tf32", None), ("tf32-truncated",), False),
        (("tf32", None), ("bfloat16",), False),
        (("bfloat16", None), ("bfloat16", "bfloat16"), False),
    ],
)
def test_a_declared_precision_is_an_upper_bound(write, declared, does, is_ok):
    conv = rounding(*does)
    conventions = dict(zip(("precision", "output_precision"), declared, strict=True))
    conv.conformance = {"conventions": conventions}
    ties = {"input": {"shape": [6, 6], "fill": "large-integers", "scale": 1}, "kernel": "sobel-x"}
    cases = [{"id": "real", **REAL}, {"id": "ties", **ties}]
    assert conformance.run(write("c.yaml", str({"cases": cases})), conv).ok == is_ok


def test_errors_that_are_each_possible_fail_together():
    made = instance(**REAL)
    expectation = made.expectation()
    signs = np.random.default_rng(0).choice([-1, 1], expectation.values.shape)
    output = (expectation.sums.values + signs * expectation.limit * 0.8).astype("f")
    assert not expectation.accepts(output)
    one = expectation.values.copy()
    one.flat[0] = output.flat[0]
    assert expectation.accepts(one)


def plain(x, w, bias=None):
    return right(x, w, bias, (1, 1), ((0, 0), (0, 0)), (1, 1), 1, "zeros")


@pytest.mark.slow
@pytest.mark.parametrize(("has_bias", "is_ok"), [(True, True), (False, False)])
def test_a_tail_of_channels_may_be_more_exact_than_declared(write, has_bias, is_ok):
    def conv(x, w, bias):
        x, w = x.copy(), w.copy()
        for tensor in x, w:
            tensor[:, :-100] = tensor[:, :-100].astype(ml_dtypes.bfloat16)
        return plain(x, w, bias * has_bias)

    conv.conformance = {"conventions": {"precision": "bfloat16"}}
    cases = write("deep.yaml", DEEP.format(fill="normal").replace("7, 7", "3, 3"))
    assert conformance.run(cases, conv).ok == is_ok


@pytest.mark.parametrize(
    ("fill", "dtype", "declared", "status"),
    [("positive", "bfloat16", {}, 1), ("normal", "float32", {"accumulator": "float16"}, 3)],
)
def test_a_half_format_does_not_let_a_dropped_channel_pass(write, fill, dtype, declared, status):
    conv = conformance.backend(**declared)(lambda x, w, bias: plain(x[:, 1:], w[:, 1:], bias))
    text = DEEP.format(fill=fill).replace("7, 7", "3, 3").rstrip() + f"\n        dtype: {dtype}\n"
    assert conformance.run(write("deep.yaml", text), conv).status in (1, status)


def test_an_output_in_float16_is_not_called_tf32():
    made = instance(**REAL)
    x, w = made.operands.factors("conv")
    text = conformance.explain(x, w, plain(x, w).astype("e").astype("f")).text
    assert "rounds the output to float16." in text
