"""`jax.lax.conv_general_dilated` and `conv_transpose`, and `jax.vjp`."""

from __future__ import annotations

from typing import Any

from conformance.worker import compose
from conformance.worker.adapter import Adapter, Script
from conformance.worker.adapters import cuda
from conformance.worker.protocol import Pads, Request

_WORDS = {"same": "SAME", "same-lower": "SAME_LOWER"}
_INTEGERS = ("uint8", "int8", "uint16", "int16", "uint32", "int32")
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
        self.declaration = declaration_for(self._device(), self._has_x64, self._transposes_kernel)

    def facts(self) -> dict[str, str]:
        return {"x64": "on" if self._has_x64 else "off", "device": self._device().name}

    def _device(self) -> cuda.Device:
        return cuda.CPU  # Asking JAX would start its threads, and the worker could not be forked.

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
        compose.cast_weights(request, script)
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
        # JAX's explicit padding is added to the dilated input, whereas a case's pads crop the
        # output.
        axes = zip(request.spans, request.pads, request.output_padding)
        pads = tuple((span - 1 - pad[0], span - 1 - pad[1] + more) for span, pad, more in axes)
        if request.groups > 1:
            self._transposed_in_groups(request, script, pads)
            return
        padding = "SAME" if compose.same_word(request) == "same" else pads
        image, kernel = (f"{lead}{'DHW'[-request.rank :]}" for lead in ("NC", "IO"))
        options = compose.keywords(request, dilation="rhs_dilation")
        if self._transposes_kernel:
            kernel, options = f"OI{kernel[2:]}", f"{options}, transpose_kernel=True"
        options += f", dimension_numbers={(image, kernel, image)}"
        script.add_call("y", f"lax.conv_transpose(x, w, {request.stride}, {padding!r}{options})")

    def _transposed_in_groups(self, request: Request, script: Script, pads: Pads) -> None:
        """`lax.conv_transpose` has no groups, so make the call that it would make, with them."""
        if self._transposes_kernel:
            script.add(f"w = np.flip(w, {tuple(range(2, request.rank + 2))})", "flip")
        script.add(f"w = w.reshape({request.groups}, -1, *w.shape[1:]).swapaxes(1, 2)")
        script.add("w = w.reshape(-1, *w.shape[2:])")
        options = compose.keywords(request, "lhs_dilation", "rhs_dilation", "feature_group_count")
        call = f"lax.conv_general_dilated(x, w, {(1,) * request.rank}, {pads}{options})"
        script.add_call("y", call)

    def _gradient(self, request: Request, script: Script) -> None:
        body = Script()
        self._forward(request, body)
        compose.define_forward(script, body)
        # Under `jit` the gradient compiles as one program, without the passes whose results are
        # unused.
        wanted = int(request.op == "grad-kernel")
        script.add(
            f"y = jax.jit(lambda x, w, dy: jax.vjp(forward, x, w)[1](dy)[{wanted}])(x, w, dy)"
        )


class CudaConv(Conv):
    platform = "cuda"

    def environment(self) -> dict[str, str]:
        # JAX would take three quarters of the GPU's memory, which other workers share.
        return {**super().environment(), "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}

    def _device(self) -> cuda.Device:
        try:
            return default_device(self.namespace["jax"])
        except (RuntimeError, AssertionError) as error:  # Which one depends on what is missing.
            raise OSError(f"JAX finds no CUDA device. {error}".strip(". ")) from None


def declaration_for(device: cuda.Device, has_x64: bool, transposes_kernel: bool) -> dict[str, Any]:
    if device == cuda.CPU:
        declaration = compose.with_integers(*_INTEGERS, *["int64"] * has_x64)
    else:
        declaration = {**compose.WHOLE_LAYER, **cuda.declaration_for(device)}
    if not has_x64:  # A float64 array then becomes float32, and is treated as any other.
        by_dtype = declaration.setdefault("dtype_conventions", {})
        by_dtype["float64"] = by_dtype.get("float32", {"precision": "float32"})
    if not transposes_kernel:
        declaration["op_conventions"] = {"conv-transpose": {"flip": True}}
    return declaration


def default_device(jax: Any) -> cuda.Device:
    device = jax.devices()[0]
    # On an AMD GPU, `compute_capability` is a name such as "gfx90a".
    numbers = str(getattr(device, "compute_capability", "")).split(".")
    is_nvidia = all(map(str.isdigit, numbers))
    return cuda.Device(device.device_kind, tuple(map(int, numbers)) if is_nvidia else None)
