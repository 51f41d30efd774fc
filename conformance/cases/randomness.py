"""Random numbers that are the same everywhere. NumPy does not promise that between releases."""

import hashlib

import numpy as np

from conformance.reference.dtypes import Array


def random_words(key: object, count: int, bits: int = 16) -> Array:
    """Return unsigned integers that depend only on the text of `key`."""
    stream = hashlib.shake_128(repr(key).encode()).digest(count * bits // 8)
    return np.frombuffer(stream, f"<u{bits // 8}")


def random_fractions(key: object, count: int) -> Array:
    """Return float64 numbers in [0, 1) that use every bit of the significand."""
    return (random_words(key, count, 64) >> np.uint64(11)) * 2.0**-53
