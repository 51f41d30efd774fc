"""Blocked loops that mishandle what is left after the last whole block, or a seam."""

import numpy as np

from .call import Array, Call
from .edits import assigned, remainder, splice, zero_weights
from .registry import family

fault = family("remainders")


@fault()
def column_remainder_unwritten(call: Call) -> Array:
    """Skips the output columns after the last whole vector of 8."""
    return assigned(call.run(), (..., remainder(call.out_size[1], 8)), 0)


@fault()
def column_remainder_lacks_bias(call: Call) -> Array:
    """The scalar loop after the last whole vector of 16 columns has no bias."""
    return splice(call, (..., remainder(call.out_size[1], 16)), call.replace(bias=None))


@fault(when=lambda call: call.out_size[1] > 32 and call.out_size[1] % 32 == 1)
def last_lane_of_wide_row_masked(call: Call) -> Array:
    """The mask for a remainder of one column in 32 is empty."""
    return assigned(call.run(), (..., -1), 0)


@fault(when=lambda call: call.out_size[1] % 16 == 0)
def whole_last_vector_skipped(call: Call) -> Array:
    """Sizes the last vector as width mod 16, which is 0 for a whole one."""
    return assigned(call.run(), np.s_[..., -16:], 0)


@fault()
def row_remainder_unwritten(call: Call) -> Array:
    """Skips the output rows after the last whole block of 4."""
    return assigned(call.run(), np.s_[:, :, remainder(call.out_size[0], 4)], 0)


@fault()
def corner_tile_unwritten(call: Call) -> Array:
    """Handles partial 6x6 tiles on each edge, but not the one in the corner."""
    return assigned(call.run(), (..., *(remainder(n, 6) for n in call.out_size)), 0)


@fault()
def pixel_remainder_unwritten(call: Call) -> Array:
    """Skips the pixels after the last whole block of 256 in each flattened plane."""
    output = call.run()
    pixels = call.columns(output)
    pixels[..., remainder(pixels.shape[-1], 256)] = 0
    return output


@fault()
def in_channel_remainder_skipped(call: Call) -> Array:
    """Leaves out the input channels after the last whole block of 8."""
    return zero_weights(call, np.s_[:, remainder(call.kernel.shape[1], 8)]).run()


@fault(when=lambda call: call.kernel.shape[1] > 32 and call.kernel.shape[1] % 32 > 0)
def in_channel_remainder_overlaps(call: Call) -> Array:
    """Moves the last block of 32 input channels back to fit, and counts the overlap twice."""
    overlap = np.s_[:, -32 : remainder(call.kernel.shape[1], 32).start]
    kernel = call.kernel.astype(np.float64)
    kernel[overlap] *= 2
    return call.replace(kernel=kernel).run()


@fault()
def out_channel_remainder_unwritten(call: Call) -> Array:
    """Skips the output channels after the last whole block of 4."""
    return assigned(call.run(), np.s_[:, remainder(call.out_channels, 4)], 0)


@fault(when=lambda call: call.bias is not None)
def bias_restarts_each_block(call: Call) -> Array:
    """Every block of 16 output channels reads the first block's bias."""
    return call.replace(bias=call.bias[np.arange(call.out_channels) % 16]).run()


@fault(when=lambda call: call.is_depthwise)
def depthwise_remainder_unwritten(call: Call) -> Array:
    """The depthwise path skips the channels after the last whole block of 16."""
    return assigned(call.run(), np.s_[:, remainder(call.out_channels, 16)], 0)


@fault(when=lambda call: call.groups > 1 and call.groups % 2 == 1)
def odd_group_reuses_weights(call: Call) -> Array:
    """Takes groups in pairs, and gives the last one the weights of the one before."""
    kernel = call.grouped(call.kernel, 0)
    return call.replace(kernel=assigned(kernel, -1, kernel[-2]).reshape(call.kernel.shape)).run()


@fault(when=lambda call: call.batch > 4)
def batch_remainder_repeats_first_image(call: Call) -> Array:
    """The images after the last whole block of 4 all read the first image."""
    return call.replace(input=assigned(call.input, remainder(call.batch, 4), call.input[0])).run()


@fault()
def tap_remainder_skipped(call: Call) -> Array:
    """Leaves out the kernel columns after the last whole block of 8."""
    return zero_weights(call, (..., remainder(call.kernel_size[1], 8))).run()


@fault()
def product_remainder_skipped(call: Call) -> Array:
    """Leaves out the products after the last whole panel of 128."""
    weights = call.kernel.reshape(call.out_channels, call.products)
    weights = assigned(weights, (..., remainder(call.products, 128)), 0)
    return call.replace(kernel=weights.reshape(call.kernel.shape)).run()


@fault()
def tile_halo_one_short(call: Call) -> Array:
    """The last column of each tile of 64 misses its rightmost tap."""
    return splice(call, np.s_[..., 63::64], zero_weights(call, (..., -1)))


@fault()
def band_seam_reads_zeros(call: Call) -> Array:
    """Each band of 128 rows after the first takes the row above it for padding."""
    return splice(call, np.s_[:, :, 128::128], zero_weights(call, np.s_[:, :, 0]))
