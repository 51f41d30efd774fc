"""Functions as they are really written: in their own layouts, into a buffer, or on one plane."""

import itertools
import sys

import numpy as np
import pytest

import conformance
from benchmarks.planted import RIGHT
from conformance.errors import UsageError
from tests.helpers.backends import right

EVERY_OP = RIGHT["every-op"]
NO_PADS = ((0, 0), (0, 0))
LAYOUTS = {"input": "nhwc", "kernel": "hwio", "output": "NHWC"}
SOME = "textbook or borders or geometry"


def plain(input, kernel):
    return right(input, kernel, None, (1, 1), NO_PADS, (1, 1), 1, "zeros")


def judged(results):
    return sum(cell.verdict in ("agree", "differs") for cell in results.cells)


def causes(function, **options):
    results = conformance.run(backends=function, **{"k": "textbook"} | options)
    return {cell.causes for cell in results.cells if not cell.ok}


def test_every_op_and_rank_arrives_and_returns_in_the_declared_layouts():
    def backend(
        input, kernel, bias, stride, pads, dilation, groups, border, op, output_padding,
        grad_output, out,
    ):  # fmt: skip
        assert all(array.flags.c_contiguous for array in (input, kernel, out))
        y = EVERY_OP(
            input=np.moveaxis(input, -1, 1),
            kernel=np.moveaxis(kernel, (-1, -2), (0, 1)),
            grad_output=None if grad_output is None else np.moveaxis(grad_output, -1, 1),
            bias=bias, stride=stride, pads=pads, dilation=dilation, groups=groups, border=border,
            op=op, output_padding=output_padding,
        )  # fmt: skip
        out[...] = (
            np.moveaxis(y, (0, 1), (-1, -2)) if op == "grad-kernel" else np.moveaxis(y, 1, -1)
        )

    backend.conformance = EVERY_OP.conformance | {"layouts": LAYOUTS}
    results = conformance.assert_conforms(backend, k="ranks or transposed or gradients or integers")
    assert judged(results) > 500
    invalid = {case.id for case in results.cases if case.shape is None}
    assert {cell.verdict for cell in results.cells if cell.case in invalid} == {"unsupported"}


def test_a_program_that_speaks_the_protocol_can_declare_layouts(write):
    program = write(
        "worker.py",
        """
        import json, numpy as np
        requests, replies = open(3, "rb"), open(4, "wb", 0)
        layouts = {"input": "nhwc", "kernel": "hwio", "output": "nhwc"}
        declaration = {"layouts": layouts, "features": [], "dtypes": ["float32"]}
        replies.write(json.dumps({"protocol": 1, "declaration": declaration}).encode() + b"\\n")
        for line in requests:
            request = json.loads(line)
            x, w = (
                np.frombuffer(requests.read(4 * np.prod(t["shape"])), "f4").reshape(t["shape"])
                for t in request["tensors"]
            )
            windows = np.lib.stride_tricks.sliding_window_view(x, w.shape[:2], (1, 2))
            y = np.einsum("nhwcij,ijco->nhwo", windows, w)
            reply = dict(id=request["id"], status="ok", dtype="float32", shape=y.shape)
            replies.write(json.dumps(reply | {"bytes": y.nbytes}).encode() + b"\\n" + y.tobytes())
        """,
    )
    case = "cases: [{id: a, input: {shape: [2, 3, 5, 6]}, kernel: {shape: [4, 3, 2, 3]}}]"
    results = conformance.run(write("a.yaml", case), f"exec:{sys.executable} {program}")
    assert [cell.verdict for cell in results.cells] == ["agree"]


