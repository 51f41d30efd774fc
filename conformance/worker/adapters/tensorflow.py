"""`tf.nn.conv1d`, `conv2d` and `conv3d`, their transposes, and `tf.GradientTape`."""

from __future__ import annotations

from typing import Any

from conformance.worker import compose
from conformance.worker.adapter import Adapter, Script
from conformance.worker.adapters import cuda
from conformance.worker.protocol import Pads, Request


class Conv(Adapter):
    distributions = ("tensorflow", "tensorflow-cpu", "tf-nightly")
    switches = {"onednn": ("on", "off"), "xla": ("on", "off")}
    refusals = {
        "not yet support dilation rates|only supports dilated rates of 1": (
            "TensorFlow's own CPU kernel for this operator has no dilation"
        ),
        "Gradients for grouped convolutions are not supported": (
            "TensorFlow's own CPU kernels have no groups in a gradient or a transposed convolution"
        ),
        r"(must have the same (depth|number of channels)|must match last dimension).*Op:Conv3D": (
            "TensorFlow's Conv3D has no groups on the CPU"
        ),
        "int32 (is )?not in (the )?list of allowed values": "TensorFlow's Conv3D has no int32",
    }
    imports = "import tensorflow as tf"

    def environment(self) -> dict[str, str]:
        if "onednn" not in self.settings:
            return {}
        return {"TF_ENABLE_ONEDNN_OPTS": "1" if self.settings["onednn"] == "on" else "0"}

    def start(self) -> None:
        super().start()
        tf = self.namespace["tf"]
        self._device = default_device(tf)
        self.declaration = declaration_for(self._device, allows_tf32(tf))

    def facts(self) -> dict[str, str]:
        return {"onednn": onednn_state(), "device": self._device.name}

    def write(self, request: Request, script: Script) -> None:
        rank = request.rank
        channels_last = compose.channels_last(rank)
        compose.cast_weights(request, script)
        script.add(f"w = w.transpose{compose.taps_first(rank)}")
        cuts: Pads = ()
        if request.op == "conv":
            self._forward(request, script, f"x.transpose{channels_last}")
        elif request.op == "conv-transpose":
            cuts = self._transposed(request, script, f"x.transpose{channels_last}")
        else:
            self._gradient(request, script, channels_last)
            return
        if request.has_bias:
            script.add("y = tf.nn.bias_add(y, b)")
        script.add(f"y = y.numpy().transpose{compose.channels_first(rank)}")
        compose.crop(script, cuts)

    def _forward(self, request: Request, script: Script, image: str, **templates: str) -> None:
        padding = self._own_padding(request)
        if padding is None:
            compose.pad(request, script, **templates)
        script.add(f"x = {image}")
        self._call(script, f"tf.nn.conv{request.rank}d(x, w, {self._options(request, padding)})")

    def _call(self, script: Script, call: str) -> None:
        if self.settings.get("xla") == "on":  # The function's gradient is compiled too.
            call = f"tf.function(lambda x, w: {call}, autograph=False, jit_compile=True)(x, w)"
        script.add_call("y", call)

    def _own_padding(self, request: Request) -> object:
        """Return the padding argument, or None where TensorFlow cannot do this padding."""
        if compose.needs_border(request):
            return None
        if request.padding == "same":
            return "SAME"
        if not request.is_padded:
            return "VALID"
        return [[0, 0], *map(list, request.pads), [0, 0]] if request.rank == 2 else None

    def _options(self, request: Request, padding: object) -> str:
        options = f"{[1, *request.stride, 1]}, {padding or 'VALID'!r}"
        if max(request.dilation) > 1:
            options += f", dilations={[1, *request.dilation, 1]}"
        return options

    def _transposed(self, request: Request, script: Script, image: str) -> Pads:
        padding = self._own_padding(request)
        if padding == "SAME" and not compose.same_word(request):
            raise NotImplementedError("the output's size must convolve back to the input's")
        sizes, cuts = compose.transposed_output(request, request.pads if padding else None)
        script.add(f"x = {image}")
        channels = "w.shape[-2]" + f" * {request.groups}" * (request.groups > 1)
        script.add(f"shape = [len(x), {', '.join(map(str, sizes))}, {channels}]")
        options = self._options(request, padding)
        self._call(script, f"tf.nn.conv{request.rank}d_transpose(x, w, shape, {options})")
        return cuts

    def _gradient(self, request: Request, script: Script, channels_last: tuple[int, ...]) -> None:
        forward = Script()
        self._forward(
            request,
            forward,
            f"tf.transpose(x, {channels_last})",
            zeros="tf.pad(x, {pads})",
            gather="tf.gather(x, {indices}, axis={axis})",
        )
        compose.define_forward(script, forward)
        script.add("x, w = tf.constant(x), tf.constant(w)")
        script.add(f"wanted = {'x' if request.op == 'grad-input' else 'w'}")
        script.add("with tf.GradientTape() as tape:\n    tape.watch(wanted)\n    y = forward(x, w)")
        script.add(f"dy = tf.constant(dy.transpose{channels_last})")
        script.add("y = tf.convert_to_tensor(tape.gradient(y, wanted, dy)).numpy()")
        if request.op == "grad-kernel":
            script.add(f"y = y.transpose{compose.taps_last(request.rank)}")


def declaration_for(device: cuda.Device, allows_tf32: bool) -> dict[str, Any]:
    if device == cuda.CPU:
        return compose.with_integers("int32")
    return {**compose.WHOLE_LAYER, **cuda.declaration_for(device, allows_tf32)}


def default_device(tf: Any) -> cuda.Device:
    """Describe the device on which TensorFlow runs an op: the first GPU, if there is one."""
    for gpu in tf.config.get_visible_devices("GPU"):
        details = tf.config.experimental.get_device_details(gpu)
        return cuda.Device(details.get("device_name", gpu.name), details.get("compute_capability"))
    return cuda.CPU


def allows_tf32(tf: Any) -> bool:
    return bool(tf.config.experimental.tensor_float_32_execution_enabled())


def onednn_state() -> str:
    from tensorflow.python.util import _pywrap_util_port as port

    return "on" if port.IsMklEnabled() else "off"
