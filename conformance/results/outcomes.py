"""What a cell showed, in a form that holds from run to run.

`settle` picks between rival explanations by a backend's other cells, so its pick depends on which
cases ran. Baselines and diffs therefore compare everything that a cell could have been settled as.
"""

from typing import NamedTuple

from conformance.meaning.convention import Cause
from conformance.results.model import Cell, Verdict


class Outcome(NamedTuple):
    verdict: Verdict
    causes: tuple[Cause, ...] = ()

    def __str__(self) -> str:
        return f"{self.verdict}: {' + '.join(self.causes)}" if self.causes else self.verdict


def outcome_of(cell: Cell) -> Outcome:
    return Outcome(cell.verdict, cell.causes)


def is_unsearched(cell: Cell) -> bool:
    """Say whether a run with fewer failures might have found this mismatch a cause."""
    return cell.verdict == "mismatch" and cell.brief_search


def is_wrong(cell: Cell) -> bool:
    return cell.verdict in ("differs", "mismatch") and not cell.declared


def possible_outcomes(cell: Cell) -> set[Outcome]:
    rivals = {Outcome("differs", rival.causes) for rival in cell.explanations}
    return {outcome_of(cell), *rivals, *[Outcome("mismatch")] * cell.inconclusive}
