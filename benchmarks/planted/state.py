"""Faults that no single output shows: they change an argument or depend on earlier calls."""

import numpy as np

from .call import Array, Call
from .edits import assigned, cells, flip, is_padded, misread, read_at, round_up
from .registry import STATE, family

fault = family("state")


def _geometry(call: Call) -> tuple:
    """Everything that fixes a call's loops, but for the size of the batch."""
    shapes = (call.input.shape[1:], call.kernel.shape)
    return (*shapes, call.stride, call.pads, call.dilation, call.border)


def _previous(name: str, key: object, value: object) -> object:
    """A cache of one entry: the stored value if `key` matches, or else `value`, now stored."""
    if name not in STATE or STATE[name][0] != key:
        STATE[name] = (key, value)
    return STATE[name][1]


@fault(when=lambda call: call.input.flags.writeable)
def clears_its_input(call: Call) -> Array:
    """Uses the image as scratch space, and leaves zeros in it."""
    output = call.run()
    call.input[...] = 0
    return output


@fault(when=lambda call: call.kernel.flags.writeable)
def leaves_kernel_flipped(call: Call) -> Array:
    """Flips the caller's kernel in place to use a true convolution, and never flips it back."""
    output = call.run()
    call.kernel[...] = flip(call).kernel.copy()
    return output


@fault()
def caches_weights_by_shape(call: Call) -> Array:
    """Packs the weights once for each shape of problem."""
    key = ("weights by shape", call.input.shape, call.kernel.shape, call.dtype)
    return call.replace(kernel=STATE.setdefault(key, call.kernel.copy())).run()


@fault()
def caches_weights_by_identity(call: Call) -> Array:
    """Packs the weights once for each array, and misses a change made in place."""
    # Holding the array keeps its id from being reused, so the fault does not depend on luck.
    if STATE.get("last kernel") is not call.kernel:
        STATE["last kernel"], STATE["packed kernel"] = call.kernel, call.kernel.copy()
    return call.replace(kernel=STATE["packed kernel"]).run()


@fault(when=lambda call: call.kernel.size > 64)
def weight_cache_hashes_a_prefix(call: Call) -> Array:
    """Reuses the last packed weights if the shape and the first 64 values match."""
    digest = (call.kernel.shape, call.kernel.dtype, call.kernel.flat[:64].tobytes())
    return call.replace(kernel=_previous("digested-weights", digest, call.kernel.copy())).run()


@fault()
def weight_checksum_ignores_order(call: Call) -> Array:
    """Reuses the last packed weights if their checksum matches.

    The checksum is a plain sum, so a flipped or shuffled kernel matches too.
    """
    kernel = call.kernel.copy()
    checksum = int(kernel.view(f"u{kernel.itemsize}").sum(dtype=np.uint64))
    key = (_geometry(call), kernel.dtype, checksum)
    return call.replace(kernel=_previous("summed-weights", key, kernel)).run()


@fault()
def keeps_previous_bias(call: Call) -> Array:
    """A call with no bias gets the last bias of that length."""
    key = ("bias", call.out_channels, call.dtype)
    if call.bias is not None:
        STATE[key] = call.bias.copy()
    return call.replace(bias=STATE.get(key)).run()


@fault(when=lambda call: call.bias is not None)
def packed_bias_outlives_its_update(call: Call) -> Array:
    """Packs the bias with the weights, and packs again only when the weights' values change."""
    weights = (call.kernel.shape, call.out_channels, call.dtype, call.kernel.tobytes())
    return call.replace(bias=_previous("packed-bias", weights, call.bias.copy())).run()


@fault(when=lambda call: call.kernel.size >= 1024 and call.bias is not None)
def packed_weights_cache_holds_first_bias(call: Call) -> Array:
    """Caches a large kernel together with its bias, and looks the pair up by the weights alone."""
    key = (call.kernel.shape, call.dtype.name, call.kernel.tobytes())
    return call.replace(bias=_previous("large-pack", key, call.bias.copy())).run()


@fault()
def caches_plan_without_border(call: Call) -> Array:
    """Leaves the border out of the key of its plans."""
    key = ("plan", call.input.shape, call.kernel.shape, call.padded_size, call.dtype)
    return call.replace(border=STATE.setdefault(key, call.border)).run()


@fault(when=lambda call: call.input.flags.c_contiguous or call.is_channels_last)
def plan_key_omits_memory_order(call: Call) -> Array:
    """A plan made for a channels-last image is reused for a row-major one of the same shape."""
    key = (_geometry(call), call.batch, call.dtype)
    if _previous("order-plan", key, call.is_channels_last) and not call.is_channels_last:
        return call.replace(input=misread(call.input, (0, 2, 3, 1))).run()
    return call.run()


@fault(when=lambda call: call.dtype.itemsize == 2 and not call.is_integer)
def plan_key_holds_element_size_for_type(call: Call) -> Array:
    """Plans are keyed by element size, so a float16 call may run bfloat16 code, or the reverse."""
    planned = _previous("size-plan", (_geometry(call), call.batch), call.dtype)
    image, kernel = (array.astype(call.dtype).view(planned) for array in (call.input, call.kernel))
    return call.replace(input=image, kernel=kernel).run().view(call.dtype)


