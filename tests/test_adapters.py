"""Each built-in backend, through its real library, on cases that reach each of its steps."""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from conftest import needs

from conformance import api
from conformance.backends.declaration import parse_declaration
from conformance.backends.pool import Pool
from conformance.backends.spec import parse_spec
from conformance.casefile.data import operands_of
from conformance.casefile.loader import load_cases
from conformance.diagnosis.search import Claims
from conformance.errors import UsageError
from conformance.judge.verdict import compare
from conformance.meaning.convention import narrow
from conformance.meaning.instance import Instance
from conformance.meaning.reference import convolve
from conformance.scripts import array_literal, source_of
from conformance.worker.adapters import BUILT_IN, DEFAULT, openvino, preambles

CASES = Path(__file__).with_name("test_adapters.yaml")
LAYERS = {case.id: case.layers[0] for case in load_cases([CASES])}

GRADIENTS = {"grad-input", "grad-kernel", "depthwise-gradient"}
TRANSPOSED = {"transposed", "transposed-same", "transposed-grouped"}
HALVES = {"float16", "bfloat16"}
FILTERS_LACK = GRADIENTS | TRANSPOSED | HALVES
KERAS_LACKS = {"uint8", "stride-and-dilation", "transposed-grouped"}
# For each backend: the modules that it needs, and the cases that it must decline.
BACKENDS = {
    "scipy-correlate2d": (["scipy"], FILTERS_LACK | {"1-d", "3-d"}),
    "scipy-convolve2d": (["scipy"], FILTERS_LACK | {"1-d", "3-d"}),
    "scipy-fftconvolve": (["scipy"], FILTERS_LACK | {"uint8"}),
    "keras,engine=tensorflow": (["keras", "tensorflow"], KERAS_LACKS),
    "keras,engine=jax": (["keras", "jax"], KERAS_LACKS | {"float64"}),
    "keras,engine=torch": (["keras", "torch"], KERAS_LACKS | {"float64"}),
    "jax,x64=on,transpose_kernel=on": (["jax"], {"uint8", "transposed-grouped"}),
    "onnxruntime": (["onnxruntime"], GRADIENTS | {"uint8", "bfloat16", "float64"}),
    "openvino,precision=f32": (["openvino"], GRADIENTS | {"uint8"}),
    "litert": (["ai_edge_litert"], GRADIENTS | HALVES | {"uint8", "float64", "transposed-grouped"}),
    "opencv-dnn": (["cv2"], GRADIENTS | HALVES | {"uint8", "float64"}),
    "tensorflow,xla=on": (["tensorflow"], {"uint8", "transposed-grouped"}),
}


def backend(name, *values):
    return pytest.param(name, *values, marks=needs(*BACKENDS[name][0]))


@cache
def cells_of(name):
    return {cell.case: cell for cell in api.run(CASES, name).cells}


def described(name, case):
    layer = LAYERS[case]
    with Pool([parse_spec(name)]) as pool:
        pool.require_available()
        return source_of(pool, pool.workers[0], layer.problem, operands_of(layer))


def test_the_default_run_is_the_original_five():
    assert DEFAULT == ("scipy-correlate", "scipy-convolve", "opencv", "torch", "tensorflow")
    assert {name.partition(",")[0] for name in BACKENDS} <= set(BUILT_IN)


@pytest.mark.parametrize("name", [backend(name) for name in BACKENDS])
def test_a_backend_is_right_or_declines_only_what_its_library_lacks(name):
    cells = cells_of(name)
    assert {case: cell.detail for case, cell in cells.items() if not cell.ok} == {}
    declined = {case for case, cell in cells.items() if cell.verdict == "unsupported"}
    assert declined == BACKENDS[name][1]


@pytest.mark.parametrize(
    ("name", "case", "causes"),
    [
        backend("scipy-correlate2d", "even-same", ()),
        backend("scipy-correlate2d", "uint8", ("overflow",)),
        backend("scipy-convolve2d", "plain", ("flip",)),
        backend("scipy-convolve2d", "even-same", ("flip", "padding")),
        backend("scipy-convolve2d", "reflect", ("flip", "padding")),
        backend("scipy-fftconvolve", "even-same", ("flip", "padding")),
        backend("openvino,precision=f32", "float64", ("precision",)),
        backend("openvino,precision=f32", "transposed-same", ("padding",)),
        backend("jax,x64=on,transpose_kernel=on", "float64", ()),
        backend("jax,x64=on,transpose_kernel=on", "transposed", ()),
    ],
)
def test_a_convention_shows_and_is_not_corrected(name, case, causes):
    assert cells_of(name)[case].causes == causes


@needs("jax")
def test_jax_keeps_its_own_defaults():
    results = api.run(CASES, "jax", ids=["float64", "transposed", "plain"])
    causes = {cell.case: cell.causes for cell in results.cells}
    assert causes == {"plain": (), "float64": ("precision",), "transposed": ("flip",)}
    declared = results.backends[0].declaration.conventions_for
    assert declared(LAYERS["transposed"].problem).flip
    assert not declared(LAYERS["plain"].problem).flip


