"""Right implementations. They round differently, so a harness that fails one is too strict."""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .call import Array, Call
from .edits import flip
from .registry import Implementation, implementation
from .transforms import F2X2, F4X4, fft, winograd

IM2COL_ELEMENTS = 1 << 22
CHANNEL_BLOCK = 8


def shift_and_add(call: Call) -> Array:
    """Adds one shifted image per tap, in float64."""
    return call.run()


def reversed_order(call: Call) -> Array:
    """Starts from the bias and adds one product at a time, last tap and last channel first."""
    padded = call.padded(call.accumulator)
    kernel = call.grouped(call.kernel.astype(call.accumulator), 0)
    total = call.columns(call.add_bias(np.zeros(call.out_shape, call.accumulator)))
    for tap, cells in reversed(list(call.taps(call.out_size))):
        weights, pixels = kernel[tap], call.columns(padded[cells])
        for channel in reversed(range(weights.shape[-1])):
            total += weights[:, :, channel, None] * pixels[:, :, channel, None]
    return call.store(total.reshape(call.out_shape))


def im2col(call: Call) -> Array:
    """Lays the windows out as the columns of a matrix and multiplies once."""
    return call.finish(_im2col_sums(call, call.accumulator))


def _im2col_sums(call: Call, dtype: type) -> Array:
    windows = sliding_window_view(call.padded(dtype), call.span, call.spatial_axes)
    windows = windows[(..., *(slice(None, None, step) for step in (*call.stride, *call.dilation)))]
    kernel = call.grouped(call.kernel.astype(dtype).reshape(call.out_channels, call.products), 0)
    sums = np.empty(call.out_shape, dtype)
    # Bands of rows keep the matrix small when both image and kernel are large.
    rows = max(IM2COL_ELEMENTS // max(windows[:, :, 0].size, 1), 1)
    for top in range(0, call.out_size[0], rows):
        band = sums[:, :, top : top + rows]
        taps_first = np.moveaxis(
            windows[:, :, top : top + rows], call.spatial_axes, range(-call.rank, 0)
        )
        shape = (call.batch, call.groups, call.products, math.prod(band.shape[2:]))
        band[...] = (kernel @ taps_first.reshape(shape)).reshape(band.shape)
    return sums


def pairwise(call: Call) -> Array:
    """Sums blocks of channels as a tree, rounds to the output's type, then adds the bias."""
    sums = _pairwise_sums(call)
    if not call.is_integer:  # An integer would saturate twice.
        sums = call.store(sums).astype(call.accumulator)
    return call.finish(sums)


def _pairwise_sums(call: Call) -> Array:
    channels = call.kernel.shape[1]
    if channels <= CHANNEL_BLOCK:
        return sum(call.tap_sums(call.accumulator))
    halves = []
    for half in (slice(channels // 2), slice(channels // 2, None)):
        kernel = call.kernel[:, half]
        shape = (call.batch, call.groups * kernel.shape[1], *call.size)
        image = call.grouped(call.input)[:, :, half].reshape(shape)
        halves.append(_pairwise_sums(call.replace(input=image, kernel=kernel)))
    return halves[0] + halves[1]


def every_op(call: Call) -> Array:
    """Rewrites each operation, in one to three dimensions, as a forward convolution."""
    if call.op == "conv":
        return call.finish(_im2col_sums(call, np.float64))
    if call.op == "grad-kernel":
        return call.store(_kernel_gradient(call))
    if not np.isfinite(call.kernel).all():  # The zeros put between pixels would become NaN.
        return call.run()
    if call.op == "grad-input":
        return call.store(call.fold_padding(_spread(call, call.grad_output, call.padded_size)))
    return call.finish(call.crop(_spread(call, call.input, call.uncropped_size)))


def _spread(call: Call, source: Array, size: tuple[int, ...]) -> Array:
    """A transposed convolution: zeros between the pixels, then the flipped kernel."""
    spaced = np.zeros((*source.shape[:2], *size), source.dtype)
    steps = zip(source.shape[2:], call.stride, strict=True)
    spaced[(..., *(slice(0, n * s, s) for n, s in steps))] = source
    kernel = call.grouped(flip(call).kernel, 0).swapaxes(1, 2)
    forward = call.replace(
        op="conv",
        input=spaced,
        kernel=kernel.reshape(-1, *kernel.shape[2:]),
        stride=(1,) * call.rank,
        pads=tuple((span - 1, 0) for span in call.span),
        border="zeros",
    )
    return _im2col_sums(forward, call.accumulator)


def _kernel_gradient(call: Call) -> Array:
    """Batch and channels trade places, as do stride and dilation."""
    image = call.grouped(call.padded(call.accumulator)).swapaxes(0, 2)
    axes = zip(call.out_size, call.stride, call.span, strict=True)
    image = image[(..., *(slice((n - 1) * s + span) for n, s, span in axes))]
    forward = call.replace(
        op="conv",
        input=image.reshape(len(image), call.groups * call.batch, *image.shape[3:]),
        kernel=call.grad_output.swapaxes(0, 1),
        stride=call.dilation,
        dilation=call.stride,
        pads=((0, 0),) * call.rank,
        border="zeros",
    )
    return _im2col_sums(forward, call.accumulator).swapaxes(0, 1)


def winograd_2x2(call: Call) -> Array:
    """Winograd's F(2x2, 3x3) where it applies."""
    return winograd(call, F2X2)


def winograd_4x4(call: Call) -> Array:
    """Winograd's F(4x4, 3x3) where it applies."""
    return winograd(call, F4X4)


RIGHT: dict[str, Implementation] = {
    "shift-and-add": implementation(shift_and_add),
    "reversed-order": implementation(reversed_order),
    "im2col": implementation(im2col),
    "pairwise": implementation(pairwise),
    "fft": implementation(fft, algorithm="fft"),
    "winograd-2x2": implementation(winograd_2x2, algorithm="winograd"),
    "winograd-4x4": implementation(winograd_4x4, algorithm="winograd"),
    "every-op": implementation(
        every_op, ops=["conv", "conv-transpose", "grad-input", "grad-kernel"], ranks=[1, 2, 3]
    ),
}
