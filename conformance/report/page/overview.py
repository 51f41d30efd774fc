"""What the page lists: each backend's counts, the failures, and the accepted differences."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from conformance.gate.coverage import Coverage
from conformance.report.extent import share_judged
from conformance.report.grid import STATES, Grid, State
from conformance.report.not_as_written import not_as_written
from conformance.report.terminal import title
from conformance.results.schema import BackendRecord, Finding

_NARROWEST_BAR = 1.5


@dataclass(slots=True)
class Column:
    backend: BackendRecord
    counts: Counter[State]
    coverage: Coverage

    @property
    def judged(self) -> str:
        return share_judged(self.backend, self.coverage)

    @property
    def bar(self) -> list[tuple[State, float, float]]:
        """Each state's start and width in percent. A single failure among thousands still shows."""
        total = self.counts.total()
        least = total * _NARROWEST_BAR / 100
        widths = {state: max(self.counts[state], least) for state in STATES if self.counts[state]}
        reached = total / max(self.backend.selected, total, 1)
        scale, start, parts = 100 * reached / (sum(widths.values()) or 1), 0.0, []
        for state, width in widths.items():
            parts.append((state, round(start, 2), round(width * scale, 2)))
            start += width * scale
        return parts


@dataclass(slots=True)
class PlacedFinding:
    """A finding, with where its cells are in the matrix."""

    finding: Finding
    title: str
    state: State
    column: int
    rows: list[int]
    place: int
    """The example's."""
    backend: BackendRecord


@dataclass(slots=True)
class Group:
    """The accepted findings of every backend that have one cause."""

    title: str
    state: State
    findings: list[PlacedFinding]

    @property
    def count(self) -> int:
        return sum(len(placed.rows) for placed in self.findings)


def columns(grid: Grid) -> list[Column]:
    cases = {case.id: case for case in grid.results.cases}
    return [
        Column(backend, grid.counts(number), Coverage.of(backend, grid.column(number), cases))
        for number, backend in enumerate(grid.results.backends)
    ]


def rewritten(grid: Grid) -> list[tuple[BackendRecord, str, list[str]]]:
    """Return the user's own cases that each library cannot express as they are written."""
    cases = {case.id: case for case in grid.results.cases}
    return [
        (backend, reason, ids)
        for number, backend in enumerate(grid.results.backends)
        for reason, ids in not_as_written(grid.column(number), cases).items()
    ]


def placed_findings(grid: Grid) -> list[PlacedFinding]:
    """Return the findings, the largest first."""
    results, found = grid.results, []
    for finding in results.findings:
        place = grid.place(finding.example, finding.backend, finding.environment)
        if place is not None and (state := grid.state_at(place)):
            column = place % grid.width
            rows = sorted(grid.rows[case] for case in finding.cases)
            backend = results.backends[column]
            found.append(
                PlacedFinding(finding, title(finding), state, column, rows, place, backend)
            )
    return sorted(found, key=lambda placed: -len(placed.rows))


def accepted_groups(findings: list[PlacedFinding]) -> list[Group]:
    found: dict[tuple[State, str], list[PlacedFinding]] = defaultdict(list)
    for placed in findings:
        if placed.finding.ok:
            found[placed.state, placed.title].append(placed)
    groups = [Group(name, state, own) for (state, name), own in found.items()]
    return sorted(groups, key=lambda group: -group.count)
