"""`conformance run` beside hand-written pytest and the bare library calls, on the same checks.

python -m benchmarks.speed [ROUNDS]
"""

import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.rivals.calls import BACKENDS, geometries
from benchmarks.timing import CONFORMANCE, cost, write_cases

CASES = 5000
# Our workers run with these, so the rivals do too: spinning threads would slow them unfairly.
CALM = {"OMP_WAIT_POLICY": "PASSIVE", "OPENBLAS_NUM_THREADS": "1"}
RIVALS = Path(__file__).parent / "rivals"


def main(rounds: int) -> None:
    floor = sys.executable, RIVALS / "floor.py", CASES
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        contenders = {
            "floor": [(*floor, *BACKENDS[:-1]), (*floor, BACKENDS[-1])],
            "conformance": [
                (*CONFORMANCE, "run", write_cases(folder / "c.yaml", geometries(CASES)))
            ],
            "pytest": [
                (
                    sys.executable,
                    "-m",
                    "pytest",
                    "-q",
                    "-p",
                    "no:cacheprovider",
                    RIVALS / "by_hand.py",
                )
            ],
        }
        times = {name: [] for name in contenders}
        for _ in range(rounds):  # In turn, so that a change in the machine's load meets all three.
            for name, commands in contenders.items():
                times[name].append(cost(*commands, cwd=folder, CASES=str(CASES), **CALM).seconds)
    median = {name: statistics.median(seconds) for name, seconds in times.items()}
    for name, seconds in times.items():
        print(f"{name:12} {median[name]:6.2f} s  ({min(seconds):.2f} to {max(seconds):.2f})")
    print(f"{median['pytest'] / median['conformance']:.2f}x faster than pytest (goal: 4 or more)")
    print(f"{median['conformance'] / median['floor']:.2f}x the floor (goal: 1.3 or less)")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
