"""How many planted faults the default suite catches, and how well diagnosis names them.

python -m benchmarks.faults [WORD...]    # The words select faults by name or family.
"""

import itertools
import os
import sys
from collections import Counter

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from benchmarks.planted import FAULTS, Fault
from conformance.analysis.analyse import analyse
from conformance.analysis.chance import CellWithCase
from conformance.backends.pool import Pool
from conformance.backends.spec import BackendSpec
from conformance.cases.case import Case
from conformance.cases.loader import load_cases
from conformance.results.schema import Cell
from conformance.running.runner import Runner

SIDE_BY_SIDE = 24  # Faults in one run share the reference's work.
WANTED_SHARE = 0.9


def failing_cells(faults: list[Fault], cases: list[Case]) -> list[list[Cell]]:
    columns: list[list[CellWithCase]] = [[] for _ in faults]
    with Pool(BackendSpec(fault.name, fault.function) for fault in faults) as pool:
        for case, cells in Runner(pool, verdicts_only=True).rows(cases):
            for fault, worker, column, cell in zip(
                faults, pool.workers, columns, cells, strict=True
            ):
                if cell.has_failed:
                    column.append((cell, case))
                    if not fault.causes:  # It has no name to get right, so one catch is enough.
                        worker.give_up("caught")
    return [analyse(column).cells for column in columns]


def naming(fault: Fault, column: list[Cell]) -> Counter[str]:
    """Count the cells that name the fault's causes, those that name others, and the rest.

    A case may show only some of the causes. A backend that raised has no output to explain. A tie
    is where two causes are the same thing for that shape, and the cell gives both.
    """

    def grade(cell: Cell) -> str:
        if cell.verdict != "differs":
            return "unexplained" if cell.verdict == "mismatch" else "raised"
        if set(cell.causes) <= fault.causes:
            return "right"
        is_tie = any(set(rival.causes) <= fault.causes for rival in cell.explanations)
        return "tied" if is_tie and not cell.inconclusive else "wrong"

    return Counter(map(grade, column))


def main(words: list[str]) -> int:
    faults = [
        f for f in FAULTS.values() if not words or any(w in f"{f.family} {f.name}" for w in words)
    ]
    cases, pending = load_cases(), iter(faults)
    planted, caught, total = Counter[str](), Counter[str](), Counter[str]()
    shares = []
    while batch := list(itertools.islice(pending, SIDE_BY_SIDE)):
        for fault, column in zip(batch, failing_cells(batch, cases), strict=True):
            planted[fault.family] += 1
            caught[fault.family] += bool(column)
            if not column:
                print(f"MISSED {fault.name}: {fault.summary}", flush=True)
            elif fault.causes:
                total += (grades := naming(fault, column))
                named = grades["right"] + grades["tied"]
                shares.append(named / max(grades.total() - grades["raised"], 1))
                if shares[-1] < WANTED_SHARE or grades["wrong"]:
                    others = [
                        c for c in column if c.verdict != "differs" or set(c.causes) - fault.causes
                    ]
                    first = max(
                        others,
                        key=lambda cell: (cell.verdict == "differs", cell.verdict == "mismatch"),
                    )
                    print(f"MISNAMED {fault.name}: {dict(grades)}")
                    print(f"  {first.case}: {first.detail}", flush=True)
    for family, count in planted.items():
        print(f"{family:20} {caught[family]:3} of {count} caught")
    print(f"caught: {caught.total()} of {planted.total()} ({caught.total() / planted.total():.1%})")
    if shares:
        print(
            f"named: {sum(share >= WANTED_SHARE for share in shares)} of {len(shares)} changes of "
            f"convention have the right cause in {WANTED_SHARE:.0%} of their failing cells; "
            f"the lowest share is {min(shares):.1%}\n"
            f"cells: {total['right']:,} right, {total['tied']} tied, "
            f"{total['unexplained']:,} unexplained, {total['raised']:,} raised\n"
            f"wrong claims: {total['wrong']}"
        )
    is_met = caught == planted and min(shares, default=1) >= WANTED_SHARE and not total["wrong"]
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
