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
from conformance.backends.messages import encode_request
from conformance.backends.pool import Pool
from conformance.backends.spec import parse_spec
from conformance.cases.data import operands_of
from conformance.cases.loader import load_cases
from conformance.errors import UsageError
from conformance.judge.claims import Claims
from conformance.judge.verdict import compare
from conformance.reference.convention import Convention, problem_under
from conformance.reference.instance import Instance
from conformance.reference.operators import convolve
from conformance.reference.precision import narrow
from conformance.tools.scripts import array_literal, source_of
from conformance.worker.adapters import BUILT_IN, DEFAULT, openvino, preambles

CASES = Path(__file__).with_name("test_adapters.yaml")
LAYERS = {case.id: case.layers[0] for case in load_cases([CASES])}

GRADIENTS = {"grad-input", "grad-kernel", "depthwise-gradient"}
TRANSPOSED = {"transposed", "transposed-same", "transposed-grouped"}
HALVES = {"float16", "bfloat16"}
INTEGERS = {"uint8", "int32", "int16-bias"}
FILTERS_LACK = GRADIENTS | TRANSPOSED | HALVES
KERAS_LACKS = INTEGERS | {"stride-and-dilation", "transposed-grouped"}
# For each backend: the modules that it needs, and the cases that it must decline.
BACKENDS = {
    "scipy-correlate2d": (["scipy"], FILTERS_LACK | {"1-d", "3-d"}),
    "scipy-convolve2d": (["scipy"], FILTERS_LACK | {"1-d", "3-d"}),
    "scipy-fftconvolve": (["scipy"], FILTERS_LACK | INTEGERS),
    "keras,engine=tensorflow": (["keras", "tensorflow"], KERAS_LACKS),
    "keras,engine=jax,x64=on": (["keras", "jax"], KERAS_LACKS),
    "keras,engine=torch": (["keras", "torch"], KERAS_LACKS | {"float64"}),
    "jax,x64=on,transpose_kernel=on": (["jax"], set()),
    "onnxruntime": (["onnxruntime"], GRADIENTS | INTEGERS | {"bfloat16", "float64"}),
    "openvino,precision=f32": (["openvino"], GRADIENTS | INTEGERS),
    "litert": (
        ["ai_edge_litert"],
        GRADIENTS | HALVES | INTEGERS | {"float64", "transposed-grouped"},
    ),
    "opencv-dnn": (["cv2"], GRADIENTS | HALVES | INTEGERS | {"float64"}),
    "tensorflow,xla=on": (["tensorflow"], INTEGERS - {"int32"}),
    "torch": (["torch"], set()),
    "opencv": (["cv2"], FILTERS_LACK | {"1-d", "3-d", "circular", "int32"}),
}


def backend(name, *values):
    return pytest.param(name, *values, marks=needs(*BACKENDS[name][0]))


RUNTIMES = [*map(backend, ["onnxruntime", "openvino,precision=f32", "litert", "opencv-dnn"])]


@cache
def results_of(name):
    return api.run(CASES, name)


def cells_of(name):
    return {cell.case: cell for cell in results_of(name).cells}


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


@pytest.mark.parametrize("name", [backend(name) for name in BACKENDS])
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
        backend("jax,x64=on,transpose_kernel=on", "uint8", ("overflow",)),
        backend("keras,engine=jax,x64=on", "float64", ()),
        backend("torch", "uint8", ("overflow",)),
    ],
)
def test_a_convention_shows_and_is_not_corrected(name, case, causes):
    assert cells_of(name)[case].causes == causes


@needs("jax")
def test_jax_keeps_its_own_defaults():
    causes = {
        "plain": (),
        "float64": ("precision",),
        "transposed": ("flip",),
        "transposed-grouped": ("flip",),
    }
    results = api.run(CASES, "jax", ids=list(causes))
    assert {cell.case: cell.causes for cell in results.cells} == causes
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
        backend("opencv", "int16-bias", {"filters", "groups", "crop"}),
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
        backend("opencv", "depthwise", "delta=bias"),
    ],
)
def test_the_library_gets_its_own_word(name, case, words):
    assert words in cells_of(name)[case].call


@pytest.mark.parametrize("name", RUNTIMES)
def test_a_script_builds_its_model_without_us_or_onnx(name):
    layer, source = LAYERS["uneven"], described(name, "uneven")
    operands = operands_of(layer)
    arrays = zip("xwb", operands.tensors.values(), strict=True)
    lines = ["import sys", "sys.modules.update(conformance=None, onnx=None)", source.preamble]
    lines += [f"{variable} = {array_literal(array)}" for variable, array in arrays]
    lines += [source.script, "print(y.tolist())"]
    printed = subprocess.check_output([sys.executable, "-c", "\n".join(lines)], text=True)
    expected = convolve(layer.problem, operands.input, operands.kernel)
    assert json.loads(printed) == (expected + operands.bias[:, None, None]).tolist()


