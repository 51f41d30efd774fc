"""Two or three wrong conventions at once, as when code moves between libraries."""

from .call import Array, Call
from .edits import (
    flip,
    ignore_dilation,
    interleave_groups,
    round_size_up,
    scale_bias,
    swap_pad_sides,
    swap_red_and_blue,
    transpose_kernel,
    zeros_become,
)
from .registry import family

fault = family("combinations")


@fault("flip", "padding")
def flips_and_moves_anchor(call: Call) -> Array:
    """Flips the kernel, and its anchor with it."""
    return swap_pad_sides(flip(call)).run()


@fault("flip", "border")
def flips_and_mirrors(call: Call) -> Array:
    """Flips the kernel and mirrors the image where it should read zeros."""
    return zeros_become(flip(call), "symmetric").run()


@fault("padding", "border")
def moves_anchor_and_reflects(call: Call) -> Array:
    """Anchors even kernels one cell later and reflects by default, like an image filter."""
    return zeros_become(swap_pad_sides(call), "reflect").run()


@fault("channel-order", "bias")
def reads_bgr_without_bias(call: Call) -> Array:
    """Reads blue first and loses the bias."""
    return swap_red_and_blue(call).replace(bias=None).run()


@fault("kernel-layout", "stride")
def transposes_kernel_and_stride(call: Call) -> Array:
    """Takes both a square kernel and the stride as (x, y)."""
    return transpose_kernel(call).replace(stride=call.stride[::-1]).run()


@fault("stride", "dilation")
def swaps_stride_and_dilation(call: Call) -> Array:
    """Takes the stride for the dilation and the dilation for the stride."""
    return call.replace(stride=call.dilation, dilation=call.stride).run()


@fault("groups", "flip-axis")
def interleaves_groups_and_flips_rows(call: Call) -> Array:
    """Deals channels to the groups in turn and reads the kernel bottom up."""
    return interleave_groups(flip(call, 2)).run()


@fault("shape-rounding", "bias")
def rounds_size_up_and_doubles_bias(call: Call) -> Array:
    """Keeps a partial last window and adds the bias twice."""
    return round_size_up(scale_bias(call, 2)).run()


@fault("flip", "padding", "border")
def flips_moves_anchor_and_mirrors(call: Call) -> Array:
    """Flips the kernel and its anchor, and mirrors the image by default."""
    return zeros_become(swap_pad_sides(flip(call)), "symmetric").run()


@fault("channel-order", "padding", "border")
def reads_bgr_moves_anchor_and_reflects(call: Call) -> Array:
    """Reads blue first, anchors even kernels one cell later and reflects by default."""
    return zeros_become(swap_pad_sides(swap_red_and_blue(call)), "reflect").run()


@fault("flip", "dilation", "bias")
def flips_undilated_without_bias(call: Call) -> Array:
    """Flips the kernel and knows neither dilation nor bias."""
    return ignore_dilation(flip(call)).replace(bias=None).run()
