"""ONNX Runtime's `Conv` and `ConvTranspose`, with constant weights as in a deployed model."""

from __future__ import annotations

from conformance.worker.adapter import Adapter, Script
from conformance.worker.adapters import onnx_node
from conformance.worker.protocol import Request

_PROVIDERS = {
    name.lower(): f"{name}ExecutionProvider"
    for name in ("CPU", "CUDA", "Tensorrt", "CoreML", "Dnnl", "OpenVINO", "Xnnpack")
}


class Conv(Adapter):
    distributions = ("onnxruntime",)
    switches = {"provider": tuple(_PROVIDERS)}
    refusals = {
        "Dilation not supported for AutoPadType": "ONNX Runtime refuses SAME with dilation",
        "may be too large for stride": "ONNX Runtime needs output_padding below the stride",
        "Could not find an implementation for": "the provider has no kernel for this dtype",
    }
    imports = f"import onnxruntime as ort\n{onnx_node.PREAMBLE}"
    declaration = {**onnx_node.SUPPORT, "dtypes": ["float32", "float64", "float16"]}

    def environment(self) -> dict[str, str]:
        return {"ORT_DISABLE_TELEMETRY": "1"}

    def start(self) -> None:
        super().start()
        # Asked for a provider that it lacks, a session would only warn and take the CPU.
        if self._provider not in self.namespace["ort"].get_available_providers():
            raise OSError(f"this build of ONNX Runtime has no {self._provider}")

    def library(self) -> tuple[str, str]:
        # Each provider's build is a distribution of another name.
        return self.distributions[0], self.namespace["ort"].__version__

    def facts(self) -> dict[str, str]:
        return {"provider": self.settings.get("provider", "cpu")}

    @property
    def _provider(self) -> str:
        return _PROVIDERS[self.facts()["provider"]]

    def write(self, request: Request, script: Script) -> None:
        onnx_node.write_model(request, script)
        script.add(f"session = ort.InferenceSession(model, providers={[self._provider]})")
        if self._provider != _PROVIDERS["cpu"]:
            script.add(f"assert {self._provider!r} in session.get_providers(), 'it did not load'")
        script.add("(y,) = session.run(None, {'x': x})")
