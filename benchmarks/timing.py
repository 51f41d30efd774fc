"""Time commands as a user would run them."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

CONFORMANCE = (sys.executable, "-m", "conformance")


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    """The peak memory of the largest single process."""


def cost(*commands, cwd: Path, statuses=(0,), **environment) -> Cost:
    """Run the commands side by side, and fail unless each ends as it should."""
    start, peak = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    running = [
        subprocess.Popen(list(map(str, command)), cwd=cwd, env=os.environ | environment, **quiet)
        for command in commands
    ]
    for process in running:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode, peak = os.waitstatus_to_exitcode(status), max(peak, usage.ru_maxrss)
        if process.returncode not in statuses:
            raise SystemExit(f"exit status {process.returncode} from {process.args}")
    return Cost(time.perf_counter() - start, peak / (1e6 if sys.platform == "darwin" else 1e3))


def write_cases(path: Path, geometries) -> Path:
    path.write_text(
        "cases:\n"
        + "".join(
            f"  - id: case-{number}\n    input: {{shape: [1, 1, {height}, {width}]}}\n"
            f"    kernel: {{shape: [1, 1, {k}, {k}]}}\n"
            f"    stride: {stride}\n    padding: {padding}\n"
            for number, (height, width, k, stride, padding) in enumerate(geometries)
        )
    )
    return path
