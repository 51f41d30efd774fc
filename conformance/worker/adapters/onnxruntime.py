"""ONNX Runtime's `Conv` and `ConvTranspose`, with constant weights as in a deployed model."""

from __future__ import annotations

from typing import Any

import numpy as np

from conformance.worker.adapter import Adapter, Script
from conformance.worker.adapters import cuda, onnx_node, preambles
from conformance.worker.protocol import Request

_PROVIDERS = {
    name.lower(): f"{name}ExecutionProvider"
    for name in ("CPU", "CUDA", "Tensorrt", "CoreML", "Dnnl", "OpenVINO", "Xnnpack")
}
_ON_NVIDIA = ("cuda", "tensorrt")
_FALLS_BACK = "assigned to the default CPU EP"
_HAS_NO_KERNEL = "Could not find an implementation for"


class Conv(Adapter):
    distributions = ("onnxruntime",)
    switches = {"provider": tuple(_PROVIDERS)}
    refusals = {
        "Dilation not supported for AutoPadType": "ONNX Runtime refuses SAME with dilation",
        "may be too large for stride": "ONNX Runtime needs output_padding below the stride",
        _HAS_NO_KERNEL: "the provider has no kernel for this dtype",
        _FALLS_BACK: "the provider does not take this node, and would leave it to the CPU provider",
    }
    imports = f"import onnxruntime as ort\n{onnx_node.PREAMBLE}"
    declaration = {**onnx_node.SUPPORT, "dtypes": ["float32", "float16"]}
    _device: cuda.Device | None = None

    def environment(self) -> dict[str, str]:
        return {"ORT_DISABLE_TELEMETRY": "1"}

    def preamble(self) -> str:
        helpers = [] if self._is_on_cpu else [preambles.source("onnx_session")]
        return "\n\n\n".join([super().preamble(), *helpers])

    def start(self) -> None:
        super().start()
        # Asked for a provider that it lacks, a session would only warn and take the CPU.
        if self._provider not in self.namespace["ort"].get_available_providers():
            raise OSError(f"this build of ONNX Runtime has no {self._provider}")
        if self._is_on_cpu:
            return
        self.declaration = self._provider_scope()
        if self.settings["provider"] in _ON_NVIDIA:
            self._device = cuda.first_device()
            self.declaration.update(cuda.declaration_for(self._device))

    def _provider_scope(self) -> dict[str, Any]:
        """Return the ops, ranks and dtypes that the provider takes, which depend on its build."""
        if not self._takes():
            raise OSError(f"{self._provider} leaves even a plain Conv to the CPU provider")
        return {
            "ops": ["conv", *["conv-transpose"] * self._takes(op="ConvTranspose")],
            "ranks": [rank for rank in (1, 2, 3) if self._takes(rank=rank)],
            "dtypes": [d for d in ("float32", "float64", "float16") if self._takes(dtype=d)],
        }

    def _takes(self, op: str = "Conv", rank: int = 2, dtype: str = "float32") -> bool:
        x, w = np.ones((1, 2, *[4] * rank), dtype), np.ones((2, 2, *[3] * rank), dtype)
        model = self.namespace["onnx_model"](op, x, w, kernel_shape=w.shape[2:])
        try:
            self.namespace["session_on"](self._provider, model)
        except Exception as error:
            if _FALLS_BACK in str(error) or _HAS_NO_KERNEL in str(error):
                return False
            raise OSError(f"{self._provider} cannot open a session: {error}") from None
        return True

    def library(self) -> tuple[str, str]:
        # Each provider's build is a distribution of another name.
        return self.distributions[0], self.namespace["ort"].__version__

    def facts(self) -> dict[str, str]:
        device = {"device": self._device.name} if self._device else {}
        return {"provider": self.settings.get("provider", "cpu"), **device}

    @property
    def _is_on_cpu(self) -> bool:
        return self._provider == _PROVIDERS["cpu"]

    @property
    def _provider(self) -> str:
        return _PROVIDERS[self.facts()["provider"]]

    def write(self, request: Request, script: Script) -> None:
        onnx_node.write_model(request, script)
        if self._is_on_cpu:
            session = f"ort.InferenceSession(model, providers={[self._provider]})"
        else:
            session = f"session_on({self._provider!r}, model)"
        script.add(f"session = load_once(model, lambda: {session})")
        script.add("(y,) = session.run(None, {'x': x})")
