"""`torch.nn.Conv1d`, `Conv2d` and `Conv3d`, their transposes, and autograd."""

from __future__ import annotations

import os
from typing import Any

from conformance.worker import compose
from conformance.worker.adapter import VARIABLES, Adapter, Script
from conformance.worker.adapters import cuda
from conformance.worker.protocol import Pads, Request

_MODES = {"zeros": "zeros", "replicate": "replicate", "reflect": "reflect", "circular": "circular"}


class Conv(Adapter):
    distributions = ("torch",)
    takes_bits = True
    switches = {"onednn": ("on", "off"), "compile": ("on", "off")}
    refusals = {
        "padding='same' is not supported for strided": (
            "PyTorch refuses padding='same' with a stride"
        ),
        "Padding size should be less than": "PyTorch's reflect needs a pad below the image's size",
        "wrapping around more than once": "PyTorch's circular wraps around only once",
        "output padding must be smaller than either stride or dilation": (
            "PyTorch needs output_padding below the stride or dilation"
        ),
        'slow_conv_dilated<>" not implemented': "PyTorch dilates no integer dtype but int64",
    }
    declaration = {
        **compose.with_integers("uint8", "int8", "int16", "int32", "int64"),
        "border_names": _MODES,
    }

    def preamble(self) -> str:
        lines = [super().preamble(), "import torch"]
        if "onednn" in self.settings:
            lines.append(f"torch.backends.mkldnn.enabled = {self.settings['onednn'] == 'on'}")
        return "\n".join(lines)

    def facts(self) -> dict[str, str]:
        torch = self.namespace["torch"]
        return {
            "onednn": "on" if self._has_onednn() else "off",
            **self._compile_fact(),
            "isa": torch.backends.cpu.get_cpu_capability(),
            "threads": str(torch.get_num_threads()),
        }

    def _compile_fact(self) -> dict[str, str]:
        # Under either variable, `torch.compile` hands back the layer as it is.
        names = "TORCHDYNAMO_DISABLE", "TORCH_COMPILE_DISABLE"
        return {"compile": "off"} if "1" in map(os.environ.get, names) else {}

    def _has_onednn(self) -> bool:
        onednn = self.namespace["torch"].backends.mkldnn
        return bool(onednn.is_available() and onednn.enabled)

    def _may_use_nnpack(self, request: Request) -> bool:
        return request.dtype == "float32" and len(request.input) >= 16 and not self._has_onednn()

    def write(self, request: Request, script: Script) -> None:
        if self._may_use_nnpack(request):
            script.algorithm = "winograd"  # NNPACK takes over, with Winograd or an FFT.
        compose.cast_weights(request, script)
        self._to_tensors(request, script)
        if request.op == "grad-input":
            script.add("image = x.requires_grad_()")
        cuts: Pads = ()
        if request.op == "conv-transpose":
            cuts = self._add_transposed_layer(request, script)
        else:
            self._add_forward_layer(request, script)
        script.add(f"layer.weight = torch.nn.Parameter(w, {request.op == 'grad-kernel'})")
        if request.has_bias:
            script.add("layer.bias = torch.nn.Parameter(b, False)")
        script.end_set_up()
        if request.op != "conv-transpose" and not _layer_can_pad(request):
            compose.pad(
                request,
                script,
                zeros="torch.nn.functional.pad(x, {last_first})",
                gather="x.index_select({axis}, torch.as_tensor({indices}, device=x.device))",
            )
        if self.settings.get("compile") == "on":
            if not request.reuse:  # Without a reset, PyTorch stops compiling after a few shapes.
                script.add("torch.compiler.reset()")
            script.add("y = torch.compile(layer, fullgraph=True)(x)")
        else:
            script.add("y = layer(x)")
        compose.crop(script, cuts)
        if request.is_gradient:
            wanted = "image" if request.op == "grad-input" else "layer.weight"
            script.add(f"(y,) = torch.autograd.grad(y, {wanted}, dy)")
        self._to_array(request, script)

    def _to_array(self, request: Request, script: Script) -> None:
        if request.dtype == "bfloat16":
            script.add("y = y.view(torch.int16).numpy().view(dtype)")
        else:
            script.add("y = y.numpy()")

    def _to_tensors(self, request: Request, script: Script) -> None:
        names = _variables(request)
        if request.memory == "reversed":  # A tensor cannot have a negative stride.
            script.add(f"{names} = (array.copy() for array in ({names}))", "memory")
        if request.dtype == "bfloat16":  # PyTorch cannot read NumPy's bfloat16, so pass the bits.
            script.add("dtype = x.dtype")
            convert = "torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)"
            script.add(f"{names} = ({convert} for array in ({names}))")
        else:
            script.add(f"{names} = map(torch.from_numpy, ({names}))")

    def _add_forward_layer(self, request: Request, script: Script) -> None:
        padding: dict[str, object] = {"padding": "valid"}
        if _layer_can_pad(request):
            is_word = request.padding in ("same", "valid")
            padding["padding"] = request.padding if is_word else tuple(p for p, _ in request.pads)
            if compose.needs_border(request):
                padding["padding_mode"] = _MODES[request.border]
        layer = f"torch.nn.Conv{request.rank}d(x.shape[1], w.shape[0], w.shape[2:])"
        script.add_call("layer", layer, **padding, **_shared_keywords(request))

    def _add_transposed_layer(self, request: Request, script: Script) -> Pads:
        """Write the layer, and return what is left to crop from its output."""
        padding = tuple(min(pad) for pad in request.pads)
        extensions, cuts = compose.transposed_trim(request, [(width, width) for width in padding])
        sizes = f"w.shape[0], w.shape[1] * {request.groups}, w.shape[2:]"
        script.add_call(
            "layer",
            f"torch.nn.ConvTranspose{request.rank}d({sizes})",
            padding=padding,
            output_padding=extensions,
            **_shared_keywords(request),
        )
        return cuts


