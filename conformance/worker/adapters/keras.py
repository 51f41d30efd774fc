"""Keras's `Conv`, `DepthwiseConv` and `ConvTranspose` layers, and its engines' gradients."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from conformance.worker import compose
from conformance.worker.adapter import Adapter, Script
from conformance.worker.adapters import cuda, jax, pytorch, tensorflow
from conformance.worker.protocol import Pads, Request

# Keras leaves differentiation to its engine. Each of these sets `y` to the gradient of `{wanted}`.
_GRADIENTS = {
    "tensorflow": (
        "import tensorflow as tf\n"
        "with tf.GradientTape() as tape:\n"
        "    tape.watch({wanted})\n"
        "    y = forward(x, w)\n"
        "y = tf.convert_to_tensor(tape.gradient(y, {wanted}, dy))"
    ),
    "jax": "import jax\n(y,) = jax.vjp(lambda {wanted}: forward(x, w), {wanted})[1](dy)",
    "torch": (
        "import torch\n"
        "{wanted}.requires_grad_()\n"
        "(y,) = torch.autograd.grad(forward(x, w), {wanted}, dy)"
    ),
}


class Layers(Adapter):
    distributions = ("keras", "keras-nightly")
    switches = {"engine": tuple(_GRADIENTS), "x64": ("on", "off")}
    refusals = {
        **tensorflow.Conv.refusals,
        "only supports equal length strides": "TensorFlow's depthwise kernel needs equal strides",
        "`strides > 1` not supported in conjunction": "Keras refuses a stride with dilation",
        "`output_padding` must be strictly less|Invalid `output_padding`": (
            "Keras needs output_padding below the stride"
        ),
    }
    imports = "import keras"

    def environment(self) -> dict[str, str]:
        variables = {"KERAS_BACKEND": self.settings["engine"]} if "engine" in self.settings else {}
        if "x64" in self.settings:  # On JAX, a layer keeps float64 only with both.
            is_on = self.settings["x64"] == "on"
            variables["KERAS_X64_MODE"] = "explicit_x64" if is_on else "off"
            variables["JAX_ENABLE_X64"] = str(int(is_on))
        return variables

    def start(self) -> None:
        super().start()
        self._device, allows_tf32 = self._default_device()
        self.declaration = declaration_for(self._engine, self._device, allows_tf32, self._has_x64)

    def facts(self) -> dict[str, str]:
        engine = self._engine
        return {
            "engine": engine,
            engine: import_module(engine).__version__,
            **({"onednn": tensorflow.onednn_state()} if engine == "tensorflow" else {}),
            "x64": "on" if self._has_x64 else "off",
            "device": self._device.name,
        }

    def _default_device(self) -> tuple[cuda.Device, bool]:
        """Return the device that Keras computes on, and whether its engine allows TF32."""
        engine = import_module(self._engine)
        if self._engine == "tensorflow":
            return tensorflow.default_device(engine), tensorflow.allows_tf32(engine)
        if self._engine == "jax":
            return jax.default_device(engine), True
        if self._engine != "torch":
            return cuda.CPU, False
        kind = self.namespace["keras"].ops.convert_to_tensor([]).device.type
        device = pytorch.cuda_device(engine) if kind == "cuda" else cuda.Device(kind)
        return device, engine.backends.cudnn.allow_tf32

    @property
    def _has_x64(self) -> bool:
        """Say whether a float64 array reaches the convolution without being narrowed."""
        if self._engine == "jax":
            return bool(import_module("jax").config.jax_enable_x64)
        return self._has_x64_mode

    @property
    def _has_x64_mode(self) -> bool:
        mode = getattr(self.namespace["keras"].config, "x64_mode", lambda: "off")
        return self._engine == "tensorflow" or mode() != "off"

    @property
    def _engine(self) -> str:
        return str(self.namespace["keras"].backend.backend())

    def write(self, request: Request, script: Script) -> None:
        if request.dtype == "float64" and request.has_bias and not self._has_x64_mode:
            raise NotImplementedError("Keras adds a bias in float32 while its x64_mode is off")
        rank = request.rank
        script.add(f"w = w.transpose{compose.taps_first(rank)}")
        if self._is_depthwise(request):
            script.add(f"w = w.reshape(*w.shape[:-2], {request.groups}, -1)")
        if request.is_gradient:
            self._gradient(request, script)
            return
        if request.op == "conv" and not self._pads_itself(request):
            compose.pad(request, script)
        script.add(f"x = x.transpose{compose.channels_last(rank)}")
        cuts: Pads = ()
        if self._needs_function(request):
            self._call_function(request, script)
        else:
            cuts = self._define_layer(request, script)
            script.add("y = layer(x)")
        script.add(f"y = keras.ops.convert_to_numpy(y).transpose{compose.channels_first(rank)}")
        if self._needs_function(request):
            compose.add_bias(request, script)
        compose.crop(script, cuts)

    def _is_depthwise(self, request: Request) -> bool:
        return compose.is_depthwise(request) and request.rank < 3

    def _pads_itself(self, request: Request) -> bool:
        return compose.same_word(request) == "same"

    def _needs_function(self, request: Request) -> bool:
        """Say whether to call `keras.ops.depthwise_conv` instead of the layer.

        The layer's documentation forbids a stride with dilation, but the function's does not.
        """
        return self._is_depthwise(request) and min(max(request.stride), max(request.dilation)) > 1

    def _geometry(self, request: Request) -> str:
        options = compose.keywords(request, "strides", "dilation_rate")
        return options + ", padding='same'" * self._pads_itself(request)

    def _call_function(self, request: Request, script: Script) -> None:
        script.add_call("y", f"keras.ops.depthwise_conv(x, w{self._geometry(request)})")

    def _define_layer(self, request: Request, script: Script) -> Pads:
        """Write the layer, and return what is left to crop from its output."""
        cuts: Pads = ()
        taps, options, weights = request.kernel.shape[2:], self._geometry(request), "kernel"
        if request.op == "conv-transpose":
            if request.groups > 1:
                raise NotImplementedError("Keras's transposed convolution has no groups")
            if not self._pads_itself(request):
                extensions, cuts = compose.transposed_trim(request, ((0, 0),) * request.rank)
                options += f", output_padding={extensions}"
            layer = f"Conv{request.rank}DTranspose(w.shape[-2], {taps}"
        elif self._is_depthwise(request):
            layer = f"DepthwiseConv{request.rank}D({taps}, depth_multiplier=w.shape[-1]"
            weights = "depthwise"
        else:
            layer = f"Conv{request.rank}D(w.shape[-1], {taps}"
            options += compose.keywords(request, groups="groups")
        options += f", dtype={request.dtype!r}, {weights}_initializer=lambda shape, dtype: w"
        options += ", bias_initializer=lambda shape, dtype: b" if request.has_bias else ""
        options += ", use_bias=False" * (not request.has_bias)
        script.add_call("layer", f"keras.layers.{layer}{options})")
        return cuts

    def _gradient(self, request: Request, script: Script) -> None:
        if self._engine not in _GRADIENTS:
            raise NotImplementedError(f"the engine {self._engine} has no gradients")
        rank, body = request.rank, Script()
        if not self._pads_itself(request):
            zeros, gather = "keras.ops.pad(x, {pads})", "keras.ops.take(x, {indices}, axis={axis})"
            compose.pad(request, body, zeros, gather)
        body.add(f"x = keras.ops.transpose(x, {compose.channels_last(rank)})")
        if self._needs_function(request):
            self._call_function(request, body)
        else:
            self._define_layer(request, body)
            body.add("layer.build(x.shape)")
            body.add("y, _ = layer.stateless_call([w], [], x)")
        compose.define_forward(script, body)
        script.add(f"dy = dy.transpose{compose.channels_last(rank)}")
        script.add("x, w, dy = map(keras.ops.convert_to_tensor, (x, w, dy))")
        script.add(
            _GRADIENTS[self._engine].format(wanted="x" if request.op == "grad-input" else "w")
        )
        script.add("y = keras.ops.convert_to_numpy(y)")
        if request.op == "grad-kernel":
            if self._is_depthwise(request):
                script.add("y = y.reshape(*y.shape[:-2], 1, -1)")
            script.add(f"y = y.transpose{compose.taps_last(rank)}")


def declaration_for(
    engine: str, device: cuda.Device, allows_tf32: bool, has_x64: bool
) -> dict[str, Any]:
    dtypes = [dtype for dtype in compose.FLOATS if has_x64 or dtype != "float64"]
    # On TensorFlow, Keras calls `tf.nn.convolution`, which moves a dilation into the batch axis.
    on_gpu = cuda.declaration_for(device, allows_tf32, removes_dilation=engine == "tensorflow")
    return {**compose.WHOLE_LAYER, "dtypes": dtypes, **on_gpu}