@pytest.mark.parametrize(
    ("size", "border"),
    [*itertools.product(["same", "full"], ["zeros", "symmetric"]), ("valid", None)],
)
def test_a_filter_of_one_plane_is_judged_on_whole_layers(size, border):
    def backend(image, kernel):
        spans = np.array(kernel.shape)
        before = {"same": spans // 2, "full": spans - 1, "valid": (0, 0)}[size]
        after = (spans - 1) // 2 if size == "same" else before
        pads = tuple(zip(map(int, before), map(int, after), strict=True))
        settings = None, (1, 1), pads, (1, 1), 1, border or "zeros"
        return right(image[None, None], kernel[None, None], *settings)[0, 0]

    backend.conformance = {"plane": size, "conventions": {"same": "k//2"}}
    backend.conformance |= {"borders": [border]} if border else {}
    assert judged(conformance.assert_conforms(backend, k=SOME, shard=(1, 3))) > 100


def test_a_fault_in_a_filter_of_one_plane_keeps_its_name():
    def backend(image, kernel):
        return plain(image[None, None], kernel[None, None, ::-1, ::-1])[0, 0]

    backend.conformance = {"plane": "valid"}
    assert causes(backend) == {("flip",)}


def test_only_and_non_finite_narrow_what_is_sent():
    def backend(image, kernel):
        assert kernel.shape in ((3, 3), (5, 5))
        assert np.isfinite(image).all()
        return plain(image[None, None], kernel[None, None])[0, 0]

    backend.conformance = {
        "plane": "valid",
        "only": {"kernel": [3, 5]},
        "non_finite": "unspecified",
    }
    results = conformance.assert_conforms(backend, k="values or geometry")
    assert "leaves NaN and Inf unspecified" in {cell.detail for cell in results.cells}


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"plane": "sam"}, "Did you mean 'same'"),
        ({"plane": "same", "borders": ["zeros", "reflect"]}, "the parameter `border`"),
        ({"plane": "same", "layouts": LAYOUTS}, "cannot be combined"),
        ({"layouts": {"weights": "hwio"}}, "has no tensor 'weights'"),
        ({"layouts": {"input": "nhcw"}}, "side by side"),
        ({"only": {"kernal": 3}}, "Did you mean 'kernel'"),
        ({"only": {"non_finite": False}}, "cannot depend on the numbers"),
        ({"overread": -1}, "overread"),
    ],
)
def test_a_mistaken_declaration_is_a_usage_error(declared, message):
    def backend(image, kernel):
        raise AssertionError

    backend.conformance = declared
    with pytest.raises(UsageError, match=message):
        conformance.run(backends=backend, ids="impulse")


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16", "float64", "uint8", "int32"])
def test_poison_tells_an_unwritten_output_from_one_that_is_added_to(write, dtype):
    def skips(input, kernel, out):
        out[..., 1:] = plain(input, kernel)[..., 1:]

    def adds(input, kernel, out):
        with np.errstate(all="ignore"):
            out += plain(input, kernel)

    case = f"cases: [{{id: a, input: [[1, 2, 3]], kernel: [[2, 1]], dtype: {dtype}}}]"
    results = conformance.run(write("a.yaml", case), [skips, adds])
    assert [cell.causes for cell in results.cells] == [("unwritten-output",), ("reads-output",)]


def test_a_python_function_that_strides_past_its_input_is_caught():
    def backend(input, kernel):
        np.lib.stride_tricks.as_strided(input, (input.size + 1,), (input.itemsize,)).sum()
        return plain(input, kernel)

    assert causes(backend) == {("out-of-bounds",)}


def test_an_error_on_misaligned_arrays_is_named_and_a_refusal_is_not_a_fault():
    def raising(error):
        def backend(input, kernel):
            if input.ctypes.data % 16:
                raise error("misaligned")
            return plain(input, kernel)

        return backend

    assert causes(raising(ValueError)) == {("alignment",)}
    assert causes(raising(NotImplementedError)) == set()


def test_rounding_that_depends_on_alignment_is_no_fault(write):
    def backend(input, kernel, out):
        out[...] = plain(input, kernel)
        if input.ctypes.data % 16:
            out[...] = np.nextafter(out, np.inf)

    case = "cases: [{id: a, input: {shape: [9, 9], fill: normal}, kernel: box}]"
    assert conformance.run(write("a.yaml", case), backend).ok


def test_a_function_may_keep_its_arrays():
    kept = []

    def backend(input, kernel):
        assert all(array.tobytes() == copy for array, copy in kept[-40:])
        kept.append((input, input.tobytes()))
        return plain(input, kernel)

    assert causes(backend) == set()
