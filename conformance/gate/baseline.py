"""Compare cells with a baseline, and bring a baseline up to date."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from conformance.analysis.defects import known_defects
from conformance.analysis.signatures import Signature, is_unsearched, possible_signatures
from conformance.cases.loader import load_cases
from conformance.cases.tensor_files import SUITE
from conformance.gate.baseline_file import Baseline, Entry, Extent, Listing
from conformance.judge.failure_kinds import without_particulars
from conformance.results.schema import CaseRecord, Cell, Damage, Results

# Rounding and threads change a failure a little from run to run. Only a change beyond these factors
# counts as a different failure.
_WRONG_COUNT_FACTOR = 2
_ERROR_SIZE_FACTOR = 4
# Format 1 also gave these causes to some unexplained errors that were small, or not finite.
_NAMED_BY_CHANCE = (("precision",), ("non-finite",))


@dataclass(frozen=True)
class LoadedCases:
    """The files and the case ids that a run loaded, before any selection."""

    paths: list[Path]
    ids: set[str]
    is_narrowed: bool
    """Only some of those cases were selected."""


def marked_against(baseline: Baseline, cell: Cell, case: CaseRecord) -> Cell:
    """Return the cell marked as `baselined`, or with a `surprise` if it departs from the baseline.

    A new failure gets neither mark, since it fails anyway.
    """
    if _is_exempt(cell, case):
        return cell
    listing = baseline.entries.get(cell.backend, {}).get(cell.case)
    if listing is None or not _has_verdict(listing.entry, cell):
        return replace(cell, surprise=_surprise(listing, cell, case))
    if change := _change(listing, cell):
        return replace(cell, surprise=f"Fails in another way ({change})")
    return replace(cell, baselined=True)


def _surprise(listing: Listing | None, cell: Cell, case: CaseRecord) -> str:
    # Declining an invalid problem is correct, so it needs no entry.
    if cell.verdict == "unsupported":
        return "Declined, but not listed as unsupported" if case.shape is not None else ""
    if listing is None:
        return ""
    was = Signature(listing.entry.verdict, listing.entry.causes)
    if not cell.is_right:
        return f"Changed cause (was {was})"
    return "" if listing.may_pass else f"Unexpected pass (was {was})"


def find_gone(
    baseline: Baseline, folder: Path, backends: Iterable[str], loaded: LoadedCases
) -> set[str]:
    """Return the cases that are listed for these backends but no longer exist.

    A case exists if this run loaded it, or if it is in a file that the baseline was made from.
    """
    gone = {case for name in backends for case in baseline.entries.get(name, ())} - loaded.ids
    sources = [folder / path for path in sorted(baseline.paths)]
    for source in [*sources, SUITE] if baseline.suite else sources:
        if gone and os.path.exists(source):  # noqa: PTH110 - it takes any text without raising
            gone -= {case.id for case in load_cases([source], slow=True)}
    return gone


def update(baseline: Baseline, folder: Path, results: Results, loaded: LoadedCases) -> None:
    """Record decided results in the baseline. Notes, and cases that did not run, are kept."""
    cases = {case.id: case for case in results.cases}
    for backend in results.backends:
        listed = baseline.entries.setdefault(backend.name, {})
        entries = (listing.entry for listing in listed.values())
        by_reason = {e.because: e for e in entries if e.because and not e.flaky}
        for cell in results.column(backend):
            old = listed.get(cell.case)
            if _is_exempt(cell, cases[cell.case]):
                continue
            if cell.verdict == "unsupported":
                listed[cell.case] = _listing(cell, old.entry if old else by_reason.get(cell.detail))
            elif not cell.ok:
                is_current = old and _has_verdict(old.entry, cell) and not _change(old, cell)
                if not (old and is_current and (old.entry.aspects or not cell.damage)):
                    listed[cell.case] = _listing(cell, old.entry if old else None)
            elif old and not old.entry.flaky:
                del listed[cell.case]
    if not loaded.is_narrowed:
        ran = [backend.name for backend in results.backends if backend.unavailable is None]
        for case in find_gone(baseline, folder, ran, loaded):
            for name in ran:
                baseline.entries[name].pop(case, None)
    _record_sources(baseline, folder, loaded.paths)


def _is_exempt(cell: Cell, case: CaseRecord) -> bool:
    """Say whether a cell stays out of baselines.

    A missing library is never baselined. Nor is a known defect on a shipped case, since such
    defects depend on the processor.
    """
    return cell.verdict == "unavailable" or (cell.defect is not None and case.shipped)


def _has_verdict(entry: Entry, cell: Cell) -> bool:
    """Say whether the cell has the entry's verdict and causes, or its known defect."""
    if entry.defect is not None and entry.defect == cell.defect:
        return True
    if entry.unsearched or (entry.verdict == "differs" and is_unsearched(cell)):
        return cell.is_wrong
    if not entry.aspects and entry.causes in _NAMED_BY_CHANCE and cell.verdict == "mismatch":
        return cell.aspect == "values"
    return Signature(entry.verdict, entry.causes) in possible_signatures(cell)


