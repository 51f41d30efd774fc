"""`cv2.filter2D`."""

from __future__ import annotations

import math
from collections.abc import Sequence

from conformance.worker import compose
from conformance.worker.adapter import Adapter, Script
from conformance.worker.protocol import Request

_BORDERS = {
    "zeros": "BORDER_CONSTANT",
    "replicate": "BORDER_REPLICATE",
    "reflect": "BORDER_REFLECT_101",
    "symmetric": "BORDER_REFLECT",
}


class OpenCV(Adapter):
    distributions = ("opencv-python",)
    imports = "import cv2"

    def library(self) -> tuple[str, str]:
        # A wheel's version has a build number too, and a system's build has no wheel.
        return self.distributions[0], self.namespace["cv2"].__version__

    def facts(self) -> dict[str, str]:
        return {"threads": str(self.namespace["cv2"].getNumThreads())}


class Filter2D(OpenCV):
    declaration = {
        "dtypes": ["float32", "float64", "uint8", "uint16", "int16"],
        "borders": list(_BORDERS),
        "conventions": {"same": "k//2"},
        "border_names": _BORDERS,
    }

    def write(self, request: Request, script: Script) -> None:
        border = request.border
        if border == "circular":
            if request.is_padded or (request.padding == "same" and max(request.spans) > 1):
                raise NotImplementedError("filter2D does not support BORDER_WRAP")
            border = "zeros"
        if math.prod(request.spans) >= self._dft_taps(request.dtype):
            script.algorithm = "fft"
        own_anchors = [span // 2 for span in request.spans]
        # Over several channels, `delta` would be added to each of the partial sums.
        adds_bias = request.has_bias and request.kernel.shape[1] == 1

        def call(anchors: Sequence[int]) -> str:
            options = "" if anchors == own_anchors else f", anchor={tuple(reversed(anchors))}"
            options += ", delta=bias" * adds_bias
            return f"cv2.filter2D(image, -1, weights{options}, borderType=cv2.{_BORDERS[border]})"

        compose.same_size_filter(request, script, own_anchors, call, adds_bias)

    def _dft_taps(self, dtype: str) -> int:
        """Return the number of taps from which filter2D uses a DFT. It is higher with SIMD."""
        sse3 = 3  # cv::CPU_SSE3, which the Python module does not export.
        cv2 = self.namespace["cv2"]
        has_simd = dtype in ("uint8", "float32") and cv2.checkHardwareSupport(sse3)
        return 130 if has_simd else 50
