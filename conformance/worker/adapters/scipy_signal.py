"""`scipy.signal.correlate2d`, `convolve2d` and `fftconvolve`."""

from __future__ import annotations

from dataclasses import replace

from conformance.worker import compose
from conformance.worker.adapter import Adapter, Script
from conformance.worker.protocol import Pads, Request

_BOUNDARIES = {"zeros": "fill", "symmetric": "symm", "circular": "wrap"}
_FLOATS = ["float32", "float64"]
_DIRECT = {
    "dtypes": [*_FLOATS, "uint8", "int8", "uint16", "int16", "uint32", "int32", "int64"],
    "border_names": _BOUNDARIES,
}
_FLIPPED = {"flip": True, "same": "k//2"}


def _check_order(request: Request) -> None:
    """Decline a kernel that covers the padded image, unless the two are the same size."""
    axes = zip(request.spans, request.input.shape[2:], request.pads)
    excess = [span - size - sum(pad) for span, size, pad in axes]
    if min(excess) >= 0 and any(excess):
        raise NotImplementedError(
            "SciPy documents that in mode='valid' either operand may be the larger, "
            "so it would slide the image over this kernel"
        )


class Correlate2D(Adapter):
    distributions = ("scipy",)
    imports = "from scipy import signal"
    declaration = {**_DIRECT, "conventions": {"same": "(k-1)//2", "overflow": "wrap"}}
    function = "correlate2d"
    flips = False

    def write(self, request: Request, script: Script) -> None:
        compose.cast_weights(request, script)
        compose.spread_kernel(request, script)
        # Keep SciPy's own anchor even where the adapter has to add the border.
        if request.padding == "same":
            anchors = [(span - 1 + self.flips) // 2 for span in request.spans]
            pads = tuple(
                (anchor, span - 1 - anchor) for anchor, span in zip(anchors, request.spans)
            )
            request = replace(request, pads=pads)
        mode, cuts = self._mode(request)
        boundary = ""
        if mode == "valid":
            _check_order(request)
            compose.pad(request, script)
        elif request.border != "zeros":
            boundary = f", boundary={_BOUNDARIES[request.border]!r}"
        call = f"signal.{self.function}(image, weights, mode={mode!r}{boundary})"
        compose.over_planes(request, script, call)
        compose.crop(script, cuts)
        compose.keep_every_stride(request, script)
        compose.add_bias(request, script)

    def _mode(self, request: Request) -> tuple[str, Pads]:
        """Return the mode that does the padding, or else `valid`, and the surplus to crop."""
        if request.border not in self.declaration.get("border_names", ["zeros"]):
            return "valid", ()
        if request.padding == "same":
            return "same", ()
        cuts = [(n - 1 - pad[0], n - 1 - pad[1]) for n, pad in zip(request.spans, request.pads)]
        return ("full", cuts) if request.is_padded and min(map(min, cuts)) >= 0 else ("valid", ())


class Convolve2D(Correlate2D):
    declaration = {**_DIRECT, "conventions": {**_FLIPPED, "overflow": "wrap"}}
    function = "convolve2d"
    flips = True


class FFTConvolve(Convolve2D):
    declaration = {
        "ranks": [1, 2, 3],
        "dtypes": _FLOATS,
        "conventions": _FLIPPED,
        "algorithm": "fft",
    }
    function = "fftconvolve"
