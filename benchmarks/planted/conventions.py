"""Wrong conventions, alone or combined, on every call that they can apply to."""

from .call import Array, Call
from .edits import (
    flip,
    ignore_dilation,
    interleave_groups,
    misread,
    miswrite,
    pad_only_the_end,
    round_size_up,
    scale_bias,
    swap_mirror_borders,
    swap_pad_sides,
    swap_red_and_blue,
    transpose_kernel,
    zeros_become,
)
from .registry import family

fault = family("conventions")


@fault("flip")
def flips_kernel(call: Call) -> Array:
    """Computes a true convolution."""
    return flip(call).run()


@fault("flip-axis")
def flips_kernel_rows(call: Call) -> Array:
    """Flips the kernel top to bottom."""
    return flip(call, 2).run()


@fault("flip-axis")
def flips_kernel_columns(call: Call) -> Array:
    """Flips the kernel left to right."""
    return flip(call, 3).run()


@fault("kernel-layout")
def transposes_kernel(call: Call) -> Array:
    """Reads a square kernel column by column."""
    return transpose_kernel(call).run()


@fault("kernel-layout")
def swaps_kernel_in_and_out(call: Call) -> Array:
    """Reads the kernel as I,O,H,W where the two counts are equal."""
    return transpose_kernel(call, 0, 1).run()


@fault("kernel-layout")
def reads_kernel_as_hwio(call: Call) -> Array:
    """Reads the kernel's buffer as H,W,I,O."""
    return call.replace(kernel=misread(call.kernel, (2, 3, 1, 0))).run()


@fault("kernel-layout")
def reads_kernel_as_ohwi(call: Call) -> Array:
    """Reads the kernel's buffer as O,H,W,I."""
    return call.replace(kernel=misread(call.kernel, (0, 2, 3, 1))).run()


@fault("input-layout")
def reads_input_as_nhwc(call: Call) -> Array:
    """Reads the image's buffer as N,H,W,C."""
    return call.replace(input=misread(call.input, (0, 2, 3, 1))).run()


@fault("input-layout")
def writes_output_as_nhwc(call: Call) -> Array:
    """Fills the output's buffer as N,H,W,C."""
    return miswrite(call.run(), (0, 2, 3, 1))


@fault("padding")
def swaps_pad_sides(call: Call) -> Array:
    """Takes each pair of pads as (after, before)."""
    return swap_pad_sides(call).run()


@fault("padding")
def swaps_pad_axes(call: Call) -> Array:
    """Takes the pads as (x, y)."""
    return call.replace(pads=call.pads[::-1]).run()


@fault("padding")
def repeats_leading_pad(call: Call) -> Array:
    """Uses the leading pad on both sides."""
    return call.replace(pads=tuple((before, before) for before, _ in call.pads)).run()


@fault("padding")
def anchors_at_corner(call: Call) -> Array:
    """Anchors the kernel at its first tap, so all the padding is at the end."""
    return pad_only_the_end(call).run()


@fault("padding", when=lambda call: call.padding == "same-lower", names_padding=True)
def same_lower_acts_as_same(call: Call) -> Array:
    """Puts the odd cell of `same-lower` at the end."""
    return swap_pad_sides(call).run()


@fault("padding", when=lambda call: call.padding == "same", names_padding=True)
def same_ignores_stride(call: Call) -> Array:
    """Pads `same` by span - 1, whatever the stride."""
    return call.replace(pads=tuple(((span - 1) // 2, span // 2) for span in call.span)).run()


@fault("padding", when=lambda call: call.padding == "full", names_padding=True)
def full_ignores_dilation(call: Call) -> Array:
    """Pads `full` by the kernel's size less one, not its span."""
    return call.replace(pads=tuple((k - 1, k - 1) for k in call.kernel_size)).run()


@fault("shape-rounding")
def rounds_size_up(call: Call) -> Array:
    """Keeps a last window that hangs over the edge."""
    return round_size_up(call).run()


@fault("shape-rounding")
def divides_size_last(call: Call) -> Array:
    """Sizes the output as (n - span + 1) // stride, with at least one cell."""
    axes = zip(call.padded_size, call.span, call.stride, strict=True)
    height, width = (max((n - span + 1) // s, 1) for n, span, s in axes)
    return call.run()[..., :height, :width]


@fault("stride")
def ignores_stride(call: Call) -> Array:
    """Always steps by one."""
    return call.replace(stride=(1, 1)).run()


@fault("stride")
def swaps_stride_axes(call: Call) -> Array:
    """Takes the stride as (x, y)."""
    return call.replace(stride=call.stride[::-1]).run()


@fault("stride")
def repeats_row_stride(call: Call) -> Array:
    """Uses the vertical stride on both axes."""
    return call.replace(stride=(call.stride[0],) * 2).run()


@fault("dilation")
def ignores_dilation(call: Call) -> Array:
    """Never dilates."""
    return ignore_dilation(call).run()


@fault("dilation")
def swaps_dilation_axes(call: Call) -> Array:
    """Takes the dilation as (x, y)."""
    return call.replace(dilation=call.dilation[::-1]).run()


@fault("border")
def swaps_reflect_and_symmetric(call: Call) -> Array:
    """Confuses the two mirrored borders."""
    return swap_mirror_borders(call).run()


@fault("border")
def replicates_for_zeros(call: Call) -> Array:
    """Clamps coordinates where it should read zeros."""
    return zeros_become(call, "replicate").run()


@fault("border")
def ignores_border(call: Call) -> Array:
    """Always pads with zeros."""
    return call.replace(border="zeros").run()


@fault("border", when=lambda call: call.border == "circular")
def replicates_for_circular(call: Call) -> Array:
    """Falls back to the nearest pixel for a circular border."""
    return call.replace(border="replicate").run()


@fault("channel-order")
def reads_bgr(call: Call) -> Array:
    """Reads three channels as blue, green, red."""
    return swap_red_and_blue(call).run()


@fault("groups")
def interleaves_groups(call: Call) -> Array:
    """Deals the input channels to the groups in turn."""
    return interleave_groups(call).run()


@fault("bias")
def drops_bias(call: Call) -> Array:
    """Never adds the bias."""
    return call.replace(bias=None).run()


@fault("bias")
def adds_bias_twice(call: Call) -> Array:
    """Starts from the bias and adds it again at the end."""
    return scale_bias(call, 2).run()


@fault("bias")
def subtracts_bias(call: Call) -> Array:
    """Treats the bias as a threshold to subtract."""
    return scale_bias(call, -1).run()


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