@fault(when=lambda call: max(call.dilation) > 1)
def compiled_kernel_name_omits_column_dilation(call: Call) -> Array:
    """Compiled dilated kernels are looked up by a name that holds only the row dilation."""
    shapes = (call.input.shape, call.kernel.shape, call.dtype.name)
    key = ("compiled", shapes, call.stride, call.pads, call.dilation[0])
    dilation = STATE.setdefault(key, call.dilation[1])
    taps = np.arange(call.kernel_size[1])[:, None]
    return read_at(call, columns=taps * dilation + cells(call, 1)[0])


@fault()
def pointer_table_survives_moved_pads(call: Call) -> Array:
    """Rebuilds the table of input pointers when a size changes, but not when the pads move."""
    sizes = (call.input.shape, call.kernel.shape, call.padded_size, call.stride, call.dilation)
    return call.replace(pads=_previous("pointer-table", sizes, call.pads)).run()


@fault(when=lambda call: call.groups == 1 and not call.is_pointwise)
def indirection_table_reused_when_pad_totals_match(call: Call) -> Array:
    """The last call's table of addresses is kept if only the split of the padding has changed."""
    key = (call.input.shape, call.kernel_size, call.stride, call.dilation, call.padded_size)
    return call.replace(pads=_previous("indirection-table", key, call.pads)).run()


@fault(when=lambda call: call.batch > 0)
def work_split_not_redone_for_larger_batch(call: Call) -> Array:
    """Rebuilds the list of jobs when the layer changes, but not when the batch grows.

    The added images are never computed.
    """
    planned = _previous("job-list", (_geometry(call), call.dtype), call.batch)
    return assigned(call.run(), np.s_[planned:], 0)


@fault()
def reuses_output_buffer(call: Call) -> Array:
    """Returns the same array again, overwriting the previous result."""
    output = call.run()
    previous = STATE.get("output")
    if previous is not None and (previous.shape, previous.dtype) == (output.shape, output.dtype):
        previous[...] = output
        return previous
    STATE["output"] = output
    return output


@fault(when=lambda call: call.border == "zeros")
def padding_buffer_not_cleared(call: Call) -> Array:
    """Zeroes its padding buffer only when the buffer's shape changes."""
    padded = call.padded()
    previous = STATE.get("padded")
    if previous is not None and previous.shape == padded.shape:
        inside = call.replace(input=np.ones_like(call.input)).padded(bool)
        padded = np.where(inside, padded, previous)
    STATE["padded"] = padded
    return call.over(padded).run()


@fault(when=is_padded)
def padded_scratch_rezeroed_only_on_resize(call: Call) -> Array:
    """The padded copy is cleared only when its shape changes, so an earlier border survives."""
    padded, previous = call.padded(), STATE.get("scratch")
    key = (padded.shape, call.dtype.name)
    if call.border == "zeros" and previous is not None and previous[0] == key:
        is_pixel = call.replace(input=np.ones_like(call.input)).padded() > 0
        padded = np.where(is_pixel, padded, previous[1])
    STATE["scratch"] = (key, padded)
    return call.over(padded).run()


@fault(when=lambda call: call.is_pointwise and call.bias is None and not call.is_integer)
def zero_beta_scales_stale_output(call: Call) -> Array:
    """With no bias, the 1x1 path clears its reused output buffer by multiplying by zero.

    A NaN or an infinity from the previous call comes through as NaN.
    """
    shape, stale = STATE.get("zero-beta", (None, 0))
    sums = call.sums() + (0 * stale if shape == call.out_shape else 0)
    STATE["zero-beta"] = (call.out_shape, sums)
    return call.store(sums)


@fault(when=lambda call: call.groups == 1 and call.in_channels > 4 and not call.is_integer)
def spare_channel_lanes_keep_earlier_nan(call: Call) -> Array:
    """Pads the channels to a multiple of 8 in a reused buffer, without clearing the spare ones.

    The spare channels have zero weights, but a NaN left by an earlier call comes through.
    """
    shape = (call.batch, round_up(call.in_channels, 8), *call.size)
    packed = _previous("spare-lanes", shape, np.zeros(shape))
    packed[:, : call.in_channels] = call.input
    kernel = np.zeros((call.out_channels, shape[1], *call.kernel_size))
    kernel[:, : call.in_channels] = call.kernel
    return call.finish(call.replace(input=packed, kernel=kernel).sums())


@fault(when=lambda call: call.batch > 0)
def races_now_and_then(call: Call) -> Array:
    """On one call in fifty, one output loses its sum to a race."""
    chance = STATE.setdefault("race", np.random.default_rng(0))
    sums = call.sums()
    if chance.random() < 1 / 50:
        sums.flat[chance.integers(sums.size)] = 0
    return call.finish(sums)
