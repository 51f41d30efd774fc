"""An output that follows another convention is given that convention as its cause."""

import ml_dtypes
import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from benchmarks.planted import RIGHT
from conformance.judge.diagnosis.wording import causes_of, describe
from conformance.judge.verdict import compare
from conformance.reference.convention import REFERENCE, Convention, problem_under, restore_output
from conformance.reference.geometry import BORDERS
from conformance.reference.layouts import KERNEL_LAYOUTS
from conformance.tools.porting.explain import EXPLAIN_EFFORT
from tests.helpers.backends import right
from tests.helpers.instances import instance, output_of

GROUPED_AND_PADDED = {
    "input": (2, 4, 9, 11),
    "kernel": (4, 2, 3, 3),
    "groups": 2,
    "bias": True,
    "padding": [[1, 2], [0, 3]],
}
UNIFORM = {
    "input": {"shape": [1, 2, 8, 9], "fill": "uniform"},
    "kernel": {"shape": [2, 2, 3, 3], "fill": "uniform"},
}
BYTES = {"input": {"shape": [9, 9], "fill": "range"}, "dtype": "uint8"}
WITH_A_NAN = {
    "input": {"shape": [9, 9], "set": [{"at": [4, 4], "value": np.nan}]},
    "kernel": (3, 3),
}


def compute(made, **changes):
    """Compute with an implementation that knows nothing of conventions."""
    problem, operands = made.problem, made.operands
    arguments = {"input": operands.input, "kernel": operands.kernel, "bias": operands.bias}
    arguments |= {"stride": problem.strides, "pads": problem.pads, "dilation": problem.dilations}
    arguments |= {"groups": problem.groups, "border": problem.border}
    return right(
        **arguments | {k: v(arguments[k]) if callable(v) else v for k, v in changes.items()}
    )


def diagnose(made, output):
    judgement = compare(made, output)
    assert judgement.verdict == "differs", judgement
    convention = judgement.conventions[0]
    return " ".join(causes_of(convention, made.problem)), describe(convention, made.problem)


def tf32(array):
    return ((array.view(np.uint32) + 0x1000) & 0xFFFFE000).view(np.float32)


