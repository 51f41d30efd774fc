"""The fuzzer's cases a second on PyTorch, beside a hand-written Hypothesis test.

python -m benchmarks.fuzzer [ROUNDS]
"""

import os
import re
import statistics
import subprocess
import sys
import tempfile

from benchmarks.speed import CALM, RIVALS
from benchmarks.timing import CONFORMANCE

RIVAL = "Hypothesis"


def rate(command: tuple[object, ...], folder: str) -> float:
    arguments = list(map(str, command))
    done = subprocess.run(
        arguments, cwd=folder, env=os.environ | CALM, capture_output=True, text=True
    )
    return float(re.search(r"([\d,]+) a second", done.stdout)[1].replace(",", ""))


def main(rounds: int) -> None:
    fuzz = *CONFORMANCE, "fuzz", "--backend", "torch", "--seconds", 20
    contenders = {
        RIVAL: (sys.executable, RIVALS / "by_hypothesis.py", 5000),
        "fuzz": fuzz,
        "fuzz --jobs 1": (*fuzz, "--jobs", 1),
        "fuzz --op conv": (*fuzz, "--op", "conv"),
    }
    rates: dict[str, list[float]] = {name: [] for name in contenders}
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(rounds):
            for name, command in contenders.items():
                rates[name].append(rate(command, folder))
    for name, own in rates.items():
        ratio = statistics.median(own) / statistics.median(rates[RIVAL])
        spread = f"{min(own):,.0f} to {max(own):,.0f}"
        print(f"{name:15} {statistics.median(own):6,.0f} a second ({spread}), {ratio:.1f}x {RIVAL}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 3)
