"""Faults of memory and of threads, and how a worker that is about to die reports one."""

from __future__ import annotations

import ctypes
import faulthandler
import json
import os
import platform
import signal
import sys
from typing import Any, Callable, NamedTuple

from conformance.worker import LAST_WORDS

# From Linux's signal.h and ucontext.h.
_SA_SIGINFO, _SI_KERNEL, _BUS_ADRALN = 4, 0x80, 1
_X86_ERROR_CODE_OFFSET, _X86_IS_WRITE = 192, 2


class Fault(NamedTuple):
    cause: str
    detail: str
    site: str = ""
    """The buffer and the end, which tell one overrun from another."""


class FaultError(BaseException):
    """A call has shown a fault. No `except Exception` in a backend can swallow this."""

    def __init__(self, fault: Fault) -> None:
        self.fault = fault


def overrun(verb: str, buffer: str, distance: int, overread: int = 0) -> Fault:
    """`distance` is 1 for the first byte after the buffer, and -1 for the last one before it."""
    site = f"{'past the end' if distance > 0 else 'before the start'} of the {buffer}"
    detail = f"The backend {verb} {site}, at byte {abs(distance):,} outside it."
    if verb != "writes" and distance > 0 and buffer != "output":
        declared = f"It declares an `overread` of only {overread} bytes."
        detail += f" {declared if overread else 'If callers leave room there, declare `overread`.'}"
    return Fault("out-of-bounds", detail, site)


def misaligned(how: str) -> Fault:
    return Fault(
        "alignment",
        f"The backend {how} on buffers with the least alignment that it allows, but not on buffers "
        "that start on a page. If its callers must align them, declare `alignment`.",
    )


class _SignalInfo(ctypes.Structure):
    _fields_ = (
        ("number", ctypes.c_int), ("errno", ctypes.c_int), ("code", ctypes.c_int),
        ("address", ctypes.c_size_t),
    )  # fmt: skip


_Handler = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.POINTER(_SignalInfo), ctypes.c_size_t)


class _SignalAction(ctypes.Structure):
    _fields_ = (
        ("handler", _Handler), ("mask", ctypes.c_char * 128), ("flags", ctypes.c_int),
        ("restorer", ctypes.c_void_p),
    )  # fmt: skip


_handlers: list[Any] = []  # A callback lives only as long as Python holds it.


def report_crashes(explain: Callable[[int | None, str], Fault | None]) -> None:
    """On Linux, print what a crash ran into before the process dies of it.

    `explain` gets the address, or None if the access may be misaligned, and a verb for it.
    Python's own handlers are given no address, so this one is installed through the C library.
    """
    if sys.platform != "linux":
        return
    libc, log = ctypes.CDLL(None), os.dup(2)

    def handle(number: int, info: Any, context: int) -> None:
        try:
            # x86 reports a misaligned vector as it does a wild pointer. The host tells them apart.
            is_protection = info[0].code == (
                _SI_KERNEL if number == signal.SIGSEGV else _BUS_ADRALN
            )
            if fault := explain(None if is_protection else info[0].address, _verb(context)):
                os.write(log, f"\n{LAST_WORDS}{json.dumps(fault._asdict())}\n".encode())
        finally:
            libc.sigaction(number, ctypes.byref(_SignalAction()), None)
            os.kill(os.getpid(), number)

    faulthandler.disable()  # A fork of pytest inherits it.
    _handlers.append(handler := _Handler(handle))
    for number in signal.SIGSEGV, signal.SIGBUS:
        libc.sigaction(number, None, ctypes.byref(earlier := _SignalAction()))
        if not earlier.handler:  # A sanitizer or a virtual machine keeps its own.
            libc.sigaction(number, ctypes.byref(_SignalAction(handler, b"", _SA_SIGINFO)), None)


def _verb(context: int) -> str:
    if platform.machine() != "x86_64":
        return "reaches"
    code = ctypes.c_size_t.from_address(context + _X86_ERROR_CODE_OFFSET).value
    return "writes" if code & _X86_IS_WRITE else "reads"
