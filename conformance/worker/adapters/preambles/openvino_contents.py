"""Compare OpenVINO models by value, which they do not do themselves."""

from typing import Any


def contents(model: Any) -> list[Any]:
    """Return all that defines a model: each node's type and attributes, and each constant."""
    return [
        (op.get_type_name(), op.get_attributes(), hasattr(op, "data") and op.data.tobytes())
        for op in model.get_ordered_ops()
    ]
