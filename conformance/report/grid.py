"""Lay the cells out as cases by backends, and reduce each to what the matrix shows of it."""

from collections import Counter, defaultdict
from typing import Literal

from msgspec import Struct

from conformance.reference.convention import Cause, problem_under
from conformance.reference.problem import Problem, Shape
from conformance.report.rerun import rerun_command
from conformance.results.pictures import Box, Picture
from conformance.results.schema import Cell, Dropped, Flip, Results, Verdict

State = Literal["failed", "unavailable", "defect", "baselined", "differs", "agree", "unsupported"]
STATES: dict[State, tuple[str, str]] = {
    "agree": ("✓", "agree"),
    "differs": ("≈", "differ as declared"),
    "defect": ("◆", "known defect"),
    "baselined": ("◇", "in the baseline"),
    "unsupported": ("○", "unsupported"),
    "unavailable": ("∅", "unavailable"),
    "failed": ("✕", "failed"),
}
"""What a cell means for the run, with its symbol and the words that follow a count."""

MISSING = -1
"""The code of a cell that a merged or interrupted run lacks."""


class Appearance(Struct, frozen=True, omit_defaults=True, gc=False):
    """Few cells differ in these, so the matrix is a list of small codes."""

    verdict: Verdict
    causes: tuple[Cause, ...]
    ok: bool
    defect: str | None
    baselined: bool
    flip: Flip
    emulated: bool
    proves_nothing: bool
    is_surprise: bool
    """It departs from the baseline."""
    shape: Shape | Literal["same"] | None
    dropped: Dropped | Literal["same"] | None


def state_of(look: Appearance) -> State:
    if look.verdict == "unavailable":
        return "unavailable"
    if not look.ok:
        return "failed"
    if look.verdict == "agree" or look.verdict == "unsupported":
        return look.verdict
    return "defect" if look.defect else "baselined" if look.baselined else "differs"


class Grid:
    """Lists here run through the matrix row by row: a cell's place is `row * width + column`."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.width = width = len(results.backends)
        self.rows = rows = {case.id: number for number, case in enumerate(results.cases)}
        self.columns = columns = {
            (b.name, b.environment): number for number, b in enumerate(results.backends)
        }
        self.cells: list[Cell | None] = [None] * (width * len(results.cases))
        self.codes = [MISSING] * len(self.cells)
        self.solved: dict[int, Problem] = {}
        """The problem that a backend really solved, where that is not the one it was given."""
        looks: dict[Appearance, int] = {}
        for cell in results.cells:
            case = results.cases[row := rows[cell.case]]
            place = row * width + columns[cell.backend, cell.environment]
            look = Appearance(
                cell.verdict,
                cell.causes,
                cell.ok,
                cell.defect,
                cell.baselined,
                cell.flip,
                bool(cell.emulated),
                cell.proves_nothing,
                bool(cell.surprise),
                "same" if cell.shape == case.shape else cell.shape,
                "same" if cell.dropped == case.dropped else cell.dropped,
            )
            self.cells[place], self.codes[place] = cell, looks.setdefault(look, len(looks))
            if cell.convention is not None:
                given = case.layers[cell.layer]
                if (solved := problem_under(cell.convention, given)) != given:
                    self.solved[place] = solved
        self.looks = list(looks)
        self.pictures_of_layers: dict[int, list[Picture]] = defaultdict(list)
        self.pictures: dict[int, Picture] = {}
        """In a stack, that of the layer which the verdict is about."""
        for picture in results.gallery.pictures:
            own = self.place(picture.case, picture.backend, picture.environment)
            if own is not None and (shown := self.cells[own]):
                self.pictures_of_layers[own].append(picture)
                if own not in self.pictures or picture.scene.layer == shown.layer:
                    self.pictures[own] = picture

    def boxes(self, place: int) -> dict[str, Box]:
        """Return the stored numbers of a cell, by name."""
        numbers = self.pictures[place].tensors if place in self.pictures else {}
        return {name: self.results.gallery.tensors[number] for name, number in numbers.items()}

    def place(self, case: str, backend: str, environment: str) -> int | None:
        row, column = self.rows.get(case), self.columns.get((backend, environment))
        return None if row is None or column is None else row * self.width + column

    def rerun(self, place: int) -> str:
        cases, cell = self.results.cases, self.cells[place]
        row, column = divmod(place, self.width)
        after = [cases[self.rows[name]] for name in (cell.after if cell else ())]
        return rerun_command(cases[row], self.results.backends[column], after)

    def state_at(self, place: int | None) -> State | None:
        code = MISSING if place is None else self.codes[place]
        return None if code == MISSING else state_of(self.looks[code])

    def column(self, number: int) -> list[Cell]:
        return [cell for cell in self.cells[number :: self.width] if cell is not None]

    def counts(self, column: int) -> Counter[State]:
        counts: Counter[State] = Counter()
        for code, count in Counter(self.codes[column :: self.width]).items():
            if code != MISSING:
                counts[state_of(self.looks[code])] += count
        return counts
