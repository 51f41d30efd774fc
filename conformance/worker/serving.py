"""Answer requests with one adapter."""

from __future__ import annotations

import os
import platform
import re
import traceback
from io import BufferedReader
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Callable

import numpy as np

from conformance.errors import UsageError
from conformance.worker import protocol
from conformance.worker.adapter import VARIABLES, Adapter, Script
from conformance.worker.memory import lay_out

if TYPE_CHECKING:
    from conformance.worker.protocol import Array

_LONGEST_REASON = 2000
_RECORDED_VARIABLES = (
    "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "ONEDNN_MAX_CPU_ISA",
    "DNNL_MAX_CPU_ISA", "ONEDNN_DEFAULT_FPMATH_MODE", "ATEN_CPU_CAPABILITY",
)  # fmt: skip


class Server:
    def __init__(self, load: Callable[[], Adapter]) -> None:
        """Load the backend. A failure to load is kept for the greeting."""
        self._greeting: dict[str, Any] = {"protocol": protocol.VERSION}
        self._arrays: dict[str, Array] = {}
        self._output: Array | None = None
        self._takes_bits = False
        try:
            self._adapter = load()
            self._adapter.start()
            self._takes_bits = self._adapter.takes_bits
            self._greeting.update(self._introduction())
        except UsageError as error:
            self._greeting["misused"] = str(error)
        except (ImportError, OSError) as error:
            self._greeting["unavailable"] = _describe(error)
        except BaseException as error:
            self._greeting["misused"] = f"it failed to load: {_describe(error)}"

    def _introduction(self) -> dict[str, Any]:
        library, version = self._adapter.library()
        facts = {"python": platform.python_version(), "numpy": np.__version__}
        facts.update({name: os.environ[name] for name in _RECORDED_VARIABLES if name in os.environ})
        return {
            "library": library,
            "version": version,
            "declaration": _plain(self._adapter.declaration),
            "facts": {**facts, **self._adapter.facts(), **self._adapter.settings},
        }

    def serve(self, requests: BufferedReader[Any], replies: BinaryIO) -> None:
        protocol.write_message(replies, self._greeting)
        while batch := protocol.read_batch(requests, self._takes_bits):
            # A library's call empties the processor's caches, so the scripts are written first.
            for request, (script, refusal) in zip(batch, list(map(self._prepare, batch))):
                try:
                    reply, payload = (refusal, b"") if refusal else self._answer(request, script)
                except BaseException as error:  # Even sys.exit() is only this call's failure.
                    reply, payload = self._failure(error), b""
                reply.update(id=request.id, call=script.call, emulated=script.emulated)
                protocol.write_message(replies, reply, payload)

    def _prepare(self, request: protocol.Request) -> tuple[Script, dict[str, Any] | None]:
        """Return a request's script, with the reply to give in its place if there is one."""
        script = Script()
        try:
            if request.code is None:
                self._adapter.write(request, script)
            else:
                script.add(request.code)
            script.compile()
        except Exception as error:
            return script, self._failure(error)
        return script, None

    def _failure(self, error: BaseException) -> dict[str, Any]:
        if isinstance(error, NotImplementedError):
            return {"status": "unsupported", "reason": str(error)[:_LONGEST_REASON] or "declined"}
        description = _describe(error)
        for pattern, reason in self._adapter.refusals.items():
            if re.search(pattern, description):
                return {"status": "unsupported", "reason": reason}
        return {"status": "error", "reason": description}

    def _answer(self, request: protocol.Request, script: Script) -> tuple[dict[str, Any], bytes]:
        if request.describe:
            source = {"preamble": self._adapter.preamble(), "script": "\n".join(script.lines)}
            source["algorithm"] = script.algorithm or "direct"
            return {"status": "described", **source}, b""
        arrays = self._arrays_for(request)
        earlier = self._output if request.reuse else None
        earlier_bytes = b"" if earlier is None else earlier.tobytes()
        variables = {VARIABLES[name]: array for name, array in arrays.items()}
        self._output = output = _as_array(script.run({**self._adapter.namespace, **variables}))
        modified = [k for k, v in arrays.items() if v.tobytes() != request.tensors[k].tobytes()]
        if earlier is not None and earlier.tobytes() != earlier_bytes:
            modified.append("previous output")
        payload = output.tobytes()
        is_as_asked = output.dtype == protocol.numpy_dtype(request.dtype, self._takes_bits)
        reply = {
            "status": "ok",
            "dtype": request.dtype if is_as_asked else output.dtype.name,
            "shape": output.shape,
            "bytes": len(payload),
            "modified": modified,
            "algorithm": script.algorithm,
        }
        return reply, payload

    def _arrays_for(self, request: protocol.Request) -> dict[str, Array]:
        given, held = request.tensors, self._arrays
        if request.reuse and _signature(given) == _signature(held):
            for name, array in held.items():
                array[...] = given[name]
        else:
            self._arrays = {name: lay_out(array, request.memory) for name, array in given.items()}
        return self._arrays


def _signature(arrays: dict[str, Array]) -> list[Any]:
    return [(name, array.shape, array.dtype) for name, array in arrays.items()]


def _as_array(result: Any) -> Array:
    if not hasattr(result, "__array__"):
        raise TypeError(f"the backend returned {type(result).__name__}, not an array")
    output = np.asarray(result.detach().cpu() if hasattr(result, "detach") else result)
    if output.dtype.kind not in "fiubc" and output.dtype.name != "bfloat16":
        raise TypeError(f"the backend returned an array of {output.dtype}, not of numbers")
    return output if output.dtype.isnative else output.astype(output.dtype.newbyteorder("="))


def _plain(value: Any) -> Any:
    """Return a declaration as JSON can hold it, with dtypes by name."""
    if hasattr(value, "items"):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple, set, frozenset)):
        return [_plain(item) for item in value]
    if value is None or isinstance(value, (str, int, float)):
        return value
    return getattr(value, "__name__", str(value))


def _describe(error: BaseException) -> str:
    """Return the error with its last place in the user's own code, or else in a library."""
    text = f"{type(error).__name__}: {error}"[:_LONGEST_REASON]
    places = [
        Path(f"{frame.f_code.co_filename}:{line}")
        for frame, line in traceback.walk_tb(error.__traceback__)
        if not frame.f_globals.get("__name__", "conformance.").startswith(
            ("conformance.", "importlib")
        )
        and Path(frame.f_code.co_filename).parent != Path(__file__).parent
    ]
    own = [place for place in places if "site-packages" not in place.parts] or places
    return f"{text} (at {own[-1].name})" if own else text
