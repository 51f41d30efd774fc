"""Integer images that are wrongly read, summed, rounded or saturated."""

import numpy as np

from .call import Array, Call
from .registry import family

fault = family("integers")


def _is_integer(call: Call) -> bool:
    return call.is_integer


def _wrap(whole: Array, dtype: np.dtype) -> Array:
    # Casting an out-of-range float differs between processors; casting an integer does not.
    return np.nan_to_num(whole % 2.0**32).astype(np.int64).astype(dtype)


@fault("overflow", when=_is_integer)
def integers_wrap(call: Call) -> Array:
    """Wraps where it should saturate."""
    return _wrap(np.rint(call.exact()), call.dtype)


@fault("overflow", when=lambda call: call.dtype == np.int16)
def int16_wraps(call: Call) -> Array:
    """Saturates every type but int16."""
    return _wrap(np.rint(call.exact()), call.dtype)


@fault("rounding", when=_is_integer)
def integers_truncate(call: Call) -> Array:
    """Rounds towards zero."""
    return call.store(np.trunc(call.exact()))


@fault("rounding", when=_is_integer)
def integers_floor(call: Call) -> Array:
    """Rounds down, as a right shift does."""
    return call.store(np.floor(call.exact()))


@fault("rounding", when=_is_integer)
def negatives_round_wrongly(call: Call) -> Array:
    """Adds a half and truncates, which is right only above zero."""
    return call.store(np.trunc(call.exact() + 0.5))


@fault("overflow", "rounding", when=_is_integer)
def integers_truncate_and_wrap(call: Call) -> Array:
    """Stores with a plain C cast."""
    return _wrap(np.trunc(call.exact()), call.dtype)


@fault(when=lambda call: call.dtype.kind == "u")
def unsigned_takes_magnitude(call: Call) -> Array:
    """Stores the magnitude of a negative sum."""
    return call.store(np.abs(call.exact()))


@fault(when=lambda call: call.dtype == np.int8)
def int8_saturates_symmetrically(call: Call) -> Array:
    """Saturates at -127."""
    return np.maximum(call.run(), -127)


@fault(when=_is_integer)
def saturates_before_bias(call: Call) -> Array:
    """Rounds and saturates the sum, then adds the bias and does so again."""
    return call.finish(call.store(call.sums()).astype(np.float64))


@fault(when=lambda call: call.dtype == np.uint8)
def uint8_sums_in_int16(call: Call) -> Array:
    """The running sum of a uint8 image wraps at 16 bits."""
    return call.store(_wrap(np.rint(call.exact()), np.dtype(np.int16)))


@fault(when=lambda call: call.dtype == np.uint16)
def uint16_read_as_signed(call: Call) -> Array:
    """Reads pixels from 32,768 up as negative."""
    return call.store(call.replace(input=call.input.astype(np.int16)).exact())


@fault("precision", when=lambda call: call.dtype == np.int32)
def int32_runs_as_float32(call: Call) -> Array:
    """Converts int32 pixels to float32."""
    return call.store(call.replace(input=call.input.astype(np.float32)).exact())


@fault(when=_is_integer)
def weights_in_fixed_point(call: Call) -> Array:
    """Keeps eight bits of each weight's fraction."""
    return call.replace(kernel=np.rint(call.kernel * 256.0) / 256).run()
