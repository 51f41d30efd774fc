"""What a worker's log and its threads tell of how it died."""

import re
import signal
from pathlib import Path

import msgspec

from conformance.backends.messages import Fault
from conformance.worker import LAST_WORDS

_LAST_LINES, _LONGEST = 3, 600
_SANITIZER_SUMMARY = re.compile(r"^SUMMARY: \w+Sanitizer: .*", re.MULTILINE)
_OVERRUN = re.compile(r"buffer-(over|under)flow")
_FAULT_MASKS = [f"SigBlk:\t{1 << number - 1:016x}" for number in (signal.SIGSEGV, signal.SIGBUS)]


def last_words(log: bytes) -> tuple[str, Fault | None]:
    """Return the part of a log that is worth showing, and the fault that it names."""
    text = log.decode(errors="replace")
    if found := re.search(f"^{LAST_WORDS}(.*)$", text, re.MULTILINE):
        return "", msgspec.json.decode(found[1], type=Fault)
    if summaries := _SANITIZER_SUMMARY.findall(text):
        summary = summaries[-1][:_LONGEST]
        return summary, Fault("out-of-bounds", "") if _OVERRUN.search(summary) else None
    return " | ".join(text[-_LONGEST:].strip().splitlines()[-_LAST_LINES:]), None


def is_stuck_in_a_fault(pid: int) -> bool:
    """Say whether a thread has faulted and cannot report it.

    Its handler needs Python's lock, which a thread that waits for it may hold for ever. Inside the
    handler, the fault's own signal is the only one that is blocked.
    """
    try:
        statuses = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status")]
    except OSError:
        return False
    return any(mask in status for status in statuses for mask in _FAULT_MASKS)
