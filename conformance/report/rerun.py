"""The command that runs one case again, with every option that bears on its verdict."""

import os
import shlex
from pathlib import Path

from conformance.backends.pool import DEFAULT_TIMEOUT
from conformance.results.schema import BackendRecord, CaseRecord


def rerun_options(out: Path | None, baseline: Path | None, timeout: float) -> tuple[str, ...]:
    """Return the options that bear on a verdict, and a folder that spares this run's report."""
    words = ["--baseline", os.fspath(baseline)] if baseline else []
    words += ["--timeout", f"{timeout:g}"] if timeout != DEFAULT_TIMEOUT else []
    return (*words, *(["--out", os.fspath(out / "rerun")] if out else []))


def rerun_command(case: CaseRecord, backend: BackendRecord) -> str:
    options = backend.options
    has_folder = options[-2:-1] == ("--out",)
    if backend.in_python:
        folder = f"out={options[-1]!r}, " if has_folder else ""
        return f"the same call with {folder}ids=[{case.id!r}]"
    path = [case.file] if case.file else []
    words = ["conformance", "run", *path, "--backend", backend.name, "--case", case.id]
    words += [*["--strict"] * backend.strict, *options]
    return shlex.join(words if has_folder else [*words, "--out", "reports/rerun"])
