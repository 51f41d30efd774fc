"""Hold cells to a baseline, and bring a baseline up to date."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from conformance.casefile.loader import SUITE, load_cases
from conformance.gate.baseline_file import Baseline, Entry
from conformance.gate.defects import known_defects
from conformance.results.model import CaseRecord, Cell, Results
from conformance.results.signatures import Signature, is_unsearched, possible_signatures


@dataclass(frozen=True)
class Scope:
    """What a run read, before any selection."""

    paths: list[Path]
    ids: set[str]
    is_narrowed: bool
    """Only some of those cases were selected."""


def mark_against(baseline: Baseline, cell: Cell, case: CaseRecord) -> None:
    """Mark a cell as listed, or as a surprise. A new failure needs no mark to fail."""
    if _says_nothing(cell, case):
        return
    entry = baseline.entries.get(cell.backend, {}).get(cell.case)
    if entry is not None and _matches(entry, cell):
        cell.baselined = True
    elif cell.verdict == "unsupported":
        cell.surprise = "No longer supported, or new and not listed"
    elif entry is not None:
        was = Signature(entry.verdict, entry.causes)
        if not cell.is_right:
            cell.surprise = f"Changed cause (was {was})"
        elif not entry.flaky:
            cell.surprise = f"Unexpected pass (was {was})"


def find_gone(baseline: Baseline, folder: Path, backends: Iterable[str], scope: Scope) -> set[str]:
    """Return the cases listed for these backends that exist neither in the run nor outside it."""
    gone = {case for name in backends for case in baseline.entries.get(name, ())} - scope.ids
    sources = [folder / path for path in sorted(baseline.paths)]
    for source in [*sources, SUITE] if baseline.suite else sources:
        if gone and os.path.exists(source):  # noqa: PTH110 - it takes any text without raising
            gone -= {case.id for case in load_cases([source], slow=True)}
    return gone


def update(baseline: Baseline, folder: Path, results: Results, scope: Scope) -> None:
    """Record decided results. What did not run, and what people wrote, stays."""
    cases = {case.id: case for case in results.cases}
    for backend in results.backends:
        listed = baseline.entries.setdefault(backend.name, {})
        by_reason: dict[str | None, Entry] = {
            e.because: e for e in listed.values() if e.because and not e.flaky
        }
        for cell in results.column(backend):
            old = listed.get(cell.case)
            if _says_nothing(cell, cases[cell.case]):
                continue
            if cell.verdict == "unsupported":
                listed[cell.case] = _entry(cell, old or by_reason.get(_because(cell)))
            elif not cell.ok:
                listed[cell.case] = old if old and _matches(old, cell) else _entry(cell, old)
            elif old and not old.flaky:
                del listed[cell.case]
    if not scope.is_narrowed:
        ran = [backend.name for backend in results.backends if backend.unavailable is None]
        for case in find_gone(baseline, folder, ran, scope):
            for name in ran:
                baseline.entries[name].pop(case, None)
    _record_sources(baseline, folder, scope.paths)


def _says_nothing(cell: Cell, case: CaseRecord) -> bool:
    """A missing library is never baselined, and known defects come and go with the processor."""
    return cell.verdict == "unavailable" or (cell.defect is not None and case.shipped)


def _matches(entry: Entry, cell: Cell) -> bool:
    if entry.defect is not None and entry.defect == cell.defect:
        return True
    if entry.unsearched or (entry.verdict == "differs" and is_unsearched(cell)):
        return cell.is_wrong
    return Signature(entry.verdict, entry.causes) in possible_signatures(cell)


def _entry(cell: Cell, notes: Entry | None) -> Entry:
    assert cell.verdict != "agree" and cell.verdict != "unavailable"  # noqa: PT018
    is_flaky = any(d.id == cell.defect and (d.cpu or d.facts) for d in known_defects())
    entry = Entry(cell.verdict, cell.causes, cell.defect, is_unsearched(cell), _because(cell))
    notes = notes or entry
    return replace(entry, reason=notes.reason, link=notes.link, flaky=is_flaky or notes.flaky)


def _because(cell: Cell) -> str | None:
    return cell.detail if cell.verdict == "unsupported" else None


def _record_sources(baseline: Baseline, folder: Path, paths: list[Path]) -> None:
    folder, suite = folder.resolve(), SUITE.resolve()
    sources = {Path(os.path.normpath(folder / path)) for path in baseline.paths}
    sources = {*filter(os.path.exists, sources), *(path.resolve() for path in paths)}
    baseline.suite |= any(source.is_relative_to(suite) for source in sources)
    baseline.paths = {
        os.path.relpath(source, folder)
        for source in sources
        if not source.is_relative_to(suite) and sources.isdisjoint(source.parents)
    }
