"""What a cell showed, in a form that holds from run to run.

`settle` picks between rival explanations by a backend's other cells, so its pick depends on which
cases ran. Baselines and diffs therefore compare everything that a cell could have been settled as.
"""

from typing import NamedTuple

from conformance.meaning.convention import Cause
from conformance.results.model import Cell, Verdict


class Signature(NamedTuple):
    verdict: Verdict
    causes: tuple[Cause, ...] = ()

    def __str__(self) -> str:
        return f"{self.verdict}: {' + '.join(self.causes)}" if self.causes else self.verdict


def signature_of(cell: Cell) -> Signature:
    return Signature(cell.verdict, cell.causes)


def is_unsearched(cell: Cell) -> bool:
    """Say whether a run with fewer failures might have found this mismatch a cause."""
    return cell.verdict == "mismatch" and (cell.brief_search or cell.inconclusive)


def possible_signatures(cell: Cell) -> set[Signature]:
    possible = {Signature("differs", rival.causes) for rival in cell.explanations}
    if cell.inconclusive:
        possible.add(Signature("mismatch"))
    return possible | {signature_of(cell)}
