"""What a cell showed, in a form that holds from run to run.

`break_ties` chooses a cell's cause by the backend's other cells, so the choice depends on which
cases ran. Baselines and diffs therefore compare every cause that could have been chosen.
"""

from typing import NamedTuple

from conformance.reference.convention import Cause
from conformance.results.schema import Cell, Verdict


class Signature(NamedTuple):
    """A verdict with its causes."""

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
    """Return every signature that this cell could have had in a run with other cases."""
    possible = {Signature("differs", fit.causes) for fit in cell.explanations}
    if cell.inconclusive:
        possible.add(Signature("mismatch"))
    if cell.has_fault_cause:  # An overrun may crash in one run, and only spoil values in the next.
        possible |= {
            Signature(v, causes) for v in ("mismatch", "crash") for causes in (cell.causes, ())
        }
    return possible | {signature_of(cell)}
