"""The adapters that build a model and load it: ONNX Runtime, OpenVINO, LiteRT and OpenCV DNN."""

import json
import subprocess
import sys

import numpy as np
import pytest

from conformance import api
from conformance.backends.declaration import parse_declaration
from conformance.backends.messages import encode_request
from conformance.backends.pool import Pool
from conformance.backends.spec import parse_spec
from conformance.cases.data import operands_of
from conformance.judge.claims import Claims
from conformance.judge.verdict import compare
from conformance.reference.convention import Convention, problem_under
from conformance.reference.instance import Instance
from conformance.reference.operators import convolve
from conformance.reference.precision import narrow
from conformance.tools.scripts import array_literal
from conformance.worker.adapters import openvino, preambles
from tests.helpers.adapters import CASES, LAYERS, backend_param, source_for
from tests.helpers.marks import needs

RUNTIMES = [*map(backend_param, ["onnxruntime", "openvino,precision=f32", "litert", "opencv-dnn"])]


@pytest.mark.parametrize("name", RUNTIMES)
def test_a_script_builds_its_model_without_conformance_or_onnx(name):
    layer, source = LAYERS["uneven"], source_for(name, "uneven")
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


@needs("openvino")
def test_openvino_computes_in_the_precision_asked_for_or_is_unavailable():
    (record,) = api.run(CASES, "openvino,precision=bf16", ids=["plain"]).backends
    if record.unavailable:
        assert "precision=bf16 has no effect here" in record.unavailable
    else:
        assert record.facts["inference_precision"] == "bf16"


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


@pytest.mark.parametrize(("hint", "is_declared"), [("bf16", True), ("f32", False)])
def test_bfloat16_is_declared_only_where_openvino_computes_in_it(hint, is_declared):
    layer = LAYERS["fractions"]
    problem, operands = layer.problem, operands_of(layer)
    x, w = (narrow(array.astype(float), "bfloat16") for array in operands.factors("conv"))
    output = narrow(convolve(problem, x, w), "bfloat16").astype(np.float32)
    declared = parse_declaration(openvino.declaration_for(hint)).conventions_for(problem)
    judgement = compare(Instance(problem, operands), output, Claims(declared))
    assert (judgement.verdict, judgement.is_declared) == ("differs", is_declared)
