"""`torch.nn.Conv1d`, `Conv2d` and `Conv3d`, their transposes, and autograd."""

from __future__ import annotations

from conformance.worker import compose
from conformance.worker.adapter import VARIABLES, Adapter, Script
from conformance.worker.protocol import Request

_MODES = {"zeros": "zeros", "replicate": "replicate", "reflect": "reflect", "circular": "circular"}


class Conv(Adapter):
    distributions = ("torch",)
    takes_bits = True
    switches = {"onednn": ("on", "off"), "compile": ("on", "off")}
    declaration = {**compose.WHOLE_LAYER, "border_names": _MODES}

    def preamble(self) -> str:
        lines = [super().preamble(), "import torch"]
        if "onednn" in self.settings:
            lines.append(f"torch.backends.mkldnn.enabled = {self.settings['onednn'] == 'on'}")
        return "\n".join(lines)

    def start(self) -> None:
        super().start()
        # Each of these costs more than a small call, and has no part in its result: drawing
        # weights that are then replaced, and listing attributes for an optimiser or a compiler.
        layers = self.namespace["torch"].nn.modules.conv._ConvNd
        layers.reset_parameters = lambda layer: None
        if self.settings.get("compile") != "on":
            layers.__setattr__ = object.__setattr__

    def facts(self) -> dict[str, str]:
        torch = self.namespace["torch"]
        return {
            "onednn": "on" if self._has_onednn() else "off",
            "isa": torch.backends.cpu.get_cpu_capability(),
            "threads": str(torch.get_num_threads()),
        }

    def _has_onednn(self) -> bool:
        onednn = self.namespace["torch"].backends.mkldnn
        return bool(onednn.is_available() and onednn.enabled)

    def _may_use_nnpack(self, request: Request) -> bool:
        return request.dtype == "float32" and len(request.input) >= 16 and not self._has_onednn()

    def write(self, request: Request, script: Script) -> None:
        if self._may_use_nnpack(request):
            script.algorithm = "winograd"  # NNPACK takes over, with Winograd or an FFT.
        self._to_tensors(request, script)
        if request.op == "grad-input":
            script.add("image = x.requires_grad_()")
        cuts: compose.Pads = ()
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
            # After a few shapes it would stop compiling, and run the layer as it is.
            script.add("torch.compiler.reset()")
            script.add("y = torch.compile(layer, fullgraph=True)(x)")
        else:
            script.add("y = layer(x)")
        compose.crop(script, cuts)
        if "grad_output" in request.tensors:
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
        if request.dtype == "bfloat16":  # PyTorch does not know NumPy's bfloat16, but its bits.
            script.add("dtype = x.dtype")
            convert = "torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)"
            script.add(f"{names} = ({convert} for array in ({names}))")
        else:
            script.add(f"{names} = map(torch.from_numpy, ({names}))")

    def _add_forward_layer(self, request: Request, script: Script) -> None:
        if request.padding == "same" and max(request.stride) > 1:
            raise NotImplementedError("PyTorch refuses padding='same' with a stride")
        padding: dict[str, object] = {"padding": "valid"}
        if _layer_can_pad(request):
            is_word = request.padding in ("same", "valid")
            padding["padding"] = request.padding if is_word else tuple(p for p, _ in request.pads)
            if compose.needs_border(request):
                self._check_mode(request, request.border)
                padding["padding_mode"] = _MODES[request.border]
        layer = f"torch.nn.Conv{request.rank}d(x.shape[1], w.shape[0], w.shape[2:])"
        script.add_call("layer", layer, **padding, **_shared_keywords(request))

    def _check_mode(self, request: Request, border: str) -> None:
        excess = max(max(pad) - size for pad, size in zip(request.pads, request.input.shape[2:]))
        if border == "reflect" and excess >= 0:
            raise NotImplementedError("PyTorch's reflect needs a pad below the image's size")
        if border == "circular" and excess > 0:
            raise NotImplementedError("PyTorch's circular wraps around only once")

    def _add_transposed_layer(self, request: Request, script: Script) -> compose.Pads:
        """Return the cuts that are left to make."""
        padding = tuple(min(pad) for pad in request.pads)
        extensions, cuts = compose.transposed_trim(request, [(width, width) for width in padding])
        compose.check_output_padding(request, extensions, "PyTorch")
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
        if torch.backends.cudnn.allow_tf32 and torch.cuda.get_device_capability() >= (8, 0):
            self.declaration = {**self.declaration, "conventions": {"precision": "tf32"}}

    def facts(self) -> dict[str, str]:
        torch = self.namespace["torch"]
        return {
            "device": torch.cuda.get_device_name(),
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


def _layer_can_pad(request: Request) -> bool:
    is_even = all(before == after for before, after in request.pads)
    has_mode = request.border in _MODES or not request.is_padded
    return has_mode and (is_even or request.padding == "same")


def _shared_keywords(request: Request) -> dict[str, object]:
    return {**compose.options(request, "stride", "dilation", "groups"), "bias": request.has_bias}


def _variables(request: Request) -> str:
    return ", ".join(VARIABLES[name] for name in request.tensors)