@pytest.mark.parametrize(
    ("name", "case", "steps"),
    [
        backend("scipy-correlate2d", "circular", {"crop"}),
        backend("scipy-correlate2d", "reflect", {"border"}),
        backend("scipy-fftconvolve", "circular", {"border"}),
        backend("onnxruntime", "uneven", set()),
        backend("onnxruntime", "same-lower", set()),
        backend("onnxruntime", "transposed", set()),
        backend("openvino,precision=f32", "transposed-same", set()),
        backend("keras,engine=tensorflow", "uneven", {"padding"}),
        backend("keras,engine=tensorflow", "transposed", {"crop"}),
        backend("jax,x64=on,transpose_kernel=on", "uneven", {"bias"}),
        backend("litert", "1-d", {"rank"}),
    ],
)
def test_only_what_the_library_lacks_is_composed(name, case, steps):
    assert set(cells_of(name)[case].emulated) == steps


@pytest.mark.parametrize(
    ("name", "case", "words"),
    [
        backend("onnxruntime", "same-lower", "auto_pad='SAME_LOWER'"),
        backend("opencv-dnn", "even-same", "auto_pad='SAME_UPPER'"),
        backend("keras,engine=tensorflow", "depthwise", "DepthwiseConv2D("),
        backend("keras,engine=tensorflow", "depthwise-dilated", "keras.ops.depthwise_conv("),
        backend("litert", "depthwise", "'DEPTHWISE_CONV_2D'"),
        backend("scipy-convolve2d", "even-same", "mode='same'"),
        backend("tensorflow,xla=on", "plain", "jit_compile=True"),
    ],
)
def test_the_library_gets_its_own_word(name, case, words):
    assert words in cells_of(name)[case].call


@pytest.mark.parametrize("name", [backend("onnxruntime"), backend("opencv-dnn"), backend("litert")])
def test_a_script_builds_its_model_without_us_or_onnx(name):
    layer, source = LAYERS["uneven"], described(name, "uneven")
    operands = operands_of(layer)
    arrays = zip("xwb", operands.named().values(), strict=True)
    lines = ["import sys", "sys.modules.update(conformance=None, onnx=None)", source.preamble]
    lines += [f"{variable} = {array_literal(array)}" for variable, array in arrays]
    lines += [source.script, "print(y.tolist())"]
    printed = subprocess.check_output([sys.executable, "-c", "\n".join(lines)], text=True)
    expected = convolve(layer.problem, operands.input, operands.kernel)
    assert json.loads(printed) == (expected + operands.bias[:, None, None]).tolist()


@needs("onnx")
def test_the_model_that_we_write_is_valid_onnx():
    import onnx

    namespace = {"np": np}
    exec(preambles.source("onnx_model"), namespace)
    x, w = np.zeros((1, 2, 300, 5), np.float16), np.arange(8, dtype=np.float16).reshape(4, 1, 2, 1)
    written = namespace["onnx_model"]("Conv", x, w, group=2, strides=(200, 1), auto_pad="VALID")
    onnx.checker.check_model(written, full_check=True)
    graph = onnx.shape_inference.infer_shapes(written).graph
    assert [d.dim_value for d in graph.output[0].type.tensor_type.shape.dim] == [1, 4, 2, 5]
    assert np.array_equal(onnx.numpy_helper.to_array(graph.initializer[0]), w)


@needs("torch")
def test_the_compile_switch_compiles_each_case_afresh():
    script = described("torch,compile=on", "plain").script
    assert script.index("torch.compiler.reset()") < script.index("torch.compile(layer")
    assert "compile" not in described("torch", "plain").script


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        pytest.param("torch-cuda", "finds no CUDA device", marks=needs("torch")),
        pytest.param("jax-cuda", "finds no CUDA device", marks=needs("jax")),
        pytest.param("onnxruntime,provider=coreml", "has no CoreML", marks=needs("onnxruntime")),
    ],
)
def test_a_missing_device_leaves_the_run_incomplete(name, reason, monkeypatch):
    if "coreml" in name and sys.platform == "darwin":
        pytest.skip("macOS has this provider")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    results = api.run(CASES, name, ids=["plain"])
    assert [cell.verdict for cell in results.cells] == ["unavailable"]
    assert reason in results.backends[0].unavailable
    assert results.status == 3


def test_a_wrong_switch_is_bad_usage():
    with pytest.raises(UsageError, match="engine cannot be 'pytorch'"):
        api.run(CASES, "keras,engine=pytorch")


@pytest.mark.parametrize(("hint", "is_declared"), [("bf16", True), ("f32", False)])
def test_bfloat16_is_declared_only_where_openvino_computes_in_it(hint, is_declared):
    layer = LAYERS["fractions"]
    problem, operands = layer.problem, operands_of(layer)
    x, w = (narrow(array.astype(float), "bfloat16") for array in operands.factors("conv"))
    output = narrow(convolve(problem, x, w), "bfloat16").astype(np.float32)
    declared = parse_declaration(openvino.declaration_for(hint)).conventions_for(problem)
    judgement = compare(Instance(problem, operands), output, Claims(declared))
    assert (judgement.verdict, judgement.is_declared) == ("differs", is_declared)
