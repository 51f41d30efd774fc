"""What holds for each built-in backend, through its real library."""

import pytest

from conformance.worker.adapters import BUILT_IN, DEFAULT
from tests.helpers.adapters import BACKENDS, LAYERS, backend_param, cells_of, results_of


def test_the_default_backends_are_scipy_opencv_torch_and_tensorflow():
    assert DEFAULT == ("scipy-correlate", "scipy-convolve", "opencv", "torch", "tensorflow")
    assert {name.partition(",")[0] for name in BACKENDS} <= set(BUILT_IN)


@pytest.mark.parametrize("name", [backend_param(name) for name in BACKENDS])
def test_a_backend_is_right_or_declines_only_what_its_library_lacks(name):
    cells = cells_of(name)
    assert {case: cell.detail for case, cell in cells.items() if not cell.ok} == {}
    declined = {case for case, cell in cells.items() if cell.verdict == "unsupported"}
    assert declined == BACKENDS[name][1]


@pytest.mark.parametrize("name", [backend_param(name) for name in BACKENDS])
def test_a_backend_declares_no_op_rank_or_dtype_that_it_always_declines(name):
    declaration, answers = results_of(name).backends[0].declaration, {}
    for case, cell in cells_of(name).items():
        if not declaration.declines(problem := LAYERS[case].problem):
            for value in problem.op, problem.rank, problem.dtype:
                answers.setdefault(value, set()).add(cell.verdict)
    assert [value for value, verdicts in answers.items() if verdicts == {"unsupported"}] == []


@pytest.mark.parametrize(
    ("name", "case", "causes"),
    [
        backend_param("scipy-correlate2d", "even-same", ()),
        backend_param("scipy-correlate2d", "uint8", ("overflow",)),
        backend_param("scipy-convolve2d", "plain", ("flip",)),
        backend_param("scipy-convolve2d", "even-same", ("flip", "padding")),
        backend_param("scipy-convolve2d", "reflect", ("flip", "padding")),
        backend_param("scipy-fftconvolve", "even-same", ("flip", "padding")),
        backend_param("openvino,precision=f32", "float64", ("precision",)),
        backend_param("openvino,precision=f32", "transposed-same", ("padding",)),
        backend_param("jax,x64=on,transpose_kernel=on", "float64", ()),
        backend_param("jax,x64=on,transpose_kernel=on", "transposed", ()),
        backend_param("jax,x64=on,transpose_kernel=on", "uint8", ("overflow",)),
        backend_param("keras,engine=jax,x64=on", "float64", ()),
        backend_param("torch", "uint8", ("overflow",)),
    ],
)
def test_a_librarys_convention_is_reported_and_not_corrected(name, case, causes):
    assert cells_of(name)[case].causes == causes


@pytest.mark.parametrize(
    ("name", "case", "steps"),
    [
        backend_param("scipy-correlate2d", "circular", {"crop"}),
        backend_param("scipy-correlate2d", "reflect", {"border"}),
        backend_param("scipy-fftconvolve", "circular", {"border"}),
        backend_param("onnxruntime", "uneven", set()),
        backend_param("onnxruntime", "same-lower", set()),
        backend_param("onnxruntime", "transposed", set()),
        backend_param("openvino,precision=f32", "transposed-same", set()),
        backend_param("keras,engine=tensorflow", "uneven", {"padding"}),
        backend_param("keras,engine=tensorflow", "transposed", {"crop"}),
        backend_param("jax,x64=on,transpose_kernel=on", "uneven", {"bias"}),
        backend_param("litert", "1-d", {"rank"}),
        backend_param("opencv", "int16-bias", {"filters", "groups", "crop"}),
    ],
)
def test_only_the_steps_that_the_library_lacks_are_emulated(name, case, steps):
    assert set(cells_of(name)[case].emulated) == steps


@pytest.mark.parametrize(
    ("name", "case", "words"),
    [
        backend_param("onnxruntime", "same-lower", "auto_pad='SAME_LOWER'"),
        backend_param("opencv-dnn", "even-same", "auto_pad='SAME_UPPER'"),
        backend_param("keras,engine=tensorflow", "depthwise", "DepthwiseConv2D("),
        backend_param("keras,engine=tensorflow", "depthwise-dilated", "keras.ops.depthwise_conv("),
        backend_param("litert", "depthwise", "'DEPTHWISE_CONV_2D'"),
        backend_param("scipy-convolve2d", "even-same", "mode='same'"),
        backend_param("tensorflow,xla=on", "plain", "jit_compile=True"),
        backend_param("opencv", "depthwise", "delta=bias"),
    ],
)
def test_the_call_uses_the_librarys_own_option(name, case, words):
    assert words in cells_of(name)[case].call
