"""What guard pages and repeated calls cost: the default suite with them, and without.

python -m benchmarks.guards
"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from conformance.worker.native import HEADER

EXAMPLES = Path(__file__).parents[1] / "examples"
ROUNDS = 3


def seconds(backend: str, guards: str, folder: str) -> float:
    command = [sys.executable, "-m", "conformance", "run", "-b", backend, "--out", folder]
    environment = os.environ | {"CONFORMANCE_GUARDS": guards}
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True, env=environment)
    return time.perf_counter() - start


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        library, source = Path(folder, "libtiled.so"), EXAMPLES / "kernels" / "tiled.c"
        options = ["-O2", "-fopenmp", "-shared", "-fPIC", f"-I{HEADER.parent}"]
        subprocess.run(["cc", *options, source, "-o", library], check=True)
        backends = {"tiled.c": f"{library}:tiled_conv", "naive.py": f"{EXAMPLES}/naive.py:my_conv"}
        for name, backend in backends.items():
            rounds = [[seconds(backend, g, folder) for g in ("on", "off")] for _ in range(ROUNDS)]
            guarded, plain = map(statistics.median, zip(*rounds, strict=True))
            print(f"{name}: {guarded:.2f} s against {plain:.2f} s, {guarded / plain:.2f}x")


if __name__ == "__main__":
    main()
