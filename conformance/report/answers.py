"""Each backend's short answer on the flip, even kernels, the size rule and dropped edges."""

from dataclasses import dataclass, replace

from conformance.reference.problem import LINE_NAMES, Problem
from conformance.report.conventions import (
    ANCHOR,
    DROPPED,
    FLIP,
    SAME,
    SIZE,
    TRANSPOSED,
    Behaviour,
    Topic,
    conventions,
)
from conformance.report.grid import Grid
from conformance.results.schema import CaseRecord, Cell, Dropped
from conformance.support.text import counted, first_few, listed

QUESTIONS = FLIP, ANCHOR, SIZE, DROPPED


@dataclass(frozen=True)
class Answer:
    behaviour: Behaviour
    total: int
    """The number of cases that show any behaviour of the backend on this question."""
    place: int
    case: CaseRecord
    cell: Cell
    solved: Problem
    """These four are of the example."""

    @property
    def text(self) -> str:
        count, text = len(self.behaviour.rows), self.behaviour.text
        return (
            text if count == self.total else f"{text} in {count:,} of {counted(self.total, 'case')}"
        )

    def formula(self, of_reference: bool = False) -> str:
        """Return the size rule of an axis that differs, or else of one with a remainder."""
        due, axes = self.case.shape_rule, self.case.layers[-1].axes
        own = self.cell.shape_rule or due
        axis = max(range(len(due)), key=lambda n: (own[n] != due[n], axes[n].remainder > 0, n))
        return (due if of_reference else own)[axis]

    @property
    def has_composed_stride(self) -> bool:
        return "stride" in self.cell.emulated


def answers(grid: Grid) -> dict[Topic, list[Answer | None]]:
    """Return an answer for each question and column, or None where no case shows one."""
    topics = [*QUESTIONS, TRANSPOSED, SAME]
    entries = {line.topic: line.entries for line in conventions(grid, topics)}
    for column in range(grid.width):
        # A departure on a related topic must not go unsaid.
        if _departs(related := entries[TRANSPOSED][column]) and not _departs(entries[FLIP][column]):
            entries[FLIP][column] = _qualified(related, "when transposed")
        if _departs(related := entries[SAME][column]) and not entries[ANCHOR][column]:
            entries[ANCHOR][column] = _qualified(related, "with a stride")
    return {
        question: [_answer(grid, column, own) for column, own in enumerate(entries[question])]
        for question in QUESTIONS
    }


def _qualified(entries: list[Behaviour], condition: str) -> list[Behaviour]:
    return [replace(entry, text=f"{entry.text} ({condition})") for entry in entries]


def _departs(entries: list[Behaviour]) -> bool:
    return any(entry.departs and not entry.is_refusal for entry in entries)


def _answer(grid: Grid, column: int, entries: list[Behaviour]) -> Answer | None:
    if not entries or entries[0].is_refusal:
        return None
    # A departure is the answer even if it is rare, so that a summary never hides one.
    shown = next((entry for entry in entries if entry.departs), entries[0])
    place, case = shown.example * grid.width + column, grid.results.cases[shown.example]
    cell, total = grid.cells[place], sum(len(entry.rows) for entry in entries)
    assert cell is not None
    return Answer(shown, total, place, case, cell, grid.solved.get(place, case.layers[0]))


def dropped_text(dropped: Dropped) -> str:
    """Name the dropped lines, as in `row 27 and column 27`."""
    parts = [
        f"{noun}{'s' * (len(lines) > 1)} {first_few(map(str, lines), len(lines))}"
        for noun, lines in zip(LINE_NAMES[len(dropped)], dropped, strict=True)
        if lines
    ]
    return listed(parts) or "nothing"
