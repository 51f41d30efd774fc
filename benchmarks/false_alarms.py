"""Right implementations must raise no alarm, on the suite or on the fuzzer's cases.

python -m benchmarks.false_alarms [CASES]
"""

import os
import random
import sys
from collections import Counter
from collections.abc import Iterable

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

from benchmarks.planted import RIGHT
from conformance.backends.pool import Pool
from conformance.backends.spec import BackendSpec
from conformance.cases.case import Case
from conformance.cases.generator import draw
from conformance.cases.loader import load_cases
from conformance.cases.writer import definition_of
from conformance.running.runner import Runner
from conformance.tools.fuzzing.swarms import Swarms

MOST_SHOWN = 3


def alarms(title: str, pool: Pool, cases: Iterable[Case]) -> int:
    agreed, raised = Counter[str](), Counter[str]()
    kept: dict[str, Case] = {}
    remembered = (kept.setdefault(case.id, case) for case in cases)
    for record, cells in Runner(pool, verdicts_only=True).rows(remembered):
        case = kept.pop(record.id)
        for cell in cells:
            agreed[cell.backend] += cell.verdict == "agree"
            if cell.verdict not in ("agree", "unsupported"):
                raised[cell.backend] += 1
                if raised[cell.backend] <= MOST_SHOWN:
                    print(
                        f"ALARM {cell.backend}: {definition_of(case.layers[0])}\n  {cell.detail}",
                        flush=True,
                    )
    for name in RIGHT:
        print(f"{title:10} {name:16} {agreed[name]:8,} agree, {raised[name]} alarms", flush=True)
    return raised.total()


def fuzzed(pool: Pool, like: str, count: int, ops: tuple[str, ...]) -> Iterable[Case]:
    rng = random.Random(0)
    declaration = next(worker.declaration for worker in pool.workers if worker.spec.name == like)
    swarms = Swarms(declaration, rng, ops)
    return (draw(rng.choice, swarms.draw(1)[0]).case(str(number)) for number in range(count))


def main(count: int) -> int:
    adjoints = "conv-transpose", "grad-input", "grad-kernel"
    with Pool(BackendSpec(name, function) for name, function in RIGHT.items()) as pool:
        pool.require_available()
        total = alarms("suite", pool, load_cases())
        total += alarms("fuzzed", pool, fuzzed(pool, "im2col", count, ()))
        total += alarms("adjoints", pool, fuzzed(pool, "every-op", count // 5, adjoints))
    return 1 if total else 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 100_000))