class CudaConv(Conv):
    switches = {"compile": Conv.switches["compile"]}

    def start(self) -> None:
        super().start()
        torch = self.namespace["torch"]
        if not torch.cuda.is_available():
            raise OSError("PyTorch finds no CUDA device")
        on_gpu = cuda.declaration_for(cuda_device(torch), torch.backends.cudnn.allow_tf32)
        self.declaration = {**compose.WHOLE_LAYER, "border_names": _MODES, **on_gpu}

    def facts(self) -> dict[str, str]:
        torch = self.namespace["torch"]
        return {
            **self._compile_fact(),
            "device": cuda_device(torch).name,
            "cudnn": str(torch.backends.cudnn.version()),
        }

    def _may_use_nnpack(self, request: Request) -> bool:
        return False

    def _to_tensors(self, request: Request, script: Script) -> None:
        super()._to_tensors(request, script)
        names = _variables(request)
        script.add(f"{names} = (tensor.cuda() for tensor in ({names}))")

    def _to_array(self, request: Request, script: Script) -> None:
        script.add("y = y.cpu()")
        super()._to_array(request, script)


def cuda_device(torch: Any) -> cuda.Device:
    """Describe the current GPU. A build for ROCm calls an AMD GPU `cuda` too."""
    capability = torch.cuda.get_device_capability() if torch.version.cuda else None
    return cuda.Device(torch.cuda.get_device_name(), capability)


def _layer_can_pad(request: Request) -> bool:
    is_even = all(before == after for before, after in request.pads)
    has_mode = request.border in _MODES or not request.is_padded
    return has_mode and (is_even or request.padding == "same")


def _shared_keywords(request: Request) -> dict[str, object]:
    options = compose.options(request, "stride", "dilation", "groups")
    # On the meta device a layer skips its random initialisation, which for a wide layer takes
    # longer than the call.
    return {**options, "bias": request.has_bias, "device": "meta"}


def _variables(request: Request) -> str:
    return ", ".join(VARIABLES[name] for name in request.tensors)