def _change(listing: Listing, cell: Cell) -> str | None:
    """Say how a failure departs from the one that is listed."""
    entry, extent, damage = listing.entry, listing.extent, cell.damage
    if damage is None or not entry.aspects or (entry.defect and entry.defect == cell.defect):
        return None
    if new := [aspect for aspect in damage.aspects if aspect not in entry.aspects]:
        return f"{' and '.join(new)}, where the baseline lists {' and '.join(entry.aspects)}"
    if entry.message not in (None, _message(cell)):
        return "it raises another error, or changes another argument"
    if extent.shape not in (None, cell.shape):
        return "its output has another shape"
    if extent.wrong is not None and damage.wrong > _WRONG_COUNT_FACTOR * extent.wrong + 1:
        return "many more values are wrong"
    if extent.error and damage.error and not entry.flaky:
        ratio = damage.error / extent.error
        if not 1 / _ERROR_SIZE_FACTOR <= ratio <= _ERROR_SIZE_FACTOR:
            return f"the error is far {'larger' if ratio > 1 else 'smaller'}"
    return None


def _listing(cell: Cell, notes: Entry | None) -> Listing:
    assert cell.verdict != "agree" and cell.verdict != "unavailable"  # noqa: PT018
    damage = cell.damage or Damage(aspects=())
    defect = known_defects().get(cell.defect or "")
    entry = Entry(
        cell.verdict,
        cell.causes,
        damage.aspects,
        _message(cell),
        cell.defect,
        is_unsearched(cell),
        because=cell.detail if cell.verdict == "unsupported" else None,
        reason=notes.reason if notes else None,
        link=notes.link if notes else None,
        flaky=bool((defect and defect.needs) or (notes and notes.flaky)),
    )
    extent = Extent(
        damage.wrong or None,
        float(f"{min(damage.error, 1e308):.2g}") or None,
        cell.shape if "shape" in damage.aspects else None,
    )
    return Listing(entry, extent)


def _message(cell: Cell) -> str | None:
    has_message = cell.verdict == "error" or cell.aspect == "arguments"
    return without_particulars(cell.detail) if has_message else None


def _record_sources(baseline: Baseline, folder: Path, paths: list[Path]) -> None:
    """Add the run's paths to the baseline, without deleted ones or those inside a listed folder."""
    folder, suite = folder.resolve(), SUITE.resolve()
    sources = {Path(os.path.normpath(folder / path)) for path in baseline.paths}
    sources = {*filter(os.path.exists, sources), *(path.resolve() for path in paths)}
    baseline.suite |= any(source.is_relative_to(suite) for source in sources)
    baseline.paths = {
        os.path.relpath(source, folder)
        for source in sources
        if not source.is_relative_to(suite) and sources.isdisjoint(source.parents)
    }
