"""The built-in backends, and cases that reach each step of their adapters."""

from functools import cache

import pytest

from conformance import api
from conformance.backends.pool import Pool
from conformance.backends.spec import parse_spec
from conformance.cases.data import operands_of
from conformance.cases.loader import load_cases
from conformance.tools.scripts import source_of
from tests.helpers.marks import needs
from tests.helpers.paths import ROOT

CASES = ROOT / "tests" / "helpers" / "adapter_cases.yaml"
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


def backend_param(name, *values):
    """Make a test parameter that is skipped unless the backend's library is installed."""
    return pytest.param(name, *values, marks=needs(*BACKENDS[name][0]))


@cache
def results_of(name):
    return api.run(CASES, name)


def cells_of(name):
    return {cell.case: cell for cell in results_of(name).cells}


def source_for(name, case):
    layer = LAYERS[case]
    with Pool([parse_spec(name)]) as pool:
        pool.require_available()
        return source_of(pool, pool.workers[0], layer.problem, operands_of(layer))
