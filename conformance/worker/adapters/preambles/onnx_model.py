"""Write an ONNX file of one node, so that a runtime needs no `onnx` package beside it."""

from typing import Any

import numpy as np


def protobuf(*fields: tuple[int, Any]) -> bytes:
    """Encode (number, value) pairs. A value is a count, a text, bytes, or a list of those."""

    def varint(n: int) -> bytes:
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    def field(number: int, value: Any) -> bytes:
        if isinstance(value, (list, tuple)):
            return b"".join(field(number, item) for item in value)
        if isinstance(value, int):
            return varint(number << 3) + varint(value)
        data: bytes = value.encode() if isinstance(value, str) else value
        return varint(number << 3 | 2) + varint(len(data)) + data

    return b"".join(field(number, value) for number, value in fields)


def onnx_model(op: str, x: Any, *weights: Any, **attributes: Any) -> bytes:
    """Return the model y = op(x, *weights) in opset 17. The field numbers are onnx.proto's."""
    dtype = {"float32": 1, "float16": 10, "float64": 11}[np.dtype(x.dtype).name]
    names = ["w", "b"][: len(weights)]

    def attribute(name: str, value: Any) -> bytes:
        number, kind = {int: (3, 2), str: (4, 3), tuple: (8, 7)}[type(value)]
        return protobuf((1, name), (number, value), (20, kind))

    def value_info(name: str, dimensions: list[bytes]) -> bytes:
        tensor_type = protobuf((1, dtype), (2, protobuf((1, dimensions))))
        return protobuf((1, name), (2, protobuf((1, tensor_type))))

    settings = [attribute(name, value) for name, value in attributes.items()]
    constants = [
        protobuf((1, array.shape), (2, dtype), (8, name), (9, array.tobytes()))
        for name, array in zip(names, weights)
    ]
    graph = protobuf(
        (1, protobuf((1, ["x", *names]), (2, "y"), (4, op), (5, settings))),
        (2, "convolution"),
        (5, constants),
        (11, value_info("x", [protobuf((1, size)) for size in x.shape])),
        (12, value_info("y", [b""] * x.ndim)),  # The runtime must work out the sizes.
    )
    return protobuf((1, 8), (7, graph), (8, protobuf((2, 17))))
