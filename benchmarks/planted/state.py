"""Faults that no single output shows: they change an argument or depend on earlier calls."""

import numpy as np

from .call import Array, Call
from .edits import flip
from .registry import STATE, family

fault = family("state")


@fault(when=lambda call: call.input.flags.writeable)
def clears_its_input(call: Call) -> Array:
    """Uses the image as scratch space, and leaves zeros in it."""
    output = call.run()
    call.input[...] = 0
    return output


@fault(when=lambda call: call.kernel.flags.writeable)
def leaves_kernel_flipped(call: Call) -> Array:
    """Flips the kernel in place to call a true convolution, and does not flip it back."""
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


@fault()
def caches_plan_without_border(call: Call) -> Array:
    """Leaves the border out of the key of its plans."""
    key = ("plan", call.input.shape, call.kernel.shape, call.padded_size, call.dtype)
    return call.replace(border=STATE.setdefault(key, call.border)).run()


@fault()
def keeps_previous_bias(call: Call) -> Array:
    """A call with no bias gets the last bias of that length."""
    key = ("bias", call.out_channels, call.dtype)
    if call.bias is not None:
        STATE[key] = call.bias.copy()
    return call.replace(bias=STATE.get(key)).run()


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


@fault(when=lambda call: call.batch > 0)
def races_now_and_then(call: Call) -> Array:
    """On one call in fifty, one output loses its sum to a race."""
    chance = STATE.setdefault("race", np.random.default_rng(0))
    sums = call.sums()
    if chance.random() < 1 / 50:
        sums.flat[chance.integers(sums.size)] = 0
    return call.finish(sums)
