"""Decide each cell and the run. Nothing passes by being skipped."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from conformance.analysis.analyse import analyse
from conformance.errors import FAILED, INCOMPLETE, PASSED
from conformance.gate.baseline import marked_against
from conformance.gate.baseline_file import Baseline
from conformance.gate.coverage import Coverage
from conformance.results.schema import BackendRecord, CaseRecord, Cell, Results
from conformance.support.text import first_few

Reason = tuple[int, str]


def gated(cell: Cell, case: CaseRecord, strict: bool, baseline: Baseline | None = None) -> Cell:
    """Return the cell with `ok` set. Without a baseline, any earlier baseline marks still count."""
    if baseline is not None:
        cell = marked_against(baseline, cell, case)
    return replace(cell, ok=_is_accepted(cell, case, strict))


def _is_accepted(cell: Cell, case: CaseRecord, strict: bool) -> bool:
    if cell.surprise:
        return False
    if cell.baselined or cell.verdict in ("agree", "unsupported"):
        return True
    if cell.declared:
        return not strict
    # A known defect is excused only on a shipped case. On a user's own case it affects the user.
    return cell.defect is not None and case.shipped


def decide(results: Results, baseline: Baseline | None = None) -> None:
    """Analyse and gate each column, and fill in the findings, the status and its reasons."""
    cases = {case.id: case for case in results.cases}
    indices: dict[tuple[str, str], list[int]] = defaultdict(list)
    for index, cell in enumerate(results.cells):
        indices[cell.backend, cell.environment].append(index)
    reasons = list(_run_reasons(results))
    results.findings = []
    for backend in results.backends:
        own = indices[backend.name, backend.environment]
        judged = [(cell := results.cells[index], cases[cell.case]) for index in own]
        analysis = analyse(judged, partial(gated, strict=backend.strict, baseline=baseline))
        column = analysis.cells
        for index, cell in zip(own, column, strict=True):
            results.cells[index] = cell
        results.findings += analysis.findings()
        reasons += _failures(backend, column)
        reasons += _shortfalls(results, backend, column, Coverage.of(backend, column, cases))
        reasons += _gaps(results, backend, column)
    reasons += [reason for reason in results.carried if _adds_information(reason, reasons)]
    # FAILED outranks INCOMPLETE, since no missing result could undo a failure.
    results.status = min((status for status, _ in reasons), default=PASSED)
    if results.interrupted:
        results.status = INCOMPLETE
    results.reasons = [text for _, text in sorted(reasons, key=lambda reason: reason[0])]


def _run_reasons(results: Results) -> Iterator[Reason]:
    if results.interrupted:
        yield INCOMPLETE, "The run was interrupted, so these results are incomplete."
    elif not results.cases:
        yield INCOMPLETE, "No case was selected."
    for case in results.cases:
        for contradiction in case.unmet:
            yield FAILED, f"Case {case.id} has a wrong expectation: {contradiction}."


def _failures(backend: BackendRecord, column: list[Cell]) -> Iterator[Reason]:
    name = backend.label
    failed = sum(not cell.ok and cell.verdict != "unavailable" for cell in column)
    if failed:
        yield FAILED, f"{name} fails {failed:,} of {len(column):,} cases."
    surprises = Counter(cell.surprise for cell in column if cell.surprise)
    for surprise, count in surprises.items():
        ids = (cell.case for cell in column if cell.surprise == surprise)
        yield FAILED, f"{name} departs from its baseline. {surprise}: {first_few(ids, count)}."
    if stale := backend.stale:
        gone = first_few(stale, len(stale))
        yield (
            FAILED,
            (
                f"{name} has a stale baseline, which lists cases that do not exist: {gone}. "
                "Run with --update-baseline to remove them."
            ),
        )


def _shortfalls(
    results: Results, backend: BackendRecord, column: list[Cell], coverage: Coverage
) -> Iterator[Reason]:
    name = backend.label
    if backend.unavailable is not None:
        yield INCOMPLETE, f"{name} is unavailable: {backend.unavailable}"
    elif column and not results.interrupted:
        is_sample = any(total > len(backend.shards) for _, total in backend.shards)
        has_failed = any(cell.has_failed for cell in column)
        for status, text in coverage.shortfalls(backend.require, has_failed, is_sample):
            yield status, f"{name} {text}"


def _adds_information(part_reason: Reason, reasons: list[Reason]) -> bool:
    """Say whether a merged part's reason is missing from the reasons of the whole run.

    A part can fail for a reason that the whole does not show, such as one shard's low coverage.
    """
    status, text = part_reason
    return not any(s == status and (s == FAILED or text.endswith(t)) for s, t in reasons)


def _gaps(results: Results, backend: BackendRecord, column: list[Cell]) -> Iterator[Reason]:
    """Yield a reason for missing results or missing shards."""
    if len(column) < backend.selected and not results.interrupted:
        count = f"{len(column):,} of its {backend.selected:,}"
        yield INCOMPLETE, f"{backend.label} has results for only {count} cases."
    if results.merged and backend.shards:
        total = backend.shards[0][1]
        if count_missing := total - len(backend.shards):
            missing = (
                f"{i}/{total}" for i in range(1, total + 1) if (i, total) not in backend.shards
            )
            yield (
                INCOMPLETE,
                f"{backend.label} is missing shard {first_few(missing, count_missing)}.",
            )
