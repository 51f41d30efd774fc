"""What the top of the page says: each backend's counts, the findings by cause, and the changes."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from conformance.gate.coverage import Coverage
from conformance.report.not_as_written import not_as_written
from conformance.report.page.grid import STATES, Grid, State
from conformance.report.terminal import title
from conformance.results.schema import BackendRecord, Finding

_NARROWEST_BAR = 1.5


@dataclass(slots=True)
class Column:
    backend: BackendRecord
    counts: Counter[State]
    coverage: Coverage

    @property
    def bar(self) -> list[tuple[State, float, float]]:
        """Each state's start and width in percent. A single failure among thousands still shows."""
        least = self.counts.total() * _NARROWEST_BAR / 100
        widths = {state: max(self.counts[state], least) for state in STATES if self.counts[state]}
        scale, start, parts = 100 / (sum(widths.values()) or 1), 0.0, []
        for state, width in widths.items():
            parts.append((state, round(start, 2), round(width * scale, 2)))
            start += width * scale
        return parts


@dataclass(slots=True)
class Group:
    """The findings of every backend that have one cause."""

    title: str
    state: State
    findings: list[Finding]

    @property
    def count(self) -> int:
        return sum(finding.count for finding in self.findings)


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


def groups(grid: Grid) -> list[Group]:
    """Return new failures first, then what is accepted, each by its number of cells."""
    found: dict[tuple[State, str], list[Finding]] = defaultdict(list)
    for finding in grid.results.findings:
        state = grid.state_at(grid.place(finding.example, finding.backend, finding.environment))
        if state is not None and state != "unavailable":
            found[state, title(finding)].append(finding)
    return sorted(
        (Group(name, state, findings) for (state, name), findings in found.items()),
        key=lambda group: (group.state != "failed", -group.count),
    )
