"""Work wrongly saved, by looking at the weights, at the memory order or at earlier calls."""

import numpy as np

from .call import Array, Call
from .edits import assigned, flip, miswrite, splice
from .registry import STATE, family
from .second_edits import is_padded, weight_rows

fault = family("second-shortcuts")


def _is_one_filter(call: Call) -> bool:
    return call.kernel.shape[:2] == (1, 1) and min(call.kernel_size) >= 3


@fault(
    when=lambda call: call.is_pointwise and np.count_nonzero(call.kernel) <= call.kernel.size / 3
)
def empty_sparse_row_lacks_bias(call: Call) -> Array:
    """The sparse 1x1 path skips a filter with no weights left, and its bias with it."""
    return splice(call, np.s_[:, ~weight_rows(call).any(1)], call.replace(bias=None))


@fault(
    when=lambda call: (
        call.kernel_size[1] >= 4
        and call.kernel_size[1] % 2 == 0
        and np.array_equal(call.kernel, flip(call, 3).kernel)
    )
)
def folded_even_kernel_assumes_centre(call: Call) -> Array:
    """Folds a mirror-symmetric kernel about a centre tap, and loses one at an even width."""
    return call.replace(kernel=assigned(call.kernel, (..., call.kernel_size[1] // 2), 0)).run()


@fault(when=lambda call: _is_one_filter(call) and bool(np.isfinite(call.kernel).all()))
def nearly_separable_taken_for_separable(call: Call) -> Array:
    """Runs a kernel as a column and a row once one singular value is 99% of their sum."""
    left, values, right = np.linalg.svd(call.kernel[0, 0].astype(np.float64))
    if not 0.99 * values.sum() < values[0] < (1 - 1e-12) * values.sum():
        return call.run()
    return call.replace(kernel=values[0] * np.outer(left[:, 0], right[0])[None, None]).run()


@fault(when=lambda call: _is_one_filter(call) and bool((call.kernel == call.kernel.flat[0]).all()))
def box_filter_slides_over_nan(call: Call) -> Array:
    """Equal weights run as a sliding sum, which never recovers from a NaN earlier in the row."""
    exact = call.exact()
    return call.store(np.where(np.logical_or.accumulate(np.isnan(exact), 3), np.nan, exact))


@fault(when=lambda call: min(call.kernel_size) >= 3 and not call.kernel[:, :, 0].any())
def trimmed_kernel_keeps_its_anchor(call: Call) -> Array:
    """Trims a top row of zero weights from the kernel, without moving the window down."""
    return call.replace(kernel=np.roll(call.kernel, -1, 2)).run()


@fault(
    when=lambda call: (
        call.is_pointwise
        and not is_padded(call)
        and call.stride == (1, 1)
        and call.input.strides[2] > call.size[1] * call.input.strides[3] > 0
    )
)
def pointwise_flattens_a_view(call: Call) -> Array:
    """The 1x1 path merges rows and columns into one axis, though the view's rows have gaps."""
    height, width = call.size
    pitch = max(call.input.strides[2] // call.input.strides[3], width)
    memory = np.pad(call.input, ((0, 0), (0, 0), (0, 0), (0, pitch - width)))
    planes = memory.reshape(call.batch, call.in_channels, height * pitch)
    return call.replace(input=planes[..., : height * width].reshape(call.input.shape)).run()


@fault(
    when=lambda call: (
        call.groups > 1 and not call.kernel.flags.c_contiguous and call.is_channels_last
    )
)
def grouped_path_keeps_kernel_order(call: Call) -> Array:
    """The grouped channels-last path reads an O,H,W,I kernel as if it had been repacked."""
    return call.replace(kernel=miswrite(call.kernel, (0, 2, 3, 1))).run()


@fault(when=lambda call: call.bias is not None)
def packed_bias_outlives_its_update(call: Call) -> Array:
    """Packs the bias with the weights, and packs again only when the weights' values change."""
    weights = (call.kernel.shape, call.out_channels, call.dtype, call.kernel.tobytes())
    if STATE.get("packed weights") != weights:
        STATE["packed weights"], STATE["packed bias"] = weights, call.bias.copy()
    return call.replace(bias=STATE["packed bias"]).run()


@fault()
def pointer_table_survives_moved_pads(call: Call) -> Array:
    """Rebuilds its table of pointers only when a size changes, and not when the pads move."""
    sizes = (call.input.shape, call.kernel.shape, call.padded_size, call.stride, call.dilation)
    if STATE.get("table sizes") != sizes:
        STATE["table sizes"], STATE["table pads"] = sizes, call.pads
    return call.replace(pads=STATE["table pads"]).run()


@fault(when=lambda call: call.kernel.size > 64)
def weight_cache_hashes_a_prefix(call: Call) -> Array:
    """Recognises the weights that it packed last by their shape and their first 64 values."""
    digest = (call.kernel.shape, call.kernel.dtype, call.kernel.flat[:64].tobytes())
    if STATE.get("weight digest") != digest:
        STATE["weight digest"], STATE["digested weights"] = digest, call.kernel.copy()
    return call.replace(kernel=STATE["digested weights"]).run()