@pytest.mark.parametrize(
    ("keys", "changes", "causes", "words"),
    [
        (GROUPED_AND_PADDED, {"kernel": lambda w: w[:, :, ::-1, ::-1]}, "flip", "180°"),
        (GROUPED_AND_PADDED, {"kernel": lambda w: w[:, :, ::-1]}, "flip-axis", "along its height"),
        (GROUPED_AND_PADDED, {"kernel": lambda w: w.swapaxes(2, 3)}, "kernel-layout", "transposes"),
        (
            {"kernel": (3, 2, 2, 4)},
            {"kernel": lambda w: w.swapaxes(2, 3)},
            "kernel-layout",
            "transposes",
        ),
        (
            {"kernel": (2, 2, 3, 3)},
            {"kernel": lambda w: w.swapaxes(0, 1)},
            "kernel-layout",
            "in and out",
        ),
        (
            GROUPED_AND_PADDED,
            {"kernel": lambda w: w.transpose(2, 3, 1, 0).reshape(w.shape)},
            "kernel-layout",
            "HWIO memory as OIHW",
        ),
        (
            GROUPED_AND_PADDED,
            {"input": lambda x: x.transpose(0, 2, 3, 1).reshape(x.shape)},
            "input-layout",
            "NHWC memory as NCHW",
        ),
        (GROUPED_AND_PADDED, {"pads": ((0, 3), (1, 2))}, "padding", "axes swapped"),
        (GROUPED_AND_PADDED, {"pads": ((1, 0), (2, 3))}, "padding", "all begins, then all ends"),
        (
            GROUPED_AND_PADDED,
            {"pads": ((7, 4), (5, 9))},
            "padding",
            "7 rows above and 4 below instead of 1 and 2, and 5 columns on the left and 9 on the",
        ),
        (
            {"kernel": (1, 2, 4, 4), "padding": "same"},
            {"pads": ((2, 1), (2, 1))},
            "padding",
            "the extra padding of an even kernel goes first",
        ),
        ({"stride": 2}, {"pads": ((0, 1), (0, 1))}, "shape-rounding", "ceil instead of floor"),
        ({"stride": 2}, {"stride": (1, 1)}, "stride", "ignores the stride"),
        ({"stride": [1, 2]}, {"stride": (2, 1)}, "stride", "swaps"),
        (
            {"dilation": 2, "padding": "same"},
            {"dilation": (1, 1), "pads": ((1, 1), (1, 1))},
            "dilation",
            "ignores",
        ),
        (
            {"stride": 2},
            {"stride": (1, 1), "dilation": (2, 2)},
            "stride dilation",
            "stride as its dilation",
        ),
        (
            {**GROUPED_AND_PADDED, "border": "reflect"},
            {"border": "symmetric"},
            "border",
            "symmetric instead of reflect",
        ),
        (GROUPED_AND_PADDED, {"input": lambda x: x[:, ::-1]}, "channel-order", "BGR"),
        (GROUPED_AND_PADDED, {"input": lambda x: x[:, [0, 2, 1, 3]]}, "groups", "in turn"),
        (GROUPED_AND_PADDED, {"bias": None}, "bias", "leaves out"),
        (GROUPED_AND_PADDED, {"bias": lambda b: 2 * b}, "bias", "2 times"),
        (UNIFORM, {"input": tf32, "kernel": tf32}, "precision", "TF32"),
        (
            UNIFORM,
            {"kernel": lambda w: w.astype(ml_dtypes.bfloat16).astype("f")},
            "precision",
            "the kernel to bfloat16",
        ),
        (WITH_A_NAN, {"input": np.nan_to_num}, "non-finite", "as zero"),
        (
            {"kernel": (3, 2, 4, 4), "padding": "same"},
            {
                "kernel": lambda w: w[:, :, ::-1, ::-1],
                "pads": ((2, 1), (2, 1)),
                "border": "symmetric",
            },
            "flip padding border",
            "180°, pads",
        ),
    ],
)
def test_the_cause_is_named(keys, changes, causes, words):
    made = instance(**keys)
    found, sentence = diagnose(made, compute(made, **changes))
    assert (found, words in sentence) == (causes, True), sentence


def test_an_ignored_stride_is_named_where_the_shape_is_right():
    made = instance(stride=2)
    assert diagnose(made, compute(made, stride=(1, 1))[:, :, :3, :3])[0] == "stride"


@pytest.mark.parametrize(
    ("kernel", "cast", "causes"),
    [
        ([[1, 1]], lambda y: y.astype(int), "overflow"),
        ([[1e7]], lambda y: np.where(y < 2**31, y.clip(0, 255), 0), "overflow"),
        ([[0.3, 0.4]], lambda y: y, "rounding"),
        ([[0.7, 0.9]], lambda y: y.astype(int), "overflow rounding"),
    ],
)
def test_integer_arithmetic_is_named(kernel, cast, causes):
    made = instance(**BYTES, kernel=kernel)
    assert (
        diagnose(made, cast(compute(made, input=lambda x: x.astype(float))).astype(np.uint8))[0]
        == causes
    )


def test_undeclared_fft_noise_is_named():
    made = instance()
    operands = made.operands
    output = RIGHT["fft"](
        operands.input, operands.kernel, None, (1, 1), ((0, 0), (0, 0)), (1, 1), 1, "zeros"
    )
    assert "declare algorithm: fft" in diagnose(made, output)[1]


