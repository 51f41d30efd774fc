"""`cv2.dnn`, given an ONNX model."""

from __future__ import annotations

from conformance.worker.adapter import Script
from conformance.worker.adapters import onnx_node
from conformance.worker.adapters.opencv import OpenCV
from conformance.worker.protocol import Request


class Net(OpenCV):
    imports = f"import cv2\n{onnx_node.PREAMBLE}"
    declaration = {**onnx_node.SUPPORT, "dtypes": ["float32"]}

    def write(self, request: Request, script: Script) -> None:
        onnx_node.write_model(request, script)
        script.add("net = cv2.dnn.readNetFromONNX(np.frombuffer(model, np.uint8))")
        script.add("net.setInput(x)")
        script.add("y = net.forward()")
