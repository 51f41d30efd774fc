"""Keras models. The `check_` functions run in one child process, on KERAS_BACKEND's engine."""

import os

import numpy as np
import pytest

import conformance
from tests.helpers.marks import needs
from tests.helpers.model_import import (
    assert_reproduces,
    checks_in,
    imported,
    noise,
    run_checks,
    run_checks_in_child,
)

ENGINE = os.environ.get("KERAS_BACKEND", "tensorflow")
BIAS = {"bias_initializer": "random_normal"}

if __name__ == "__main__":
    import keras
    from keras import layers


def assert_matches(stack, *shape, is_last=True):
    model, image = keras.Sequential([keras.Input(shape[1:]), *stack]), noise(*shape)
    summary, cases = imported(model, image)
    tensors = image, keras.ops.convert_to_numpy(model(image))
    assert_reproduces(cases, *[np.moveaxis(t, -1, 1) if is_last else t for t in tensors])
    assert summary.skipped == []
    return summary, [layer.problem for layer in cases.values()]


def check_every_layer():
    assert_matches([layers.Conv2D(6, (2, 3), 2, "same", groups=2, **BIAS)], 2, 6, 7, 4)
    assert_matches([layers.Conv3D(3, (1, 2, 3), use_bias=False)], 1, 3, 4, 5, 2)
    assert_matches([layers.DepthwiseConv2D((3, 2), depth_multiplier=2, **BIAS)], 1, 6, 7, 3)
    assert_matches([layers.DepthwiseConv1D(3, dilation_rate=2, depth_multiplier=3)], 1, 9, 2)
    separable = layers.SeparableConv2D(5, 3, 2, "same", depth_multiplier=2, name="s", **BIAS)
    summary = assert_matches([separable], 1, 6, 7, 3)[0]
    assert list(summary.layers) == ["s/depthwise", "s/pointwise"]


def check_transposed_layers():
    for taps, stride, padding, extra in [
        (3, 2, "same", None),
        (2, 3, "same", None),
        (2, 3, "valid", None),
        (3, 2, "valid", 1),
        (3, 2, "same", 1),
        (4, 3, "same", 1),
    ]:
        assert_matches([layers.Conv1DTranspose(3, taps, stride, padding, extra, **BIAS)], 1, 5, 2)
    assert_matches([layers.Conv2DTranspose(3, (3, 4), (2, 1), "same")], 1, 4, 5, 2)


def check_causal_padding_and_channels_first():
    causal = layers.Conv1D(2, 3, padding="causal", dilation_rate=2)
    assert assert_matches([causal], 1, 9, 3)[1][0].pads == ((4, 0),)
    first = {"data_format": "channels_first"}
    stack = [layers.ZeroPadding2D(((0, 1), (2, 0)), **first), layers.Conv2D(2, 3, **first)]
    assert assert_matches(stack, 1, 3, 6, 7, is_last=False)[1][0].pads == ((0, 1), (2, 0))


def check_nested_models_and_pads():
    inner = keras.Sequential([layers.DepthwiseConv2D(3, 2, name="conv")], name="inner")
    pad = layers.ZeroPadding2D(((0, 1), (0, 1)), name="pad")
    case = assert_matches([pad, inner], 1, 6, 6, 2)[0].cases[0]
    assert case["description"] == "Layer inner/conv (padded by pad)."
    assert (case["padding"], case["tags"]) == ([[0, 1], [0, 1]], "uneven-padding")


def check_a_shared_pad_and_a_shared_layer():
    image, conv = keras.Input((None, None, 2), name="image"), layers.Conv2D(2, 1, name="conv")
    padded = layers.ZeroPadding2D()(image)
    model = keras.Model(image, conv(layers.MaxPooling2D()(conv(padded) + padded)))
    cases = imported(model, shapes={"image": (3, 4, 6, 2)})[1]
    shapes = {name: layer.problem.input_shape for name, layer in cases.items()}
    assert shapes == {"conv": (3, 2, 6, 8), "conv-2": (3, 2, 3, 4)}
    assert "taken as [1, 224, 224, 2]" in str(imported(model)[0])


def check_a_subclassed_model():
    class Net(keras.Model):
        def __init__(self):
            super().__init__(name="net")
            self.conv, self.unused = layers.Conv2D(2, 3, name="conv"), layers.Conv2D(1, 1, name="u")
            self.norm = layers.BatchNormalization()

        def call(self, x):
            x = self.norm(self.conv(x), training=True)
            return keras.ops.conv(x, noise(2, 2, 2, 1), strides=2)

    model = Net()
    with pytest.raises(conformance.UsageError, match="example_input"):
        imported(model)
    summary, cases = imported(model, noise(1, 7, 7, 3))
    assert (list(cases), [skip.layer for skip in summary.skipped]) == (["conv", "net"], ["u"])
    assert (
        cases["conv"].sources["kernel"].transpose(2, 3, 1, 0) == model.conv.get_weights()[0]
    ).all()
    assert not keras.ops.convert_to_numpy(model.norm.moving_mean).any()


def check_layers_that_run_at_each_time_step():
    frames = layers.TimeDistributed(layers.Conv2D(2, 3, name="conv"), name="frames")
    model = keras.Sequential([keras.Input((2, 6, 6, 2)), frames, layers.ConvLSTM2D(2, 3)])
    summary, cases = imported(model, weights=False)
    assert cases["frames/conv"].problem.bias
    assert (len(cases), summary.skipped) == (3, [])


def check_mixed_precision():
    model = keras.Sequential([keras.Input((5, 2)), layers.Conv1D(2, 3, dtype="mixed_float16")])
    assert imported(model)[0].cases[0]["dtype"] == "float16"


def check_a_direct_call_of_tensorflow_is_listed():
    if ENGINE == "tensorflow":
        import tensorflow as tf

        raw = layers.Lambda(lambda x: tf.nn.conv2d(x, noise(1, 1, 2, 2), 1, "SAME"), name="raw")
        model = keras.Sequential([keras.Input((5, 5, 2)), layers.Conv2D(2, 1), raw])
        assert [skip.layer for skip in imported(model)[0].skipped] == ["raw"]


def check_fake_quantisation_is_said_to_be_dropped():
    image = keras.Input((5, 5, 2))
    rounded = keras.quantizers.fake_quant_with_min_max_vars(image, -1.0, 1.0)
    summary = imported(keras.Model(image, layers.Conv2D(2, 1)(rounded)))[0]
    assert "says nothing about the quantised model" in str(summary)


@pytest.fixture(scope="module")
def failures():
    return run_checks_in_child(__file__, KERAS_BACKEND=ENGINE)


@needs("keras", ENGINE)
@pytest.mark.parametrize("check", checks_in(globals()))
def test_keras(failures, check):
    assert failures[check] is None, failures[check]


if __name__ == "__main__":
    run_checks(globals())