@pytest.mark.parametrize(
    ("keys", "convention", "causes"),
    [
        ({"op": "conv-transpose", "stride": 2}, Convention(flip=True), "flip"),
        (
            {"op": "conv-transpose", "stride": 2, "padding": "same"},
            Convention(flip=True, same="lower"),
            "flip padding",
        ),
        (
            {"op": "conv-transpose", "stride": 2, "output_padding": 1},
            Convention(pads=((0, 1), (0, 1))),
            "padding",
        ),
        (
            {"op": "grad-input", "padding": 1, "border": "reflect"},
            Convention(border="zeros"),
            "border",
        ),
        ({"op": "grad-input", "dilation": 2}, Convention(dilation=(1, 1)), "dilation"),
        (
            {"op": "grad-kernel", "padding": [[0, 2], [2, 0]]},
            Convention(pads=((2, 0), (0, 2))),
            "padding",
        ),
        (
            {"op": "conv-transpose", "input": (1, 4, 5, 6), "kernel": (4, 2, 3, 3), "groups": 2},
            Convention(interleaved="inputs"),
            "groups",
        ),
        ({"op": "grad-kernel"}, Convention(flip=True), "flip"),
        (
            {"input": (1, 2, 6, 6, 6), "kernel": (2, 2, 3, 3, 3)},
            Convention(kernel_layout="dh-swapped"),
            "kernel-layout",
        ),
        ({"input": (1, 2, 19), "kernel": (2, 2, 4)}, Convention(flip=True), "flip"),
    ],
)
def test_every_operator_and_rank_is_diagnosed(keys, convention, causes):
    made = instance(**{"kernel": (2, 2, 3, 3)} | keys)
    assert (
        diagnose(made, restore_output(convention, made.problem, output_of(made, convention)))[0]
        == causes
    )


PARTS = {
    "flip": st.sampled_from([True, (0,), (1,)]),
    "kernel_layout": st.sampled_from([name for name in KERNEL_LAYOUTS if not name.startswith("d")]),
    "input_layout": st.sampled_from(["read-as-nhwc", "stored-as-nhwc"]),
    "pads": st.tuples(*[st.tuples(st.integers(0, 3), st.integers(0, 3))] * 2),
    "stride": st.just((1, 1)),
    "dilation": st.just((1, 1)),
    "border": st.sampled_from(BORDERS),
    "channel_order": st.just("inputs-reversed"),
    "interleaved": st.sampled_from(["inputs", "first-only"]),
    "bias": st.sampled_from([0, 2, "reversed"]),
}


@pytest.mark.slow
@settings(max_examples=300)
@given(st.data())
def test_any_three_conventions_are_recovered(data):
    def two(*choices):
        return [data.draw(st.sampled_from(choices)) for _ in range(2)]

    keys = {
        "stride": two(1, 2, 3),
        "dilation": two(1, 2),
        "padding": data.draw(st.sampled_from([0, 2, "same"])),
    }
    made = instance((2, 4, *two(11, 14)), (6, 2, *two(2, 3, 4)), groups=2, bias=True, **keys)
    names = data.draw(st.lists(st.sampled_from(list(PARTS)), min_size=1, max_size=3, unique=True))
    planted = Convention(**{name: data.draw(PARTS[name]) for name in names})
    assume(problem_under(planted, made.problem).is_valid)
    output = output_of(made, planted)
    judgement = compare(made, output, effort=EXPLAIN_EFFORT)
    assert judgement.verdict in ("agree", "differs")
    found = judgement.conventions[0] if judgement.conventions else REFERENCE
    assert len(causes_of(found, made.problem)) <= len(names)
    # Equivalent means equal on other numbers too.
    shapes = made.problem.input_shape, made.problem.kernel_shape
    other = instance(
        *[{"shape": list(s), "seed": 7} for s in shapes], groups=2, bias={"seed": 7}, **keys
    )
    assert other.reproduces(found, output_of(other, planted))


def test_a_term_missing_from_a_long_sum_is_not_taken_for_rounding():
    made = instance((1, 600, 4, 4), (8, 600, 3, 3))
    output = compute(made, input=lambda x: x[:, :-1], kernel=lambda w: w[:, :-1])
    assert compare(made, output).verdict == "mismatch"


def test_a_flip_on_positive_data_is_not_taken_for_a_narrow_accumulator():
    shapes = [1, 16, 8, 8], [4, 16, 3, 3]
    made = instance(*[{"shape": shape, "fill": "positive"} for shape in shapes], dtype="bfloat16")
    assert diagnose(made, compute(made, kernel=lambda w: w[:, :, ::-1, ::-1]))[0] == "flip"
