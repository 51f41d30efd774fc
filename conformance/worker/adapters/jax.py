"""`jax.lax.conv_general_dilated` and `conv_transpose`, and `jax.vjp`."""

from __future__ import annotations

from typing import Any

from conformance.worker import compose
from conformance.worker.adapter import Adapter, Script
from conformance.worker.protocol import Request

_WORDS = {"same": "SAME", "same-lower": "SAME_LOWER"}
# JAX keeps the program of every shape that it has met, at about a megabyte each.
_PROGRAMS_KEPT = 256


class Conv(Adapter):
    distributions = ("jax",)
    switches = {"x64": ("on", "off"), "transpose_kernel": ("on", "off")}
    imports = "import jax\nfrom jax import lax"
    platform = "cpu"
    _requests = 0

    def environment(self) -> dict[str, str]:
        variables = {"JAX_PLATFORMS": self.platform}
        if "x64" in self.settings:
            variables["JAX_ENABLE_X64"] = "1" if self.settings["x64"] == "on" else "0"
        return variables

    def start(self) -> None:
        super().start()
        declaration: dict[str, Any] = {**compose.WHOLE_LAYER}
        if precision := self._precision():
            declaration["conventions"] = {"precision": precision}
        if not self._transposes_kernel:
            declaration["op_conventions"] = {"conv-transpose": {"flip": True}}
        self.declaration = declaration

    def facts(self) -> dict[str, str]:
        return {"x64": "on" if self._has_x64 else "off"}

    def _precision(self) -> str | None:
        return None if self._has_x64 else "float32"

    @property
    def _has_x64(self) -> bool:
        return bool(self.namespace["jax"].config.jax_enable_x64)

    @property
    def _transposes_kernel(self) -> bool:
        return self.settings.get("transpose_kernel") == "on"

    def write(self, request: Request, script: Script) -> None:
        self._requests += 1
        if self._requests % _PROGRAMS_KEPT == 0:
            self.namespace["jax"].clear_caches()
        if request.op == "conv":
            self._forward(request, script)
        elif request.op == "conv-transpose":
            self._transposed(request, script)
        else:
            self._gradient(request, script)
        script.add("y = np.asarray(y)")
        if request.dtype == "float64" and not self._has_x64:
            # JAX has returned float32. Widening changes no value, so the loss shows as `precision`.
            script.add("y = y.astype(np.float64)", "dtype")
        compose.add_bias(request, script)

    def _forward(self, request: Request, script: Script) -> None:
        padding: object = _WORDS.get(compose.same_word(request) or "", request.pads)
        if compose.needs_border(request) or padding == ((0, 0),) * request.rank:
            compose.pad(request, script)
            padding = "VALID"
        options = compose.keywords(request, dilation="rhs_dilation", groups="feature_group_count")
        call = f"lax.conv_general_dilated(x, w, {request.stride}, {padding!r}{options})"
        script.add_call("y", call)

    def _transposed(self, request: Request, script: Script) -> None:
        if request.groups > 1:
            raise NotImplementedError("lax.conv_transpose has no groups")
        # Numbers pad the spread-out input, where the case's pads crop the output.
        axes = zip(request.spans, request.pads, request.output_padding)
        pads = tuple((span - 1 - pad[0], span - 1 - pad[1] + more) for span, pad, more in axes)
        padding = "SAME" if compose.same_word(request) == "same" else pads
        image, kernel = (f"{lead}{'DHW'[-request.rank :]}" for lead in ("NC", "IO"))
        options = compose.keywords(request, dilation="rhs_dilation")
        if self._transposes_kernel:
            kernel, options = f"OI{kernel[2:]}", f"{options}, transpose_kernel=True"
        options += f", dimension_numbers={(image, kernel, image)}"
        script.add_call("y", f"lax.conv_transpose(x, w, {request.stride}, {padding!r}{options})")

    def _gradient(self, request: Request, script: Script) -> None:
        body = Script()
        self._forward(request, body)
        compose.define_forward(script, body)
        # As one program it compiles once, and without the passes that nothing reads.
        wanted = int(request.op == "grad-kernel")
        script.add(
            f"y = jax.jit(lambda x, w, dy: jax.vjp(forward, x, w)[1](dy)[{wanted}])(x, w, dy)"
        )


class CudaConv(Conv):
    platform = "cuda"

    def environment(self) -> dict[str, str]:
        # JAX would take three quarters of the GPU's memory, which other workers share.
        return {**super().environment(), "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}

    def facts(self) -> dict[str, str]:
        return {**super().facts(), "device": self._device().device_kind}

    def _precision(self) -> str | None:
        has_tf32 = float(self._device().compute_capability) >= 8
        return "tf32" if has_tf32 else super()._precision()

    def _device(self) -> Any:
        try:
            return self.namespace["jax"].devices()[0]
        except (RuntimeError, AssertionError) as error:  # Which one depends on what is missing.
            raise OSError(f"JAX finds no CUDA device. {error}".strip(". ")) from None
