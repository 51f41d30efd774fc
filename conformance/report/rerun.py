"""The command that runs one case again, with every option that bears on its verdict."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path

from conformance.backends.pool import DEFAULT_TIMEOUT
from conformance.results.schema import BackendRecord, CaseRecord


def rerun_options(out: Path | None, baseline: Path | None, timeout: float) -> tuple[str, ...]:
    """Return the options that bear on a verdict, and a folder that spares this run's report."""
    words = ["--baseline", os.fspath(baseline)] if baseline else []
    words += ["--timeout", f"{timeout:g}"] if timeout != DEFAULT_TIMEOUT else []
    return (*words, *(["--out", os.fspath(out / "rerun")] if out else []))


def rerun_command(
    case: CaseRecord, backend: BackendRecord, after: Sequence[CaseRecord] = ()
) -> str:
    """`after` has the earlier cases without which this one passes."""
    options, cases = backend.options, [*after, case]
    has_folder = options[-2:-1] == ("--out",)
    if backend.in_python:
        folder = f"out={options[-1]!r}, " if has_folder else ""
        return f"the same call with {folder}ids={[case.id for case in cases]}"
    paths = dict.fromkeys(case.file for case in cases if case.file)
    words = ["conformance", "run", *paths, "--backend", backend.name]
    words += [word for case in cases for word in ("--case", case.id)]
    words += [*["--strict"] * backend.strict, *options]
    return shlex.join(words if has_folder else [*words, "--out", "reports/rerun"])
