"""What changed between two columns of one backend. Verdicts are compared, never numbers."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from itertools import combinations
from operator import attrgetter
from typing import get_args

from msgspec.structs import replace

from conformance.analysis.signatures import is_unsearched, possible_signatures, signature_of
from conformance.backends.spec import without_interpreter
from conformance.results.schema import BackendRecord, Cell, Change, ChangeKind, Results
from conformance.results.versions import age_of, is_older

ABSENT = "not run"


def changes_within(results: Results, older: Collection[str] = ()) -> list[Change]:
    """Compare each cell of a backend with the latest earlier column that ran its case.

    Only where that one is known to be the older can a change be called a fix or a regression.
    """
    columns: dict[str, list[BackendRecord]] = defaultdict(list)
    for backend in sorted(results.backends, key=lambda backend: age_of(backend, older)):
        if backend.unavailable is None:
            columns[without_interpreter(backend.name)].append(backend)
    return [
        change
        if change.kind == "edited" or is_older(before, after, older)
        else replace(change, kind="differs")
        for own in columns.values()
        for before, after, cases in _neighbours(results, own)
        for change in _compare(results, before, results, after, cases)
    ]


def _neighbours(
    results: Results, columns: list[BackendRecord]
) -> Iterator[tuple[BackendRecord, BackendRecord, set[str]]]:
    """Yield pairs of columns, each with the cases that both ran and none between them did."""
    ran = [{cell.case for cell in results.column(column)} for column in columns]
    for first, second in combinations(range(len(columns)), 2):
        if cases := (ran[first] & ran[second]).difference(*ran[first + 1 : second]):
            yield columns[first], columns[second], cases


def changes_between(old: Results, new: Results) -> list[Change]:
    """Compare two runs, including the cases and the backends that only one of them has."""
    return [c for before, after in _pairs(old, new) for c in _compare(old, before, new, after)]


def _pairs(old: Results, new: Results) -> Iterator[tuple[BackendRecord, BackendRecord]]:
    """Pair columns by name and environment, and what is left of them by name alone."""
    left, right = list(old.backends), list(new.backends)
    for identify in attrgetter("label"), attrgetter("name"):
        for before in list(left):
            if after := next((b for b in right if identify(b) == identify(before)), None):
                left.remove(before)
                right.remove(after)
                yield before, after
    # A column that a run lacks has no cells there, so it pairs with itself.
    yield from ((backend, backend) for backend in left + right)


def _compare(
    old: Results,
    before: BackendRecord,
    new: Results,
    after: BackendRecord,
    only: Collection[str] | None = None,
) -> list[Change]:
    earlier = {cell.case: cell for cell in old.column(before) if before in old.backends}
    later = {cell.case: cell for cell in new.column(after) if after in new.backends}
    old_digests, digests = ({case.id: case.digest for case in r.cases} for r in (old, new))
    groups: dict[tuple[ChangeKind, str, str], list[Cell]] = defaultdict(list)
    for name, cell in (earlier | later).items():
        if only is not None and name not in only:
            continue
        if name not in later:
            groups["removed", "run", ABSENT].append(cell)
        elif (was := earlier.get(name)) is None:
            groups["added", ABSENT, "run" if cell.ok else str(signature_of(cell))].append(cell)
        elif not _is_same(was, cell):
            kind = _kind(was, cell) if old_digests[name] == digests[name] else "edited"
            shown = was if cell.verdict == "agree" else cell
            groups[kind, _label(was, cell), _label(cell, was)].append(shown)
    changes = [
        Change(
            backend=after.name,
            old_environment=before.environment,
            environment=after.environment,
            old_version=before.version,
            version=after.version,
            kind=kind,
            before=first,
            after=second,
            cases=tuple(cell.case for cell in cells),
            detail="" if "run" in (first, second) else cells[0].detail,
        )
        for (kind, first, second), cells in groups.items()
    ]
    return sorted(changes, key=lambda c: (get_args(ChangeKind).index(c.kind), -len(c.cases)))


def _label(cell: Cell, other: Cell) -> str:
    """Name a cell's outcome, and its declaration where nothing else sets it apart."""
    is_alike = signature_of(cell) == signature_of(other)
    if is_alike and cell.declared and not other.declared:
        return f"{signature_of(cell)}, as declared"
    return str(signature_of(cell))


def _is_same(old: Cell, new: Cell) -> bool:
    if old.is_right != new.is_right:
        return False
    if old.defect is not None and old.defect == new.defect:
        return True  # One defect shows in several ways: uninitialised memory may also crash.
    if (is_unsearched(old) or is_unsearched(new)) and old.is_wrong and new.is_wrong:
        return old.shape == new.shape
    if old.shape != new.shape and old.verdict == new.verdict != "agree":
        return False
    if old.verdict == new.verdict == "differs" and not (old.inconclusive and new.inconclusive):
        return not set(old.fitting_conventions).isdisjoint(new.fitting_conventions)
    return bool(possible_signatures(old) & possible_signatures(new))


def _kind(old: Cell, new: Cell) -> ChangeKind:
    # Declaring a difference does not fix it.
    is_only_declared = new.declared and old.verdict == "differs" and old.causes == new.causes
    if old.is_right == new.is_right or is_only_declared:
        return "changed"
    return "fixed" if new.is_right else "broken"
