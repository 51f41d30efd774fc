"""Decide each cell and the run. Nothing passes by being skipped."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from conformance.errors import FAILED, INCOMPLETE, PASSED
from conformance.results.findings import findings_of
from conformance.results.model import BackendRecord, CaseRecord, Cell, Results
from conformance.results.settle import settle
from conformance.text import first_few

Reason = tuple[int, str]


def is_accepted(cell: Cell, case: CaseRecord, strict: bool) -> bool:
    if cell.surprise:
        return False
    if cell.baselined or cell.verdict in ("agree", "unsupported"):
        return True
    if cell.declared:
        return not strict
    # A user whose own case meets a defect is affected by it, and must hear of it.
    return cell.defect is not None and case.shipped


def decide(results: Results) -> None:
    """Fill in each cell's `ok`, the findings, the status and its reasons."""
    cases = {case.id: case for case in results.cases}
    columns: dict[tuple[str, str], list[Cell]] = defaultdict(list)
    for cell in results.cells:
        columns[cell.backend, cell.environment].append(cell)
    reasons = list(_run_reasons(results))
    results.findings = []
    for backend in results.backends:
        column = columns[backend.name, backend.environment]
        settle(column)
        for cell in column:
            cell.ok = is_accepted(cell, cases[cell.case], backend.strict)
        results.findings += findings_of(column, cases)
        reasons += _backend_reasons(results, backend, column, share_judged(backend, column, cases))
        reasons += _gaps(results, backend, column)
    reasons += [reason for reason in results.carried if _is_news(reason, reasons)]
    # A failure is certain, whatever the missing part would have shown.
    results.status = min((status for status, _ in reasons), default=PASSED)
    if results.interrupted:
        results.status = INCOMPLETE
    results.reasons = [text for _, text in sorted(reasons, key=lambda reason: reason[0])]


def share_judged(
    backend: BackendRecord, column: list[Cell], cases: Mapping[str, CaseRecord]
) -> float:
    """Return the percentage of cells in which an answer was really put to the test.

    Shipped cases of an op or a rank that the backend has not opted in to do not count against it.
    Refusing invalid problems counts only beside some real answer, since any stub can refuse.
    """
    if (declared := backend.declaration) is not None:
        column = [
            cell
            for cell in column
            if cell.verdict != "unsupported"
            or not (case := cases[cell.case]).shipped
            or (case.layers[0].op in declared.ops and case.layers[0].rank in declared.ranks)
        ]
    on_valid = [cell.is_judged for cell in column if cases[cell.case].shape is not None]
    if not column or (on_valid and not any(on_valid)):
        return 0
    return 100 * sum(cell.is_judged for cell in column) / len(column)


def _run_reasons(results: Results) -> Iterator[Reason]:
    if results.interrupted:
        yield INCOMPLETE, "The run was interrupted, so these results are incomplete."
    elif not results.cases:
        yield INCOMPLETE, "No case was selected."
    for case in results.cases:
        for contradiction in case.unmet:
            yield FAILED, f"Case {case.id} has a wrong expectation: {contradiction}."


def _backend_reasons(
    results: Results, backend: BackendRecord, column: list[Cell], share: float
) -> Iterator[Reason]:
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
        yield FAILED, f"{name} has a stale baseline, which lists cases that do not exist: {gone}."
    if backend.unavailable is not None:
        yield INCOMPLETE, f"{name} is unavailable: {backend.unavailable}"
    elif results.cases and not share and not failed and not results.interrupted:
        yield INCOMPLETE, f"{name} had no case judged: each was unsupported or proved nothing."
    elif column and share < backend.require:
        yield (
            FAILED,
            f"{name} had {share:.4g}% of the cases judged; {backend.require:g}% are required.",
        )


def _is_news(carried: Reason, reasons: list[Reason]) -> bool:
    """A part can fail for a reason that the whole does not show, such as one shard's low share."""
    status, text = carried
    return not any(s == status and (s == FAILED or text.endswith(t)) for s, t in reasons)


def _gaps(results: Results, backend: BackendRecord, column: list[Cell]) -> Iterator[Reason]:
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
