"""One cell as a test: its status and its message, for JUnit XML and for pytest."""

from typing import Literal

from conformance.analysis.signatures import signature_of
from conformance.report.rerun import rerun_command
from conformance.results.schema import BackendRecord, CaseRecord, Cell

Status = Literal["passed", "failed", "unsupported", "expected failure"]


def status_of(cell: Cell) -> Status:
    if not cell.ok:
        return "failed"
    if cell.verdict == "unsupported" or cell.proves_nothing:
        return "unsupported"
    return "expected failure" if cell.baselined or cell.defect else "passed"


def why_skipped(cell: Cell) -> str:
    return f"{'proves nothing' if cell.proves_nothing else status_of(cell)}: {cell.detail}"


def headline(cell: Cell) -> str:
    return f"{signature_of(cell)}. {cell.surprise}" if cell.surprise else str(signature_of(cell))


def diagnosis(cell: Cell, case: CaseRecord, backend: BackendRecord) -> str:
    lines = headline(cell), cell.detail, f"rerun: {rerun_command(case, backend)}"
    return "\n".join(filter(None, lines))
