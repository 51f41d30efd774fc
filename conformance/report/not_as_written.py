"""The user's own cases that a library cannot take as they are written."""

from collections import defaultdict
from collections.abc import Mapping

from conformance.results.schema import CaseRecord, Cell


def not_as_written(column: list[Cell], cases: Mapping[str, CaseRecord]) -> dict[str, list[str]]:
    """Return their ids, by the reason."""
    ids: dict[str, list[str]] = defaultdict(list)
    for cell in column:
        if cases[cell.case].shipped:
            continue
        if cell.verdict == "unsupported":
            ids[cell.detail].append(cell.case)
        elif "padding" in cell.emulated or "border" in cell.emulated:
            ids["the image must be padded before the call"].append(cell.case)
    return ids
