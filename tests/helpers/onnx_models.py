"""Build small ONNX models."""

import importlib.util

import numpy as np

from tests.helpers.model_import import noise

if importlib.util.find_spec("onnx"):
    from onnx import helper, numpy_helper

FLOAT = 1


def node(operator, inputs, output, **attributes):
    return helper.make_node(operator, inputs.split(), [output], **attributes)


def graph_of(nodes, inputs, **stored):
    return helper.make_graph(
        nodes,
        "graph",
        [helper.make_tensor_value_info(name, *type_) for name, type_ in inputs.items()],
        [helper.make_tensor_value_info(nodes[-1].output[0], FLOAT, None)],
        [numpy_helper.from_array(np.asarray(array), name) for name, array in stored.items()],
    )


def model_of(nodes, shape=(1, 2, 7, 8), opset=19, functions=(), **stored):
    graph = graph_of(nodes, {"x": (FLOAT, shape)}, **{"w": noise(2, 2, 3, 2)} | stored)
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("custom", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9, functions=functions)
