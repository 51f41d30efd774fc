"""Faults in the tiling around Winograd and FFT; each declares its transform."""

import math
from functools import partial

import numpy as np
from ml_dtypes import bfloat16

from .call import Array, Call
from .edits import assigned, remainder, splice, through, zero_weights
from .registry import family
from .second_edits import cells, read_at, without_column_checks

fault = family("second-tiles")
winograd_fault = partial(fault, algorithm="winograd")
fft_fault = partial(fault, algorithm="fft")


def _suits_winograd(call: Call) -> bool:
    return call.is_plain_3x3 and min(call.kernel.shape[:2]) >= 8


def _suits_fft(call: Call) -> bool:
    return min(call.kernel_size) >= 7


@winograd_fault(when=lambda call: _suits_winograd(call) and call.out_size[1] % 4 == 0)
def whole_winograd_tile_skips_edge_test(call: Call) -> Array:
    """Takes a last tile with all 4 outputs for an inner one, and loads past the row's end."""
    return splice(call, (..., -1), without_column_checks(call))


@winograd_fault(when=_suits_winograd)
def winograd_tile_batch_tail_is_stale(call: Call) -> Array:
    """Multiplies 4x4 tiles twelve at a time; a last single tile keeps the previous batch's sums."""
    down, across = (math.ceil(n / 4) for n in call.out_size)
    output, last = call.run(), down * across - 1
    if last >= 12 and last % 12 == 0:
        row, column = divmod(last - 12, across)
        tile = output[..., 4 * (down - 1) :, 4 * (across - 1) :]
        tile[...] = output[..., 4 * row :, 4 * column :][..., : tile.shape[2], : tile.shape[3]]
    return output


@winograd_fault(when=lambda call: _suits_winograd(call) and min(call.out_size) > 12)
def partial_winograd_tile_lacks_last_term(call: Call) -> Array:
    """A tile of 6 cut to 5 rows is loaded one row short, so its fifth misses the lowest taps."""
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
    """Splits a dilated 3x3 into phases of equal height, and leaves the rows over unwritten."""
    return assigned(call.run(), np.s_[:, :, remainder(call.out_size[0], call.dilation[0])], 0)


@winograd_fault(
    "precision",
    when=lambda call: _suits_winograd(call) and call.dtype == np.float32 and call.products >= 288,
)
def winograd_weights_cached_in_bfloat16(call: Call) -> Array:
    """From 32 input channels, saves memory by keeping the Winograd weights in bfloat16."""
    return call.replace(kernel=through(bfloat16)(call.kernel)).run()


@fft_fault(when=lambda call: _suits_fft(call) and (call.padded_size[1] - 1).bit_count() == 1)
def fft_length_is_one_short(call: Call) -> Array:
    """Rounds the last index, not the length, up to a power of two, so the last cell wraps."""
    return read_at(call, columns=cells(call, 1) % (call.padded_size[1] - 1))


@fft_fault(when=lambda call: _suits_fft(call) and call.dilation[1] > 1 and call.padded_size[1] > 64)
def overlap_save_sized_without_dilation(call: Call) -> Array:
    """Blocks of 64 columns overlap by the kernel's size, not its span, so far taps wrap round."""
    columns = cells(call, 1)
    step = max(65 - call.kernel_size[1], 1)
    starts = columns[0] // step * step
    return read_at(call, columns=starts + (columns - starts) % 64)


@fft_fault(when=lambda call: _suits_fft(call) and call.batch > 2 and call.batch % 2 == 1)
def unpaired_image_takes_imaginary_part(call: Call) -> Array:
    """Packs two real images in one complex transform, and reads an odd last one from the gap."""
    return call.replace(input=assigned(call.input, -1, 0)).run()
