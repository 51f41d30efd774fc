"""The one step between judging and the gate. The command, pytest and the fuzzer all take it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from conformance.analysis.chance import CellWithCase, chance_fits, marked_as_chance
from conformance.analysis.defects import with_defect_named
from conformance.analysis.findings import findings_of
from conformance.analysis.ties import break_ties
from conformance.reference.convention import Cause
from conformance.results.schema import CaseRecord, Cell, Finding


@dataclass(frozen=True)
class Analysis:
    """One backend's cells with their final causes, each beside its case."""

    column: list[CellWithCase]
    chance_causes: set[tuple[Cause, ...]]
    """The causes that only fit by chance."""

    @property
    def cells(self) -> list[Cell]:
        return [cell for cell, _ in self.column]

    def findings(self) -> list[Finding]:
        return findings_of(self.cells, {case.id: case for _, case in self.column})


def analyse(
    column: Sequence[CellWithCase],
    accept: Callable[[Cell, CaseRecord], Cell] = lambda cell, _: cell,
) -> Analysis:
    """Return one backend's cells with their final causes. Analysing them again is safe.

    Each cell was judged alone, but the backend's other cells help to choose its cause. `accept`
    comes from the gate and sets each cell's `ok`, by which the findings are grouped.
    """
    named = [(with_defect_named(cell), case) for cell, case in column]
    doubted = chance_fits(named)
    cells = break_ties([marked_as_chance(cell, case, doubted) for cell, case in named])
    pairs = zip(cells, column, strict=True)
    return Analysis([(accept(cell, case), case) for cell, (_, case) in pairs], doubted)
