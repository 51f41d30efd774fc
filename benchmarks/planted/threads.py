"""Faults in how work is divided between threads; each gives the same answer on every run."""

import math

import numpy as np

from .call import Array, Call
from .edits import (
    assigned,
    cells,
    out_pixels,
    read_at,
    remainder,
    round_up,
    scale_bias,
    splice,
    weight_rows,
    with_weights,
)
from .registry import family

fault = family("threads")

THREADS = 4
GRAIN = 1 << 17  # A call with fewer products than this runs on one thread.


def _is_parallel(call: Call) -> bool:
    return math.prod(call.out_shape) * call.products >= GRAIN


def _share(length: int) -> int:
    return math.ceil(length / THREADS)


@fault(when=lambda call: _is_parallel(call) and call.batch > 1)
def planes_left_over_by_threads(call: Call) -> Array:
    """Each thread gets the same whole number of planes. The planes left over are never written."""
    output = call.run()
    planes = output.reshape(call.batch * call.out_channels, -1)
    planes[remainder(len(planes), THREADS)] = 0
    return output


@fault(when=lambda call: call.is_depthwise and call.batch * call.out_channels > 65535)
def depthwise_planes_clamped_to_grid_limit(call: Call) -> Array:
    """Launches one GPU block per depthwise plane, and skips planes past the limit of 65,535."""
    planes = call.run().reshape(-1, *call.out_size)
    return assigned(planes, np.s_[65535:], 0).reshape(call.out_shape)


@fault(when=lambda call: _is_parallel(call) and call.groups > 1 and call.batch > 1)
def thread_keeps_group_across_images(call: Call) -> Array:
    """A thread whose work crosses into the next image keeps the last group's weights."""
    items = np.arange(call.batch * call.groups).reshape(call.batch, call.groups)
    share = _share(items.size)
    carried = items // share * share < items[:, :1]
    last_group = np.tile(call.grouped(call.kernel, 0)[-1], (call.groups, 1, 1, 1))
    where = carried.repeat(call.out_channels // call.groups, 1)
    return splice(call, where, call.replace(kernel=last_group))


@fault(when=lambda call: call.kernel.shape[1] >= 128 and out_pixels(call) <= 16)
def split_reduction_repeats_bias(call: Call) -> Array:
    """With few pixels and many channels, threads divide the sum, and each starts from the bias."""
    return scale_bias(call, THREADS).run()


@fault(when=lambda call: call.products >= 1024 and out_pixels(call) <= 16)
def four_way_split_k_floors_its_slices(call: Call) -> Array:
    """Deep sums with few outputs are split four ways, and the products left over are lost."""
    lost = np.s_[:, remainder(call.products, 4)]
    return with_weights(call, assigned(weight_rows(call), lost, 0)).run()


@fault(when=lambda call: _is_parallel(call) and call.stride[0] > 1 and call.size[0] >= 16)
def row_bands_lose_stride_phase(call: Call) -> Array:
    """Divides the input rows between threads in bands.

    Each thread starts its windows at its band's first row, even if the stride skips that row.
    """
    rows, band = cells(call, 0), _share(call.size[0])
    starts = rows[0] // band * band
    return read_at(call, rows - (rows[0] - starts) % call.stride[0])


@fault(when=lambda call: call.out_size[0] >= 64 and call.stride[0] > 1)
def thread_bands_start_at_unstrided_row(call: Call) -> Array:
    """Tall outputs are shared by four threads, which forget the stride in their first input row."""
    band = round_up(call.out_size[0], 4) // 4
    starts = np.arange(call.out_size[0]) // band * band
    return read_at(call, rows=cells(call, 0) - starts * (call.stride[0] - 1))


@fault(when=lambda call: _is_parallel(call) and call.border == "circular" and call.size[0] >= 16)
def band_wraps_within_itself(call: Call) -> Array:
    """The first thread's top padding wraps round its own band of rows, not the image."""
    rows, top = cells(call, 0), call.pads[0][0]
    return read_at(call, np.where(rows < top, top + (rows - top) % _share(call.size[0]), rows))


@fault(when=lambda call: _is_parallel(call) and 1 < call.out_size[0] < THREADS)
def idle_threads_repeat_last_row(call: Call) -> Array:
    """With fewer output rows than threads, each spare thread adds the last row's sums again."""
    sums = call.sums()
    sums[:, :, -1] *= 1 + THREADS - call.out_size[0]
    return call.finish(sums)
