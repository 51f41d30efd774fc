"""The worker's side of the protocol in docs/protocol.md: a line of JSON, then raw bytes."""

from __future__ import annotations

import importlib
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from io import BufferedReader
from typing import TYPE_CHECKING, Any, BinaryIO

import numpy as np

if TYPE_CHECKING:
    from conformance.worker.arenas import Placement

    Array = np.ndarray[Any, np.dtype[Any]]

Pads = Sequence[tuple[int, int]]

VERSION = 1
REQUESTS_FD, REPLIES_FD, CONTROL_FD = 3, 4, 5

_decode = json.JSONDecoder().raw_decode
_encode = json.JSONEncoder(check_circular=False).encode


@dataclass
class Request:
    """One call. The geometry is given per spatial axis."""

    id: int
    op: str
    dtype: str
    stride: tuple[int, ...]
    dilation: tuple[int, ...]
    pads: tuple[tuple[int, int], ...]
    padding: str | None
    output_padding: tuple[int, ...]
    border: str
    groups: int
    memory: str
    tensors: dict[str, Array]
    reuse: bool = False
    """Refill the previous request's arrays in place, as a training loop does."""
    describe: bool = False
    """Reply with the code that would run, and run nothing."""
    code: str | None = None
    """Run this in place of the adapter's own code, as `port` does before it prints it."""
    placement: Placement | None = None
    """Put a guarded function's arrays only here, as the control for a crash."""

    @property
    def input(self) -> Array:
        return self.tensors["input"]

    @property
    def kernel(self) -> Array:
        return self.tensors["kernel"]

    @property
    def has_bias(self) -> bool:
        return "bias" in self.tensors

    @property
    def is_gradient(self) -> bool:
        return self.op in ("grad-input", "grad-kernel")

    @property
    def rank(self) -> int:
        return len(self.stride)

    @property
    def is_padded(self) -> bool:
        return any(before or after for before, after in self.pads)

    @property
    def spans(self) -> tuple[int, ...]:
        return tuple(d * (k - 1) + 1 for k, d in zip(self.kernel.shape[2:], self.dilation))

    @property
    def output_shape(self) -> tuple[int, ...]:
        """For a gradient, this is the shape of `grad_output`."""
        if self.op == "conv-transpose":
            sizes = self.transposed_sizes(self.pads, self.output_padding)
            return len(self.input), self.kernel.shape[1] * self.groups, *sizes
        axes = zip(self.input.shape[2:], self.pads, self.spans, self.stride)
        windows = [(size + sum(pad) - span) // stride + 1 for size, pad, span, stride in axes]
        return len(self.input), len(self.kernel), *windows

    @property
    def result_shape(self) -> tuple[int, ...]:
        if self.is_gradient:
            return tuple((self.input if self.op == "grad-input" else self.kernel).shape)
        return self.output_shape

    @property
    def products(self) -> int:
        """About how many multiplications the call takes."""
        positions = math.prod(self.input.shape[2:]) // math.prod(self.stride) + 1
        return len(self.input) * positions * self.kernel.size

    def transposed_sizes(self, pads: Pads, extensions: Sequence[int]) -> tuple[int, ...]:
        """Return a transposed convolution's output sizes under these pads and output padding."""
        axes = zip(self.input.shape[2:], self.stride, self.spans, pads, extensions)
        return tuple((n - 1) * step + span - sum(pad) + more for n, step, span, pad, more in axes)


def read_batch(stream: BufferedReader[Any], takes_bits: bool) -> list[Request]:
    """Wait for a request, and return it with any that are already whole in the stream's buffer.

    Their tensors are read-only. The list is empty at the end of the stream.
    """
    buffered, batch, start = stream.peek(), [], 0
    while end := buffered.find(b"\n", start) + 1:
        header = _decode(buffered[start:end].decode())[0]
        if (stop := end + header.pop("bytes")) > len(buffered):
            break
        batch.append(_request(header, buffered[end:stop], takes_bits))
        start = stop
    stream.read(start)
    if buffered and not batch:
        header = _decode(stream.readline().decode())[0]
        batch.append(_request(header, stream.read(header.pop("bytes")), takes_bits))
    return batch


def _request(header: dict[str, Any], payload: bytes, takes_bits: bool) -> Request:
    offset, tensors = 0, {}
    for tensor in header.pop("tensors"):
        array = np.ndarray(
            tensor["shape"], numpy_dtype(tensor["dtype"], takes_bits), payload, offset
        )
        tensors[tensor["name"]], offset = array, offset + array.nbytes
    for name in "stride", "dilation", "output_padding":
        header[name] = tuple(header[name])
    header["pads"] = tuple(map(tuple, header["pads"]))
    return Request(**header, tensors=tensors)


def write_message(stream: BinaryIO, header: dict[str, Any], payload: bytes = b"") -> None:
    stream.write(_encode(header).encode() + b"\n")
    stream.write(payload)
    # Flush every reply, because the host blames a crash on the first unanswered request.
    stream.flush()


@cache
def numpy_dtype(name: str, takes_bits: bool = False) -> np.dtype[Any]:
    """Return the dtype of a name. Without ml_dtypes, bfloat16 stays as its bits in a uint16."""
    if name != "bfloat16":
        return np.dtype(name)
    if takes_bits:
        return np.dtype(np.uint16)
    try:
        return np.dtype(importlib.import_module("ml_dtypes").bfloat16)  # type: ignore[no-any-return]
    except ImportError:
        return np.dtype(np.uint16)
