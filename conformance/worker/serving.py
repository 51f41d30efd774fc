"""Answer requests with one adapter."""

from __future__ import annotations

import os
import platform
import re
import traceback
from collections import deque
from io import BufferedReader
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Callable

import numpy as np

from conformance.errors import UsageError
from conformance.worker import protocol
from conformance.worker.adapter import VARIABLES, Adapter, Script
from conformance.worker.buffers import Buffers
from conformance.worker.calling import as_array
from conformance.worker.faults import FaultError

if TYPE_CHECKING:
    from conformance.reference.dtypes import Array

_LONGEST_REASON = 2000
_RECORDED_VARIABLES = (
    "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "ONEDNN_MAX_CPU_ISA",
    "DNNL_MAX_CPU_ISA", "ONEDNN_DEFAULT_FPMATH_MODE", "ATEN_CPU_CAPABILITY",
    "NVIDIA_TF32_OVERRIDE", "CONFORMANCE_GUARDS",
)  # fmt: skip


class _Call:
    """The state of one request. Once a step has set `reply`, the later steps are skipped."""

    def __init__(self, request: protocol.Request) -> None:
        self.request = request
        self.script = Script()
        self.buffers: Buffers | None = None
        self.namespace: dict[str, Any] = {}
        self.reply: dict[str, Any] = {}
        self.payload = b""


class Server:
    """Greets the host, and then answers its requests in order."""

    def __init__(self, load: Callable[[], Adapter]) -> None:
        """Load the backend. A failure to load is kept for the greeting."""
        self._greeting: dict[str, Any] = {"protocol": protocol.VERSION}
        self._buffers: Buffers | None = None
        self._output: Array | None = None
        """`_buffers` and `_output` are those of the previous call."""
        self._takes_bits = False
        try:
            self._adapter = load()
            self._adapter.start()
            self._takes_bits = self._adapter.takes_bits
            self._greeting.update(self._greeting_fields())
        except UsageError as error:
            self._greeting["misused"] = str(error)
        except (ImportError, OSError) as error:
            self._greeting["unavailable"] = _describe(error)
        except BaseException as error:
            self._greeting["misused"] = f"it failed to load: {_describe(error)}"

    def _greeting_fields(self) -> dict[str, Any]:
        library, version = self._adapter.library()
        facts = {"python": platform.python_version(), "numpy": np.__version__}
        facts.update({name: os.environ[name] for name in _RECORDED_VARIABLES if name in os.environ})
        facts.update(self._adapter.facts())
        for name, asked in self._adapter.settings.items():
            if (state := facts.setdefault(name, asked)) != asked:
                raise OSError(f"{name}={asked} has no effect here: the library keeps to {state}")
        return {
            "library": library,
            "version": version,
            "declaration": _plain(self._adapter.declaration),
            "facts": facts,
        }

    def serve(self, requests: BufferedReader[Any], replies: BinaryIO) -> None:
        protocol.write_message(replies, {**self._greeting, "pid": os.getpid()})
        while calls := deque(map(_Call, protocol.read_batch(requests, self._takes_bits))):
            # A library's call evicts the worker's code from the processor's caches. Each earlier
            # step therefore runs for the whole batch at once, while its code is still cached.
            for step in self._write, self._compile, self._set_up:
                for call in calls:
                    self._run_step(step, call)
            while calls:
                self._run_step(self._answer, call := calls.popleft())
                script = call.script
                call.reply.update(id=call.request.id, call=script.call, emulated=script.emulated)
                protocol.write_message(replies, call.reply, call.payload)

    def _run_step(self, step: Callable[[_Call], None], call: _Call) -> None:
        if not call.reply:
            try:
                step(call)
            except BaseException as error:  # Even sys.exit() is only this call's failure.
                call.reply = self._failure(error)

    def _failure(self, error: BaseException) -> dict[str, Any]:
        if isinstance(error, FaultError):
            return {"status": "error", "fault": error.fault._asdict()}
        description = _describe(error)
        for pattern, reason in self._adapter.refusals.items():
            if re.search(pattern, description):
                return {"status": "unsupported", "reason": reason}
        if isinstance(error, NotImplementedError):
            return {"status": "unsupported", "reason": str(error)[:_LONGEST_REASON] or description}
        return {"status": "error", "reason": description}

    def _write(self, call: _Call) -> None:
        request, script = call.request, call.script
        if request.code is None:
            self._adapter.write(request, script)
        else:
            script.add(request.code)
        if request.describe:
            call.reply = {
                "status": "described",
                "preamble": self._adapter.preamble(),
                "script": "\n".join(script.lines),
                "algorithm": script.algorithm or "direct",
            }

    def _compile(self, call: _Call) -> None:
        call.script.compile()

    def _set_up(self, call: _Call) -> None:
        # Reused arrays cannot be refilled until the previous call has run.
        if call.script.has_set_up and not call.request.reuse:
            self._bind(call)

    def _bind(self, call: _Call) -> Buffers:
        """Give the script its arrays, and run its set-up lines."""
        call.buffers = Buffers(call.request, self._buffers if call.request.reuse else None)
        variables = {VARIABLES[name]: array for name, array in call.buffers.arrays.items()}
        call.namespace = {**self._adapter.namespace, **variables}
        call.script.set_up(call.namespace)
        return call.buffers

    def _answer(self, call: _Call) -> None:
        request = call.request
        self._buffers = buffers = call.buffers or self._bind(call)
        if not request.reuse:
            self._adapter.unload()
        earlier = self._output if request.reuse else None
        earlier_bytes = b"" if earlier is None else earlier.tobytes()
        # A script assigns to its own variables, so each run needs them afresh.
        answer = self._adapter.answer(
            request, lambda: as_array(call.script.run({**call.namespace}))
        )
        self._output = output = answer.output
        modified = [*buffers.modified(), *answer.modified]
        if earlier is not None and earlier.tobytes() != earlier_bytes:
            modified.append("previous output")
        call.payload = b"".join([y.tobytes() for y in (output, answer.second) if y is not None])
        is_as_asked = output.dtype == protocol.numpy_dtype(request.dtype, self._takes_bits)
        call.reply = {
            "status": "ok",
            "dtype": request.dtype if is_as_asked else output.dtype.name,
            "shape": output.shape,
            "bytes": len(call.payload),
            "modified": modified,
            "algorithm": call.script.algorithm,
        }
        if answer.variation:
            call.reply["variation"] = answer.variation._asdict()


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
    text = f"{type(error).__name__}: {error}"[:_LONGEST_REASON].removesuffix(": ")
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
