"""`scipy.ndimage.correlate` and `scipy.ndimage.convolve`."""

from __future__ import annotations

from collections.abc import Sequence

from conformance.worker import compose
from conformance.worker.adapter import Adapter, Script
from conformance.worker.protocol import Request

_MODES = {
    "zeros": "constant",
    "replicate": "nearest",
    "reflect": "mirror",
    "symmetric": "reflect",
    "circular": "wrap",
}
_SUPPORT = {
    "ranks": [1, 2, 3],
    "dtypes": [
        "float32",
        "float64",
        "uint8",
        "int8",
        "uint16",
        "int16",
        "uint32",
        "int32",
        "int64",
    ],
    "border_names": _MODES,
}
# The sum is a C double that is cast to the output's type.
_CAST = {"overflow": "wrap", "rounding": "truncate"}


class Correlate(Adapter):
    distributions = ("scipy",)
    imports = "from scipy import ndimage"
    declaration = {**_SUPPORT, "conventions": {"same": "k//2", **_CAST}}
    flips = False

    def write(self, request: Request, script: Script) -> None:
        own_anchors = [(span - self.flips) // 2 for span in request.spans]
        function, sign = ("convolve", -1) if self.flips else ("correlate", 1)

        def call(anchors: Sequence[int]) -> str:
            origin = tuple(sign * (anchor - own) for anchor, own in zip(anchors, own_anchors))
            moved = f", origin={origin}" if any(origin) else ""
            return f"ndimage.{function}(image, weights, mode={_MODES[request.border]!r}{moved})"

        compose.same_size_filter(request, script, own_anchors, call)


class Convolve(Correlate):
    declaration = {**_SUPPORT, "conventions": {"flip": True, "same": "(k-1)//2", **_CAST}}
    flips = True
