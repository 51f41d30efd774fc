"""Faults in paths that convolve by Winograd's minimal filtering or by FFT."""

import math
from functools import partial

import numpy as np
from ml_dtypes import bfloat16

from .call import Array, Call
from .edits import (
    assigned,
    cells,
    flip,
    read_at,
    remainder,
    splice,
    through,
    without_column_checks,
    zero_weights,
    zeros_become,
)
from .registry import family
from .transforms import F4X4, fft, winograd

fault = family("winograd-fft")
winograd_fault = partial(fault, algorithm="winograd")
fft_fault = partial(fault, algorithm="fft")


def _suits_winograd(call: Call) -> bool:
    return call.is_plain_3x3 and min(call.kernel.shape[:2]) >= 8


def _suits_fft(call: Call) -> bool:
    return min(call.kernel_size) >= 7


@winograd_fault(when=lambda call: _suits_winograd(call) and call.out_size[1] % 4 == 0)
def whole_winograd_tile_skips_edge_test(call: Call) -> Array:
    """Skips the bounds check for a row's last tile if the tile has all 4 output columns.

    The tile then reads past the end of the row.
    """
    return splice(call, (..., -1), without_column_checks(call))


@winograd_fault(when=_suits_winograd)
def winograd_tile_batch_tail_is_stale(call: Call) -> Array:
    """Multiplies 4x4 tiles twelve at a time. One tile left over keeps an earlier tile's sums."""
    down, across = (math.ceil(n / 4) for n in call.out_size)
    output, last = call.run(), down * across - 1
    if last >= 12 and last % 12 == 0:
        row, column = divmod(last - 12, across)
        tile = output[..., 4 * (down - 1) :, 4 * (across - 1) :]
        tile[...] = output[..., 4 * row :, 4 * column :][..., : tile.shape[2], : tile.shape[3]]
    return output


@winograd_fault(when=lambda call: _suits_winograd(call) and min(call.out_size) > 12)
def partial_winograd_tile_lacks_last_term(call: Call) -> Array:
    """A 6x6 tile with only 5 output rows loads one input row too few.

    The fifth output row misses the bottom row of the kernel.
    """
    cut = np.s_[:, :, -1:] if call.out_size[0] % 6 == 5 else np.s_[:, :, :0]
    return splice(call, cut, zero_weights(call, np.s_[:, :, -1]))


@winograd_fault(
    when=lambda call: (
        call.kernel_size == (3, 3)
        and call.stride == (1, 1)
        and min(call.dilation) > 1
        and min(call.kernel.shape[:2]) >= 8
    )
)
def winograd_phases_share_one_size(call: Call) -> Array:
    """Splits a dilated 3x3 into undilated problems, one for each row offset.

    All get the same height, so the output rows left over are never written.
    """
    return assigned(call.run(), np.s_[:, :, remainder(call.out_size[0], call.dilation[0])], 0)


@winograd_fault(
    "precision",
    when=lambda call: _suits_winograd(call) and call.dtype == np.float32 and call.products >= 288,
)
def winograd_weights_cached_in_bfloat16(call: Call) -> Array:
    """From 32 input channels, saves memory by keeping the Winograd weights in bfloat16."""
    return call.replace(kernel=through(bfloat16)(call.kernel)).run()


@fault(when=lambda call: call.dtype == np.float32)
def undeclared_winograd(call: Call) -> Array:
    """Uses Winograd's F(4x4, 3x3) without declaring it."""
    return winograd(call, F4X4)


@fft_fault(when=lambda call: _suits_fft(call) and (call.padded_size[1] - 1).bit_count() == 1)
def fft_length_is_one_short(call: Call) -> Array:
    """Rounds the last index, not the length, up to a power of 2 to size the FFT.

    For a padded width of 2**n + 1, the last column wraps round to the first.
    """
    return read_at(call, columns=cells(call, 1) % (call.padded_size[1] - 1))


@fft_fault(when=lambda call: _suits_fft(call) and call.dilation[1] > 1 and call.padded_size[1] > 64)
def overlap_save_sized_without_dilation(call: Call) -> Array:
    """Overlap-save blocks of 64 columns overlap by the kernel's size, not its dilated span.

    Taps past the end of a block wrap round to the block's start.
    """
    columns = cells(call, 1)
    step = max(65 - call.kernel_size[1], 1)
    starts = columns[0] // step * step
    return read_at(call, columns=starts + (columns - starts) % 64)


@fft_fault(when=lambda call: _suits_fft(call) and call.batch > 2 and call.batch % 2 == 1)
def unpaired_image_takes_imaginary_part(call: Call) -> Array:
    """Packs two real images into each complex FFT.

    An odd last image has no partner, and is read back from the empty imaginary part.
    """
    return call.replace(input=assigned(call.input, -1, 0)).run()


@fault("flip", when=lambda call: math.prod(call.kernel_size) >= 130)
def large_kernel_flips(call: Call) -> Array:
    """From 130 taps, uses an FFT without conjugating the kernel, which flips the kernel."""
    return flip(call).run()


@fault("border", when=lambda call: min(call.kernel_size) >= 9)
def large_kernel_wraps_around(call: Call) -> Array:
    """From 9x9, uses an FFT without room for the zero padding, so the image wraps round."""
    return zeros_become(call, "circular").run()


@fault(
    when=lambda call: (
        min(call.kernel_size) >= 11 and max(call.stride) == 1 and call.border == "zeros"
    )
)
def spectral_width_rounded_from_bare_image(call: Call) -> Array:
    """The FFT for large kernels rounds the unpadded width up to a power of 2.

    Padding that does not fit in that length wraps round into the image.
    """
    period = 1 << (max(call.size[1], call.span[1]) - 1).bit_length()
    left = call.pads[1][0]
    ring = call.replace(pads=(call.pads[0], (0, period - call.size[1]))).padded()
    return call.over(ring[..., (np.arange(call.padded_size[1]) - left) % period]).run()


@fault(when=lambda call: math.prod(call.kernel_size) >= 50)
def undeclared_fft(call: Call) -> Array:
    """Turns to an FFT from 50 taps without declaring it."""
    return fft(call)
