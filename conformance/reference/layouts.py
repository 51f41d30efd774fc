"""The ways in which a tensor's axes get confused with one another."""

from typing import Literal, get_args

import numpy as np

from conformance.reference.dtypes import Array

Layout = Literal[
    "hw-swapped", "dh-swapped", "dw-swapped",
    "read-as-iohw", "stored-as-iohw",
    "read-as-hwio", "stored-as-hwio",
    "read-as-ohwi", "stored-as-ohwi",
    "read-as-hwoi", "stored-as-hwoi",
    "read-as-nhwc", "stored-as-nhwc", "nhwc",
]  # fmt: skip
"""A confusion of a tensor's axes. The reference's own orders are NCHW and OIHW.

`read-as-X`: memory in the reference's order is read as if it were in order X.
`stored-as-X`: memory in order X is read as if it were in the reference's order.
In X, "hw" stands for all the spatial axes, whatever the rank. Plain `nhwc` is an output that is
returned with that shape.
"""

KERNEL_LAYOUTS: tuple[Layout, ...] = tuple(n for n in get_args(Layout) if "nhwc" not in n)

_SWAPS = {"hw-swapped": (-2, -1), "dh-swapped": (-3, -2), "dw-swapped": (-3, -1)}


def applies(layout: Layout, rank: int) -> bool:
    """Say whether a tensor with `rank` spatial axes has the axes that this layout moves."""
    return layout not in _SWAPS or -min(_SWAPS[layout]) <= rank


def confuse(tensor: Array, layout: Layout | None) -> Array:
    """Return the tensor as a backend with this confusion sees it."""
    if layout is None:
        return tensor
    if layout in _SWAPS:
        return tensor.swapaxes(*_SWAPS[layout])
    order = _order(layout[-4:], tensor.ndim)
    if layout.startswith("stored-as"):
        return tensor.transpose(order).reshape(tensor.shape)
    if layout.startswith("read-as"):
        tensor = tensor.reshape([tensor.shape[axis] for axis in order])
    return tensor.transpose(np.argsort(order))


def restore(output: Array, layout: Layout | None) -> Array:
    """Undo a confusion that a backend applied to its output."""
    if layout is None or "-as-" not in layout:
        return confuse(output, layout)
    opposite = "stored" if layout.startswith("read") else "read"
    return confuse(output, f"{opposite}-as-{layout[-4:]}")  # type: ignore[arg-type]


def _order(letters: str, ndim: int) -> list[int]:
    """Return the permutation from the reference's order to one such as "nhwc"."""
    axes = {"n": [0], "o": [0], "c": [1], "i": [1], "h": list(range(2, ndim)), "w": []}
    return [axis for letter in letters for axis in axes[letter]]
