"""OpenVINO's `Convolution`, `ConvolutionBackpropData` and their grouped forms, on the CPU."""

from __future__ import annotations

from conformance.worker import compose
from conformance.worker.adapter import Adapter, Script
from conformance.worker.adapters import preambles
from conformance.worker.protocol import Request

_PRECISIONS = {"f32": "float32", "bf16": "bfloat16", "f16": "float16"}
_AUTO_PADS = {"same": "same_upper", "same-lower": "same_lower"}


class Convolution(Adapter):
    distributions = ("openvino",)
    switches = {"precision": tuple(_PRECISIONS)}

    def environment(self) -> dict[str, str]:
        # Older releases of its telemetry package know no opt-out, but are silent in CI.
        return {"OPENVINO_TELEMETRY_OPTOUT": "1", "CI": "true"}

    def preamble(self) -> str:
        lines = ["import openvino as ov", "import openvino.opset13 as ops", "core = ov.Core()"]
        if hint := self.settings.get("precision"):
            lines.append(f"core.set_property('CPU', {{'INFERENCE_PRECISION_HINT': {hint!r}}})")
        helpers = preambles.source("openvino_contents", "load_once")
        return "\n".join([super().preamble(), *lines, helpers])

    def start(self) -> None:
        super().start()
        self.declaration = declaration_for(self._precision)

    def facts(self) -> dict[str, str]:
        # A processor that lacks the type asked for keeps to float32.
        state = {"precision": self._precision} if "precision" in self.settings else {}
        return {"inference_precision": self._precision, **state}

    @property
    def _precision(self) -> str:
        """The type in which OpenVINO computes. The default depends on the processor."""
        hint = self.namespace["core"].get_property("CPU", "INFERENCE_PRECISION_HINT")
        return str(hint.get_type_name())

    def write(self, request: Request, script: Script) -> None:
        is_forward, is_bfloat16 = request.op == "conv", request.dtype == "bfloat16"
        if compose.needs_border(request):
            compose.pad(request, script)
        if request.groups > 1:
            script.add(f"w = w.reshape({request.groups}, -1, *w.shape[1:])")
        if request.has_bias:
            script.add(f"b = b.reshape{(1, -1, *[1] * request.rank)}")
        names, tensor = "x, w" + ", b" * request.has_bias, "ov.Tensor({0}.copy())".format
        # OpenVINO takes the raw bits, and does not keep the array that holds them alive.
        if is_bfloat16:
            script.add("dtype = x.dtype")
            script.add(f"{names} = (array.copy().view(np.float16) for array in ({names}))")
            tensor = "ov.Tensor({0}, {0}.shape, ov.Type.bf16)".format
        script.add(f"pixels = {tensor('x')}")
        script.add("image = ops.parameter(pixels.shape, pixels.element_type)")
        script.add(f"weights = ops.constant({tensor('w')})")
        op = "group_" * (request.groups > 1) + "convolution" + "_backprop_data" * (not is_forward)
        script.add_call("node", f"ops.{op}(image, weights, {self._attributes(request)})")
        # OpenVINO's converters write a bias as this Add, which the runtime then fuses.
        if request.has_bias:
            script.add(f"node = ops.add(node, ops.constant({tensor('b')}))")
        script.add("model = ov.Model([node], [image])")
        script.add(
            "compiled = load_once(contents(model), lambda: core.compile_model(model, 'CPU'))"
        )
        script.add("y = compiled(pixels)[0]")
        if is_bfloat16:
            script.add("y = y.view(dtype)")

    def _attributes(self, request: Request) -> str:
        word = compose.same_word(request)
        if request.op == "conv-transpose" and request.padding == "same" and not word:
            raise NotImplementedError("OpenVINO's same takes no output padding")
        if word == "same-lower" and request.op == "conv-transpose":
            # When transposed, OpenVINO's same_lower crops the other side, so give explicit pads.
            word = None
        pads = ((0, 0),) * request.rank if word or compose.needs_border(request) else request.pads
        befores, afters = map(list, zip(*pads))
        attributes = (
            f"strides={list(request.stride)}, pads_begin={befores}, pads_end={afters}, "
            f"dilations={list(request.dilation)}"
        )
        if word:
            attributes += f", auto_pad={_AUTO_PADS[word]!r}"
        if word and request.op == "conv-transpose":  # Without a shape, auto_pad crops nothing.
            sizes = request.transposed_sizes(request.pads, request.output_padding)
            attributes += f", output_shape=np.array({list(sizes)})"
        elif any(request.output_padding):
            attributes += f", output_padding={list(request.output_padding)}"
        return attributes


def declaration_for(hint: str) -> dict[str, object]:
    """Return OpenVINO's declaration under a precision hint. It never computes in float64."""
    narrow = dict.fromkeys(("precision", "output_precision"), _PRECISIONS[hint])
    narrow["narrowed"] = "all"
    forward: dict[str, str] = {}
    transposed = {"same": "lower"}  # OpenVINO's same_upper crops the odd cell from the start.
    if hint == "bf16":  # OpenVINO keeps the nodes after the last forward convolution in float32.
        forward = narrow
    elif hint == "f16":  # The whole model is converted.
        forward = narrow
        transposed.update(narrow)
    by_op = {"conv": forward, "conv-transpose": transposed}
    conventions = {"conventions": {"precision": "float32"}, "op_conventions": by_op}
    return {**compose.WHOLE_LAYER, "ops": list(by_op), **conventions}
