"""`cv2.dnn`, given an ONNX model."""

from __future__ import annotations

from conformance.worker.adapter import Script
from conformance.worker.adapters import onnx_node
from conformance.worker.adapters.opencv import OpenCV
from conformance.worker.protocol import Request


class Net(OpenCV):
    refusals = {
        "Unsupported asymmetric padding in deconv": "its transposed convolution has no uneven pads",
        '"Deconvolution" unsupported on OpenCV backend': "it has no 3-D transposed convolution",
    }
    imports = f"import cv2\n{onnx_node.PREAMBLE}"
    declaration = {**onnx_node.SUPPORT, "dtypes": ["float32"]}

    def write(self, request: Request, script: Script) -> None:
        if self._uses_winograd(request):
            script.algorithm = "winograd"
        onnx_node.write_model(request, script)
        read = "cv2.dnn.readNetFromONNX(np.frombuffer(model, np.uint8))"
        script.add(f"net = load_once(model, lambda: {read})")
        script.add("net.setInput(x)")
        script.add("y = net.forward()")

    def _uses_winograd(self, request: Request) -> bool:
        """Say whether `Net.enableWinograd` applies, which is on by default in OpenCV 4's engine."""
        padded = [size + sum(pad) for size, pad in zip(request.input.shape[2:], request.pads)]
        return (
            self.library()[1].startswith("4.")
            and request.op == "conv"
            and request.kernel.shape[2:] == request.spans == (3, 3)
            and request.stride == (1, 1)
            and min(padded) >= 12
        )