@pytest.mark.parametrize("name", RUNTIMES)
def test_a_later_call_runs_on_the_loaded_model_unless_the_model_has_changed(name):
    layer = LAYERS["uneven"]
    problem, first, other = layer.problem, operands_of(layer), operands_of(layer, 1)
    strided = problem_under(Convention(stride=(1, 2)), problem)
    # Loading another model replaces the whole list, and the mark with it.
    mark = "y = np.array([loaded[-1] == 'mark']); loaded.append('mark')"
    calls = {
        "same numbers": (problem, first, True),
        "new input": (problem, first.replacing(input=other.input), True),
        "new kernel": (problem, first.replacing(kernel=other.kernel), True),
        "new bias": (problem, first.replacing(bias=other.bias), True),
        "new stride": (strided, first, True),
        "new case": (problem, first, False),
    }
    kept = []
    with Pool([parse_spec(name)]) as pool:
        pool.require_available()
        for change, (changed, operands, reuse) in calls.items():
            requests = [
                encode_request(problem, first),
                encode_request(problem, first, reuse=True, code=mark),
                encode_request(changed, operands, reuse=reuse),
                encode_request(problem, first, reuse=True, code=mark),
            ]
            *_, later, is_marked = pool.call(pool.workers[0], requests)
            expected = convolve(changed, operands.input, operands.kernel)
            assert np.array_equal(later.output, expected + operands.bias[:, None, None]), change
            kept += [change] * bool(is_marked.output[0])
    assert kept == ["same numbers", "new input"]


@needs("torch")
def test_the_worker_leaves_pytorch_as_it_is():
    layer = LAYERS["plain"]
    code = (
        "classes = [c for c in vars(torch.nn.modules.conv).values() if isinstance(c, type)]\n"
        "methods = [m for c in classes for m in vars(c).values() if hasattr(m, '__code__')]\n"
        "assert not [m for m in methods if 'conformance.worker' in m.__module__]\n"
        "assert torch.nn.Conv2d.__setattr__ is torch.nn.Module.__setattr__\n"
        "y = torch.nn.Conv2d(4, 4, 3).state_dict()['weight']"
    )
    with Pool([parse_spec("torch")]) as pool:
        requests = [encode_request(layer.problem, operands_of(layer), code=code)]
        (outcome,) = pool.call(pool.workers[0], requests)
    assert outcome.failure is None, outcome.reply.reason
    assert 0 < np.abs(outcome.output).max() <= 1 / 6  # As `reset_parameters` draws them.


@needs("onnxruntime")
def test_onnxruntime_may_not_leave_the_node_to_the_cpu_provider():
    # The ordinary build has the Azure provider, which loads but takes no convolution.
    layer = LAYERS["plain"]
    code = (
        f"{preambles.source('onnx_session')}\n"
        "assert 'AzureExecutionProvider' in ort.get_available_providers(), 'no Azure'\n"
        "session_on('AzureExecutionProvider', onnx_model('Conv', x, w))"
    )
    with Pool([parse_spec("onnxruntime")]) as pool:
        requests = [encode_request(layer.problem, operands_of(layer), code=code)]
        (outcome,) = pool.call(pool.workers[0], requests)
    if "no Azure" in outcome.reply.reason:
        pytest.skip("this build has no Azure provider")
    assert outcome.failure == "unsupported"
    assert "would leave it to the CPU provider" in outcome.reply.reason


@needs("torch")
def test_a_switch_that_has_no_effect_makes_the_backend_unavailable(monkeypatch):
    monkeypatch.setenv("TORCHDYNAMO_DISABLE", "1")
    results = api.run(CASES, "torch,compile=on", ids=["plain"])
    assert results.status == 3
    assert "compile=on has no effect here" in results.backends[0].unavailable


@needs("openvino")
def test_openvino_computes_in_the_precision_asked_for_or_is_unavailable():
    (record,) = api.run(CASES, "openvino,precision=bf16", ids=["plain"]).backends
    if record.unavailable:
        assert "precision=bf16 has no effect here" in record.unavailable
    else:
        assert record.facts["inference_precision"] == "bf16"


@pytest.mark.parametrize(
    "name", [backend(name) for name in BACKENDS if name.startswith(("keras", "tensorflow"))]
)
def test_a_library_that_picks_its_own_device_records_it(name):
    assert results_of(name).backends[0].facts["device"]


@needs("tensorflow")
def test_tensorflow_transposes_in_groups_with_onednn():
    (cell,) = api.run(CASES, "tensorflow,onednn=on", ids=["transposed-grouped"]).cells
    assert cell.verdict == "agree"


@needs("torch")
def test_pytorch_declines_what_it_refuses(write):
    cases = """
        anchors: [&a {input: {shape: [3, 3]}, kernel: {shape: [2, 2]}}]
        cases:
          - {id: stride, <<: *a, padding: same, stride: 2}
          - {id: reflect, <<: *a, padding: 3, border: reflect}
          - {id: circular, <<: *a, padding: 4, border: circular}
          - {id: output_padding, <<: *a, op: conv-transpose, output_padding: 1}
          - {id: dilates, <<: *a, dtype: int16, dilation: 2}
          - {id: weights, <<: *a, dtype: int16, kernel: [[0.5]]}
          - {id: hold, <<: *a, dtype: uint8, kernel: [[1]], bias: [-1]}
    """
    for cell in api.run(write("cases.yaml", cases), "torch").cells:
        assert (cell.verdict, cell.case in cell.detail) == ("unsupported", True), cell


@pytest.mark.parametrize("name", [backend(name) for name in BACKENDS if name.startswith("scipy")])
def test_scipy_signal_declines_a_kernel_that_it_would_take_for_the_image(name, write):
    cases = """
        cases:
          - {id: larger, input: {shape: [2, 3]}, kernel: {shape: [2, 4]}, expect: {error: true}}
          - {id: equal, input: {shape: [2, 3]}, kernel: {shape: [2, 3]}}
          - {id: across, input: {shape: [3, 2]}, kernel: {shape: [2, 3]}, expect: {error: true}}
    """
    larger, equal, across = api.run(write("cases.yaml", cases), name).cells
    assert (larger.verdict, "SciPy documents" in larger.detail) == ("unsupported", True)
    assert equal.verdict in ("agree", "differs")
    assert across.verdict == "agree"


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
