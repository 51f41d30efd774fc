"""Group a backend's cells by cause, so that a thousand red cells read as one finding."""

from collections import defaultdict
from collections.abc import Mapping
from itertools import compress
from typing import NamedTuple

from conformance.analysis.chance import failing_layer
from conformance.analysis.patterns import PatternFinder
from conformance.judge.failure_kinds import example_rank, kind_of
from conformance.reference.convention import Cause
from conformance.results.schema import CaseRecord, Cell, Finding
from conformance.support.text import sentence

# A group joins one with more causes unless that one is smaller by more than this factor.
_LARGEST_SIZE_RATIO = 20


class _Key(NamedTuple):
    ok: bool
    kind: str
    causes: frozenset[Cause] = frozenset()


def findings_of(column: list[Cell], cases: Mapping[str, CaseRecord]) -> list[Finding]:
    """Return one backend's findings: failures first, and the largest first."""
    contrast = PatternFinder([cases[c.case] for c in column if c.is_right])
    findings = []
    for cells in _groups(column, cases, contrast):
        named = [cell for cell in cells if not cell.inconclusive] or cells
        example = min(
            named,
            key=lambda cell: (
                -len(cell.causes),
                bool(cell.explanations),
                example_rank(cases[cell.case].layers, cases[cell.case].tags),
            ),
        )
        is_new_failure = example.has_failed and not example.ok and example.defect is None
        findings.append(
            Finding(
                backend=example.backend,
                environment=example.environment,
                verdict=example.verdict,
                causes=() if example.defect else example.causes,
                defect=example.defect,
                ok=example.ok,
                count=len(cells),
                example=example.case,
                detail=_detail(example),
                shared=str(contrast.pattern_of(_layers(cells, cases))) if is_new_failure else "",
                after=example.after,
                cases=tuple([cell.case for cell in cells]),
            )
        )
    return sorted(findings, key=lambda finding: (finding.ok, -finding.count))


def _detail(cell: Cell) -> str:
    """A cell that departs from the baseline fails for that reason, whatever its verdict."""
    if not cell.surprise:
        return cell.detail
    advice = "If the change is intended, run with --update-baseline."
    return " ".join(filter(None, [f"{cell.surprise}.", sentence(cell.detail), advice]))


def _layers(cells: list[Cell], cases: Mapping[str, CaseRecord]) -> list[CaseRecord]:
    return [failing_layer(cell, cases[cell.case]) for cell in cells]


def _groups(
    column: list[Cell], cases: Mapping[str, CaseRecord], contrast: PatternFinder
) -> list[list[Cell]]:
    groups: dict[_Key, list[Cell]] = defaultdict(list)
    for cell in column:
        if cell.surprise and not cell.has_failed:
            groups[_Key(cell.ok, f"{cell.surprise} {cell.verdict}")].append(cell)
        elif cell.defect:
            groups[_Key(cell.ok, cell.defect)].append(cell)
        elif cell.has_fault_cause:
            groups[_Key(cell.ok, f"{cell.causes} {cell.site}")].append(cell)
        elif cell.verdict == "differs":
            kind = "declared" if cell.declared else ""
            groups[_Key(cell.ok, kind, frozenset(cell.causes))].append(cell)
        elif cell.verdict != "agree":
            groups[_Key(cell.ok, kind_of(cell.verdict, cell.aspect, cell.detail))].append(cell)
    # One fault shows only some of its causes in some cases: a wrong border needs padding.
    for key in sorted((key for key in groups if not key.ok), key=lambda key: len(key.causes)):
        wider = [other for other in groups if other[:2] == key[:2] and key.causes < other.causes]
        largest = max((groups[other] for other in wider), key=len, default=[])
        if _LARGEST_SIZE_RATIO * len(largest) >= len(groups[key]):
            largest += groups.pop(key)
    merged = sorted(groups.values(), key=len, reverse=True)
    wrong = [cells for cells in merged if cells[0].is_wrong and not cells[0].defect]
    for own in [[cells for cells in wrong if cells[0].ok == ok] for ok in (False, True)]:
        _assign_inconclusive_cells(own, cases, contrast)
    return [cells for cells in merged if cells]


def _assign_inconclusive_cells(
    groups: list[list[Cell]], cases: Mapping[str, CaseRecord], contrast: PatternFinder
) -> None:
    """Move each case that is too small to tell its cause to the largest group that it fits."""
    doubtful = [cell for cells in groups for cell in cells if cell.inconclusive]
    if len(groups) < 2 or not doubtful:
        return
    for cells in groups:
        cells[:] = [cell for cell in cells if not cell.inconclusive]
    patterns = [contrast.pattern_of(_layers(cells, cases)) for cells in groups]
    # A group with a rule goes first, since one without would take every case.
    for pattern, cells in sorted(zip(patterns, groups, strict=True), key=lambda p: not p[0].rules):
        if cells:
            fits = pattern.covers(_layers(doubtful, cases))
            cells += compress(doubtful, fits)
            doubtful = list(compress(doubtful, ~fits))
    max(groups, key=len).extend(doubtful)
