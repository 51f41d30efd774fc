# mypy: disable-error-code="import-untyped, import-not-found"
"""Write a LiteRT flatbuffer of one operator, which is far quicker than the converter."""

from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema


def litert_model(op: str, inputs: list[Any], x: Any, options: str, **settings: int) -> bytes:
    """Return the model y = op(*inputs), in which every input but `x` is a constant."""
    tensors, buffers = [], [schema.BufferT()]
    for array in inputs:
        tensor = schema.TensorT()
        tensor.shape = array.shape
        tensor.type = getattr(schema.TensorType, array.dtype.name.upper())
        if array is not x:
            tensor.buffer = len(buffers)
            buffers.append(schema.BufferT())
            buffers[-1].data = np.frombuffer(array.tobytes(), np.uint8)
        tensors.append(tensor)
    y = schema.TensorT()
    y.shape = [1] * x.ndim  # The interpreter must work out the sizes.

    code, operator = schema.OperatorCodeT(), schema.OperatorT()
    code.builtinCode = getattr(schema.BuiltinOperator, op)
    code.deprecatedBuiltinCode = min(code.builtinCode, 127)
    operator.inputs, operator.outputs = list(range(len(inputs))), [len(inputs)]
    operator.builtinOptionsType = getattr(schema.BuiltinOptions, options)
    operator.builtinOptions = getattr(schema, f"{options}T")()
    vars(operator.builtinOptions).update(settings)

    graph, model = schema.SubGraphT(), schema.ModelT()
    graph.tensors, graph.operators, graph.outputs = [*tensors, y], [operator], operator.outputs
    graph.inputs = [index for index, array in enumerate(inputs) if array is x]
    model.version, model.operatorCodes, model.subgraphs, model.buffers = 3, [code], [graph], buffers
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())
