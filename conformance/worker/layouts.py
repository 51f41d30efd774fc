"""The orders of axes that a backend declares under `layouts`, such as `nhwc` and `hwio`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache

from conformance.errors import UsageError, suggest

_OURS = {"input": "nchw", "kernel": "oihw", "output": "nchw"}
_RESULTS = {"grad-input": "input", "grad-kernel": "kernel"}


def check_layouts(layouts: object) -> None:
    if not isinstance(layouts, Mapping):
        raise UsageError('`layouts` must be a mapping, such as {"input": "nhwc"}')
    for tensor, layout in layouts.items():
        if tensor not in _OURS:
            raise UsageError(f"`layouts` has no tensor '{tensor}'. {suggest(tensor, _OURS)}")
        letters = str(layout).lower()
        if sorted(letters) != sorted(_OURS[tensor]) or not re.search("hw|wh", letters):
            raise UsageError(
                f"the layout of the {tensor} must be an order of the letters {_OURS[tensor]}, "
                f"with h and w side by side. Got '{layout}'."
            )


def order_of(layouts: Mapping[str, str], tensor: str, rank: int) -> tuple[int, ...] | None:
    """Return the axes that transpose a tensor of ours into its layout, or None if it is in it."""
    tensor = "output" if tensor == "grad_output" else tensor
    return _order(_OURS[tensor], layouts[tensor].lower(), rank) if tensor in layouts else None


def result_order(layouts: Mapping[str, str], op: str, rank: int) -> tuple[int, ...] | None:
    """A gradient has the layout of the tensor that it is taken of."""
    return order_of(layouts, _RESULTS.get(op, "output"), rank)


def inverse(order: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(sorted(range(len(order)), key=order.__getitem__))


@cache
def _order(ours: str, layout: str, rank: int) -> tuple[int, ...] | None:
    """`hw` stands for all the spatial axes, however many there are."""
    spatial = range(2, rank + 2)
    axes = {ours[0]: [0], ours[1]: [1], "hw": spatial, "wh": spatial[::-1]}
    order = tuple([axis for part in re.findall("hw|wh|.", layout) for axis in axes[part]])
    return None if layout == ours else order
