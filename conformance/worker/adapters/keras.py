"""Keras's `Conv`, `DepthwiseConv` and `ConvTranspose` layers, and its engines' gradients."""

from __future__ import annotations

from importlib import import_module

from conformance.worker import compose
from conformance.worker.adapter import Adapter, Script
from conformance.worker.adapters import tensorflow
from conformance.worker.protocol import Request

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
    switches = {"engine": tuple(_GRADIENTS)}
    refusals = {
        **tensorflow.Conv.refusals,
        "only supports equal length strides": "TensorFlow's depthwise kernel needs equal strides",
        "`strides > 1` not supported in conjunction": "Keras refuses a stride with dilation",
        "`output_padding` must be strictly less|Invalid `output_padding`": (
            "Keras needs output_padding below the stride"
        ),
    }
    imports = "import keras"
    declaration = compose.WHOLE_LAYER

    def environment(self) -> dict[str, str]:
        return {"KERAS_BACKEND": self.settings["engine"]} if self.settings else {}

    def facts(self) -> dict[str, str]:
        engine = self._engine
        own = tensorflow.Conv().facts() if engine == "tensorflow" else {}
        return {"engine": engine, engine: import_module(engine).__version__, **own}

    @property
    def _engine(self) -> str:
        return str(self.namespace["keras"].backend.backend())

    def write(self, request: Request, script: Script) -> None:
        if request.dtype == "float64" and self._engine != "tensorflow":
            raise NotImplementedError(
                "Keras narrows a float64 array on every engine but TensorFlow"
            )
        rank = request.rank
        script.add(f"w = w.transpose{compose.taps_first(rank)}")
        if self._is_depthwise(request):
            script.add(f"w = w.reshape(*w.shape[:-2], {request.groups}, -1)")
        if "grad_output" in request.tensors:
            self._gradient(request, script)
            return
        if request.op == "conv" and not self._pads_itself(request):
            compose.pad(request, script)
        script.add(f"x = x.transpose{compose.channels_last(rank)}")
        cuts: compose.Pads = ()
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
        """The depthwise layer's documentation forbids a stride with dilation, but not its op's."""
        return self._is_depthwise(request) and min(max(request.stride), max(request.dilation)) > 1

    def _geometry(self, request: Request) -> str:
        options = compose.keywords(request, "strides", "dilation_rate")
        return options + ", padding='same'" * self._pads_itself(request)

    def _call_function(self, request: Request, script: Script) -> None:
        script.add_call("y", f"keras.ops.depthwise_conv(x, w{self._geometry(request)})")

    def _define_layer(self, request: Request, script: Script) -> compose.Pads:
        """Write the layer, and return what is left to crop from its output."""
        cuts: compose.Pads = ()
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
