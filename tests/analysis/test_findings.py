"""One fault gives one finding, with no invented cause and with the condition that it has."""

import ml_dtypes
import numpy as np
import pytest

import conformance
from conformance.judge.verdict import compare
from conformance.reference.convention import Convention
from tests.helpers.backends import faulty, right
from tests.helpers.instances import instance, output_of


def backend_with_fault(fault):
    """Make a backend whose right output `fault(y, call)` changes in place."""

    def conv(input, kernel, bias, stride, pads, dilation, groups, border):
        call = locals().copy()
        call.pop("fault")
        if (output := right(**call)).size:
            with np.errstate(all="ignore"):
                fault(output, call)
        return output

    return conv


def failures(fault, **selection):
    results = conformance.run(backends=backend_with_fault(fault), **selection)
    return [finding for finding in results.findings if not finding.ok]


def last_column_is_one_more(y, call):
    y[..., -1] += y.shape[-1] > 16


def last_column_lacks_a_tap(y, call):
    if call["kernel"].shape[-1] % 2 == 0:
        kernel = call["kernel"].copy()
        kernel[..., -1] = 0
        y[..., -1] = right(**call | {"kernel": kernel})[..., -1]


def output_holds_the_last_one(y, call, held={}):  # noqa: B006
    earlier, held[y.dtype] = held.get(y.dtype, y * 0), y.copy()
    if max(call["stride"]) > 1:
        y[...] = np.resize(earlier, y.shape)


@pytest.mark.slow
def test_state_from_the_last_call_is_given_no_convention():
    """The cells in which the call was repeated show that it varies. The others cannot."""
    found = {(f.verdict, f.causes) for f in failures(output_holds_the_last_one)}
    assert found - {("mismatch", ("nondeterminism",))} == {("mismatch", ())}


@pytest.mark.slow
@pytest.mark.parametrize("fault", [last_column_is_one_more, last_column_lacks_a_tap])
def test_a_fault_that_no_convention_explains_is_one_finding_without_a_cause(fault):
    assert [(f.verdict, f.causes) for f in failures(fault)] == [("mismatch", ())]


@pytest.mark.slow
def test_nan_that_becomes_inf_in_place_is_not_called_spreading():
    def fault(y, call):
        y[y != y] = -np.inf if y.dtype.kind not in "iu" else 0

    (finding,) = failures(fault)
    assert finding.detail == "The backend returns Inf or -Inf where the reference gives NaN."


@pytest.mark.slow
def test_a_rare_real_cause_is_kept_beside_a_common_unexplained_fault():
    def fault(y, call):
        if max(call["stride"]) > 1:
            y.flat[0] += 3
        elif call["kernel"].shape[2:] == (5, 5):
            y[...] = right(**call | {"kernel": call["kernel"][..., ::-1, ::-1]})

    unexplained, flip = failures(fault)
    assert unexplained.shared.startswith(("only where the stride is above 1", "where the stride"))
    assert flip.causes == ("flip",)


@pytest.mark.slow
def test_a_second_fault_does_not_hide_the_condition_of_the_first():
    def fault(y, call):
        y.flat[0] += 3 * (max(call["dilation"]) > 1)
        if call["groups"] > 1 and call["kernel"].shape[2:] == (1, 1):
            y[:, -1] = 0

    (finding,) = failures(fault)
    assert "the dilation is above 1, or where the kernel is 1x1" in finding.shared


def test_an_exception_is_one_finding_in_single_and_stacked_layers():
    def fault(y, call):
        raise IndexError(f"index {y.size} is out of bounds")

    assert len(failures(fault, k="stacks or textbook")) == 1


@pytest.mark.parametrize(("dtype", "error"), [("float32", 1e-4), ("float64", 1e-8)])
def test_one_wrong_element_is_not_taken_for_rounding_noise(dtype, error):
    tensors = {"input": [1, 3, 32, 32], "kernel": [8, 3, 3, 3]}
    made = instance(**{k: {"shape": v, "fill": "normal"} for k, v in tensors.items()}, dtype=dtype)
    output = output_of(made)
    output.flat[np.abs(output).argmin()] += error
    answer = conformance.explain(made.operands.input, made.operands.kernel, output)
    assert (answer.verdict, answer.causes) == ("mismatch", ())
    assert answer.text.count("1 of 7,200 values is wrong") == 1


def test_explain_offers_every_cause_that_one_value_fits():
    x, w = np.ones((2, 2), "f"), np.arange(9, dtype="f").reshape(3, 3)
    answer = conformance.explain(x, w, np.float32([[8]]), stride=2, padding=1)
    assert (answer.causes, answer.status) == ((), 1)
    assert {("flip",), ("padding",)} <= set(answer.candidates)
    assert "pads 0 rows above and 1 below instead of 1 and 1" in answer.text


def test_a_badly_rounded_bfloat16_output_is_not_blamed_on_a_float16_accumulator():
    tensors = {"input": [1, 8, 9, 9], "kernel": [4, 8, 3, 3]}
    for dtype in "float32", "bfloat16":
        made = instance(
            **{k: {"shape": v, "fill": "positive"} for k, v in tensors.items()}, dtype=dtype
        )
        output = output_of(made, Convention(output_precision="bfloat16"))
        bits = output.astype(ml_dtypes.bfloat16).view(np.uint16)
        bits.flat[::3] -= 1
        judgement = compare(made, bits.view(ml_dtypes.bfloat16).astype(output.dtype))
        assert judgement.is_fault
        assert "float16" not in [convention.accumulator for convention in judgement.conventions]


@pytest.mark.slow
def test_one_fault_is_one_finding_with_what_its_cases_share():
    backend = faulty(
        lambda kernel, stride, **_: kernel.shape[2:] == (1, 1) and max(stride) > 1,
        stride=lambda _: (1, 1),
    )
    results = conformance.run(
        backends=backend, k="fast-paths or shortcuts or interactions or path-geometry"
    )
    (finding,) = [finding for finding in results.findings if not finding.ok]
    assert finding.causes == ("stride",)
    assert finding.shared == "only where the kernel is 1x1 and the stride is above 1"
    assert finding.count == sum(not cell.ok for cell in results.cells) > 50


@pytest.mark.slow
def test_a_second_fault_is_named_behind_a_thousand_failures():
    def backend(input, kernel, bias, stride, pads, dilation, groups, border):
        if kernel.shape[2:] == (1, 1):
            return right(input, kernel, None, stride, pads, dilation, groups, border)
        output = right(input, kernel, bias, stride, pads, dilation, groups, border)
        return output + output.dtype.type(64)

    results = conformance.run(backends=backend, k="border or degenerate or pointwise")
    assert ("bias",) in [finding.causes for finding in results.findings]
