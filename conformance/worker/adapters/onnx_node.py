"""A request as an ONNX `Conv` or `ConvTranspose` node, for the runtimes that read ONNX."""

from __future__ import annotations

from conformance.worker import compose
from conformance.worker.adapter import Script
from conformance.worker.adapters import preambles
from conformance.worker.protocol import Request

PREAMBLE = preambles.source("onnx_model", "load_once")
SUPPORT = {"ops": ["conv", "conv-transpose"], "ranks": [1, 2, 3]}
_AUTO_PADS = {"same": "SAME_UPPER", "same-lower": "SAME_LOWER"}


def write_model(request: Request, script: Script) -> None:
    """Write the code that leaves the serialised model in `model`. Its input is named "x"."""
    attributes = f"kernel_shape={request.kernel.shape[2:]}"
    attributes += compose.keywords(request, "strides", "dilations", "group")
    if word := compose.same_word(request):
        attributes += f", auto_pad={_AUTO_PADS[word]!r}"
    else:
        if compose.needs_border(request):
            compose.pad(request, script)
        elif request.is_padded:
            befores, afters = zip(*request.pads)
            attributes += f", pads={befores + afters}"
        if any(request.output_padding):
            compose.check_output_padding(request, request.output_padding, "ONNX")
            attributes += f", output_padding={request.output_padding}"
    op = "Conv" if request.op == "conv" else "ConvTranspose"
    script.add_call("model", f"onnx_model({op!r}, x, w{', b' * request.has_bias}, {attributes})")
