"""LiteRT's interpreter on `CONV_2D`, `DEPTHWISE_CONV_2D`, `CONV_3D` and their transposes."""

from __future__ import annotations

from conformance.worker import compose
from conformance.worker.adapter import Adapter, Script
from conformance.worker.adapters import preambles
from conformance.worker.protocol import Pads, Request

# For each operator: the table of its options, and its kernel's axes as an order of the case's.
_OPERATORS = {
    "CONV_2D": ("Conv2DOptions", (0, 2, 3, 1)),
    "DEPTHWISE_CONV_2D": ("DepthwiseConv2DOptions", (1, 2, 3, 0)),
    "TRANSPOSE_CONV": ("TransposeConvOptions", (1, 2, 3, 0)),
    "CONV_3D": ("Conv3DOptions", compose.taps_first(3)),
    "CONV_3D_TRANSPOSE": ("Conv3DOptions", compose.taps_first(3)),
}


class Conv(Adapter):
    distributions = ("ai-edge-litert", "ai-edge-litert-nightly")
    switches = {"xnnpack": ("on", "off")}
    imports = (
        "from ai_edge_litert.interpreter import Interpreter, OpResolverType\n"
        + preambles.source("litert_model", "load_once")
    )
    # LiteRT's integer operators are quantised, and need integer kernels too.
    declaration = {"ops": ["conv", "conv-transpose"], "ranks": [1, 2, 3], "dtypes": ["float32"]}

    def facts(self) -> dict[str, str]:
        return {"xnnpack": self.settings.get("xnnpack", "on")}

    def write(self, request: Request, script: Script) -> None:
        op, is_same = self._operator(request), compose.same_word(request) == "same"
        table, kernel_axes = _OPERATORS[op]
        rank = len(kernel_axes) - 2
        cuts: Pads = ()
        if request.op == "conv":
            inputs = "x, w, b"
            if not is_same:
                compose.pad(request, script)
        else:
            inputs = "shape, w, x, b"
            cuts = self._write_shape(request, script, is_same)
        if not request.has_bias:  # LiteRT's converter also gives every convolution a bias.
            script.add(f"b = np.zeros(w.shape[{int(request.op != 'conv')}], np.float32)")
        if request.rank == 1:
            script.add("x, w = x[:, :, None], w[:, :, None]", "rank")
        script.add(f"x, w = x.transpose{compose.channels_last(rank)}, w.transpose{kernel_axes}")
        options = self._options(request, op, is_same)
        script.add_call("model", f"litert_model({op!r}, [{inputs}], x, {table!r}, {options})")
        self._write_invocation(script)
        script.add(
            f"y = y.transpose{compose.channels_first(rank)}" + "[:, :, 0]" * (request.rank == 1)
        )
        compose.crop(script, cuts)

    def _operator(self, request: Request) -> str:
        is_transposed, is_3d = request.op == "conv-transpose", request.rank == 3
        if request.groups > 1 and (is_transposed or is_3d):
            raise NotImplementedError("LiteRT's transposed and 3-D convolutions have no groups")
        if is_3d:
            return "CONV_3D_TRANSPOSE" if is_transposed else "CONV_3D"
        if not is_transposed:
            return "DEPTHWISE_CONV_2D" if compose.is_depthwise(request) else "CONV_2D"
        if request.spans != request.kernel.shape[2:]:
            raise NotImplementedError("LiteRT's TRANSPOSE_CONV has no dilation")
        return "TRANSPOSE_CONV"

    def _write_shape(self, request: Request, script: Script, is_same: bool) -> Pads:
        """Write the shape to ask of a transposed convolution, and return what is left to crop."""
        sizes, cuts = compose.transposed_output(request, request.pads if is_same else None)
        shape = [len(request.input), *[1] * (request.rank == 1), *sizes, request.kernel.shape[1]]
        script.add(f"shape = np.array({shape}, np.int32)")
        return cuts

    def _options(self, request: Request, op: str, is_same: bool) -> str:
        options = [f"padding=schema.Padding.{'SAME' if is_same else 'VALID'}"]
        lift = (1,) * (request.rank == 1)
        axes = "DHW" if request.rank == 3 else "HW"
        options += [f"stride{axis}={n}" for axis, n in zip(axes, lift + request.stride)]
        if op != "TRANSPOSE_CONV":
            dilations = zip(axes, lift + request.dilation)
            options += [f"dilation{axis}Factor={n}" for axis, n in dilations if n > 1]
        if op == "DEPTHWISE_CONV_2D":
            options.append(f"depthMultiplier={len(request.kernel) // request.groups}")
        return ", ".join(options)

    def _write_invocation(self, script: Script) -> None:
        resolver = ""
        if self.settings.get("xnnpack") == "off":
            resolver = (
                ", experimental_op_resolver_type=OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES"
            )
        script.add(
            "def load():\n"
            f"    interpreter = Interpreter(model_content=model{resolver})\n"
            "    interpreter.allocate_tensors()\n"
            "    return interpreter"
        )
        script.add("interpreter = load_once(model, load)")
        script.add("interpreter.set_tensor(interpreter.get_input_details()[0]['index'], x)")
        script.add("interpreter.invoke()")
        script.add("y = interpreter.get_tensor(interpreter.get_output_details()[0]['index'])")
