"""Import three of Keras's models, time each on each backend, and name PyTorch's problem layers.

python benchmarks/models.py [--weights] [--out DIR] [--backend NAME]...
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import conformance

MODELS = ("ResNet50", "MobileNetV2", "EfficientNetB0")
BACKENDS = ("torch", "tensorflow", "onnxruntime")
LIMIT_SECONDS = 30


def import_cases(name: str, folder: Path, weights: bool) -> Path:
    import keras

    model, path = getattr(keras.applications, name)(weights=None), folder / f"{name}.yaml"
    start = time.perf_counter()
    imported = conformance.import_model(model, out=path, weights=weights)
    print(f"{str(imported).splitlines()[0]} {time.perf_counter() - start:.1f} s")
    return path


def run_cases(path: Path, backend: str) -> bool:
    """Time the whole command, with the library's start, and return whether it met the limit."""
    out = path.with_name(f"{path.stem}-{backend}")
    command = [sys.executable, "-m", "conformance", "run", path, "--backend", backend, "--out", out]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    if done.returncode not in (0, 1):
        print(f"  {backend}: {done.stderr or done.stdout}")
        return False
    cells = json.loads((out / "results.json").read_text())["cells"]
    verdicts = ", ".join(f"{n} {v}" for v, n in Counter(c["verdict"] for c in cells).items())
    print(f"  {backend:12}{seconds:5.1f} s  load {os.getloadavg()[0]:.1f}  {verdicts}")
    for cell in cells:
        if cell["verdict"] != "agree" or "padding" in cell["emulated"]:
            emulated = "".join(f", {step} emulated" for step in cell["emulated"])
            print(f"    {cell['case']}: {cell['verdict']}{emulated}")
    return done.returncode == 0 and seconds < LIMIT_SECONDS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--weights", action="store_true", help="use the models' own kernels")
    parser.add_argument("--out", type=Path, default=Path("reports/models"))
    parser.add_argument("--backend", action="append")
    options = parser.parse_args()
    passed = []
    for name in MODELS:
        path = import_cases(name, options.out, options.weights)
        passed += [run_cases(path, backend) for backend in options.backend or BACKENDS]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
