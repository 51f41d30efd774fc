"""One cell as a test: its status and its message, for JUnit XML and for pytest."""

from typing import Literal

from conformance.report.text import rerun_command
from conformance.results.model import Case, Cell
from conformance.results.outcomes import outcome_of

Status = Literal["passed", "failed", "unsupported", "expected failure"]


def status_of(cell: Cell) -> Status:
    if not cell.ok:
        return "failed"
    if cell.verdict == "unsupported":
        return "unsupported"
    return "expected failure" if cell.baselined or cell.defect else "passed"


def headline(cell: Cell) -> str:
    return f"{outcome_of(cell)}. {cell.surprise}" if cell.surprise else str(outcome_of(cell))


def diagnosis(cell: Cell, case: Case) -> str:
    lines = headline(cell), cell.detail, f"rerun: {rerun_command(case, cell.backend)}"
    return "\n".join(filter(None, lines))
