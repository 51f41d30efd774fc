"""The host's side of the protocol in docs/protocol.md."""

import itertools
import math
from functools import cache
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct

from conformance.reference.convention import Algorithm, Cause
from conformance.reference.dtypes import DTYPES, Array
from conformance.reference.problem import Problem
from conformance.reference.tensors import Operands
from conformance.support.text import dimensions

MAX_HEADER_BYTES = 1 << 22
MAX_PAYLOAD_BYTES = 1 << 32
# An output of the wrong shape is still read, so that it can be diagnosed. To protect the host's
# memory, a large one is refused if it is many times larger than the problem.
_ALWAYS_READ_BYTES = 1 << 26
_OVERSIZE_FACTOR = 16

Count = Annotated[int, Meta(ge=0, le=MAX_PAYLOAD_BYTES)]
FailureKind = Literal["unsupported", "error", "crash", "timeout", "unavailable"]

# No case has these dtypes. A reply in one of them is a wrong output, not a protocol error.
_WRONG_DTYPES = ("bool", "uint64", "complex64", "complex128", np.dtype(np.longdouble).name)
_request_ids = itertools.count()


class ProtocolError(Exception):
    """The worker sent something that is not a message, so its stream can no longer be trusted."""


class Request(Struct, frozen=True, gc=False):
    """A call, encoded once for every backend."""

    id: int
    problem: Problem
    encoded: bytes
    operands: Operands
    flags: dict[str, bool | str]

    def changed(self, operands: Operands | None = None, **flags: bool | str) -> "Request":
        return _encode(self.id, self.problem, operands or self.operands, self.flags | flags)


class Fault(Struct, frozen=True):
    """A fault of memory or of threads that a guarded worker has found."""

    cause: Cause
    detail: str
    site: str = ""


class Greeting(Struct):
    """A worker's first message. `misused` reports a mistake in the user's backend or its name."""

    protocol: int
    library: str = ""
    version: str = ""
    declaration: dict[str, Any] = {}
    facts: dict[str, str] = {}
    unavailable: str | None = None
    misused: str | None = None
    pid: int | None = None


class Reply(Struct, gc=False):
    """The JSON header of a worker's answer. The output's raw bytes follow the header."""

    id: int
    status: Literal["ok", "described", "unsupported", "error"]
    reason: str = ""
    dtype: str = ""
    shape: Annotated[tuple[Count, ...], Meta(max_length=32)] = ()
    bytes: Count = 0
    call: str = ""
    emulated: tuple[str, ...] = ()
    modified: tuple[str, ...] = ()
    algorithm: Algorithm | None = None
    preamble: str = ""
    script: str = ""
    fault: Fault | None = None
    variation: Fault | None = None
    """If set, a second output follows the first, and this is why the two differ."""


class Outcome(Struct, frozen=True, gc=False):
    """The result of one call: an output, or the kind of failure. A failure is never raised."""

    reply: Reply
    output: Array | None = None
    failure: FailureKind | None = None
    second: Array | None = None

    @classmethod
    def failed(cls, failure: FailureKind, reason: str, fault: Fault | None = None) -> "Outcome":
        return cls(Reply(-1, "error", reason, fault=fault), failure=failure)


def encode_request(problem: Problem, operands: Operands, **flags: bool | str) -> Request:
    """Encode a call. The flags are the protocol's `reuse`, `describe` and `code`."""
    return _encode(next(_request_ids), problem, operands, flags)


def _encode(
    identifier: int, problem: Problem, operands: Operands, flags: dict[str, bool | str]
) -> Request:
    tensors = operands.tensors
    payload = [tensor.tobytes() for tensor in tensors.values()]
    header = {
        "id": identifier,
        "op": problem.op,
        "dtype": problem.dtype,
        "stride": problem.strides,
        "dilation": problem.dilations,
        "pads": problem.pads,
        "padding": problem.padding,
        "output_padding": problem.output_padding,
        "border": problem.border,
        "groups": problem.groups,
        "memory": problem.memory,
        "tensors": [
            {"name": name, "dtype": _name_of(tensor.dtype), "shape": tensor.shape}
            for name, tensor in tensors.items()
        ],
        "bytes": sum(map(len, payload)),
        **flags,
    }
    encoded = b"".join([msgspec.json.encode(header), b"\n", *payload])
    return Request(identifier, problem, encoded, operands, flags)


_greetings, _replies = msgspec.json.Decoder(Greeting), msgspec.json.Decoder(Reply)


class ReplyReader:
    """Parses messages from the bytes that a worker has sent so far."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._header: Reply | None = None

    def feed(self, data: bytes) -> None:
        self._buffer += data

    def greeting(self) -> Greeting | None:
        return self._decode_line(_greetings)  # type: ignore[no-any-return]

    @property
    def awaits_payload(self) -> bool:
        return self._header is not None

    def outcome(self, request: Request) -> Outcome | None:
        """Return the outcome of the oldest request, or None until all its bytes have arrived."""
        if self._header is None:
            self._header = self._decode_line(_replies)
            if self._header is None:
                return None
            _check(self._header, request)
        reply = self._header
        if len(self._buffer) < reply.bytes:
            return None
        payload, self._header = self._buffer[: reply.bytes], None
        del self._buffer[: reply.bytes]
        if reply.status == "described":
            return Outcome(reply)
        if reply.status != "ok":
            return Outcome(reply, failure=reply.status)
        try:
            output = np.ndarray(reply.shape, _dtype_of(reply.dtype), payload)
            if reply.variation is None:
                return Outcome(reply, output)
            second = np.ndarray(reply.shape, output.dtype, payload, output.nbytes)
            return Outcome(reply, output, second=second)
        except ValueError as error:
            raise ProtocolError(f"its shape is impossible: {error}") from None

    def _decode_line(self, decoder: msgspec.json.Decoder[Any]) -> Any:
        end = self._buffer.find(b"\n", 0, MAX_HEADER_BYTES)
        if end < 0:
            if len(self._buffer) >= MAX_HEADER_BYTES:
                raise ProtocolError(f"it sent no line end in {MAX_HEADER_BYTES} bytes")
            return None
        line = self._buffer[:end]
        del self._buffer[: end + 1]
        try:
            return decoder.decode(line)
        except (ValueError, RecursionError) as error:
            raise ProtocolError(f"{error}, in {bytes(line[:80])!r}") from None


@cache
def _name_of(dtype: np.dtype[Any]) -> str:
    return dtype.name  # Cached, because NumPy computes the name in Python on every access.


def _dtype_of(name: str) -> np.dtype[Any]:
    return DTYPES[name].numpy if name in DTYPES else np.dtype(name)


def _check(reply: Reply, request: Request) -> None:
    if reply.id != request.id:
        raise ProtocolError(f"it answered request {request.id} with the id {reply.id}")
    if reply.bytes > _ALWAYS_READ_BYTES:
        expected = request.problem.output_shape
        if reply.bytes > _OVERSIZE_FACTOR * (len(request.encoded) + 8 * math.prod(expected)):
            raise ProtocolError(
                f"expected shape {dimensions(expected)}, got {dimensions(reply.shape)}, "
                "which is too large to read"
            )
    if reply.status != "ok":
        return
    if reply.dtype not in DTYPES and reply.dtype not in _WRONG_DTYPES:
        raise ProtocolError(f"it named the unknown dtype {reply.dtype!r}")
    needed = (
        math.prod(reply.shape) * _dtype_of(reply.dtype).itemsize * (2 if reply.variation else 1)
    )
    if reply.bytes != needed:
        raise ProtocolError(f"it announced {reply.bytes} bytes where its shape needs {needed}")
