"""Imported ONNX models against ONNX Runtime. The `check_` functions run in one child process."""

import importlib.util

import numpy as np
import pytest

from tests.helpers.marks import needs
from tests.helpers.model_import import (
    assert_reproduces,
    checks_in,
    imported,
    noise,
    run_checks,
    run_checks_in_child,
)
from tests.helpers.onnx_models import FLOAT, model_of, node

pytestmark = needs("onnx")
if importlib.util.find_spec("onnx"):
    from onnx import helper, numpy_helper


def assert_matches_runtime(model):
    import onnxruntime

    image = noise(*[dim.dim_value for dim in model.graph.input[0].type.tensor_type.shape.dim])
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    layers = imported(model)[1]
    assert_reproduces(layers, image, session.run(None, {"x": image})[0])
    return next(iter(layers.values())).problem


def check_convolutions():
    for attributes, word in [
        ({"pads": [0, 1, 2, 3], "dilations": [2, 1]}, None),
        ({"auto_pad": "SAME_UPPER", "strides": [2, 1]}, "same"),
        ({"auto_pad": "SAME_LOWER"}, "same-lower"),
        ({"auto_pad": "VALID", "strides": [3, 2]}, "valid"),
    ]:
        model = model_of([node("Conv", "x w b", "y", **attributes)], b=noise(2))
        assert assert_matches_runtime(model).padding == word


def check_ranks_and_groups():
    for operator in "Conv", "ConvTranspose":
        for sizes in [9], [4, 5, 6]:
            nodes = [node(operator, "x w", "y", group=2, strides=[2] * len(sizes))]
            assert_matches_runtime(
                model_of(nodes, (2, 4, *sizes), w=noise(4, 2, *[3] * len(sizes)))
            )


def check_transposed_convolutions():
    for attributes in [
        {"pads": [0, 1, 2, 0], "output_padding": [1, 0]},
        {"auto_pad": "SAME_UPPER"},
        {"auto_pad": "SAME_LOWER"},
        {"auto_pad": "SAME_UPPER", "output_padding": [1, 1]},
        {"output_shape": [14, 15]},
        {"output_shape": [14, 15], "auto_pad": "SAME_UPPER"},
        {"output_shape": [16, 17]},
        {"output_shape": [15, 16], "output_padding": [1, 1]},
    ]:
        nodes = [node("ConvTranspose", "x w b", "y", strides=[2, 2], **attributes)]
        assert_matches_runtime(model_of(nodes, w=noise(2, 3, 3, 2), b=noise(3)))


def check_pads():
    conv = node("Conv", "p w", "y")
    for mode in "constant", "reflect", "edge", "wrap":
        nodes = [helper.make_node("Pad", ["x", "pads", "", "axes"], ["p"], mode=mode), conv]
        problem = assert_matches_runtime(model_of(nodes, pads=[1, 0, 2, 3], axes=[-1, 2]))
        assert problem.pads == ((0, 3), (1, 2))
    old = [node("Pad", "x", "p", pads=[0, 0, 1, 0, 0, 0, 0, 2]), conv]
    assert assert_matches_runtime(model_of(old, opset=10)).pads == ((1, 0), (0, 2))


def check_computed_weights():
    half = numpy_helper.from_array(noise(2, 2, 3, 2).astype(np.float16))
    nodes = [
        node("Constant", "", "half", value=half),
        node("Cast", "half", "cast", to=FLOAT),
        node("Identity", "cast", "first"),
        node("DequantizeLinear", "bytes scale", "second"),
        node("Conv", "x first", "a"),
        node("Conv", "a second", "y"),
    ]
    quantised = (noise(3, 2, 2, 2) * 30).astype(np.int8)
    assert_matches_runtime(model_of(nodes, opset=13, bytes=quantised, scale=np.float32(0.01)))


@pytest.fixture(scope="module")
def failures():
    return run_checks_in_child(__file__)


@needs("onnxruntime")
@pytest.mark.parametrize("check", checks_in(globals()))
def test_cases_reproduce_the_runtime(failures, check):
    assert failures[check] is None, failures[check]


if __name__ == "__main__":
    run_checks(globals())
