"""The gate's options, and their effect on a run. The command and the pytest plugin share this."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from conformance.errors import InputError, UsageError
from conformance.gate.baseline import Scope, find_gone, mark_against, update
from conformance.gate.baseline_file import Baseline, load_baseline, save_baseline
from conformance.gate.decide import decide
from conformance.results.model import BackendRecord, Results


@dataclass(frozen=True)
class Policy:
    strict: bool = False
    require: float | None = None
    baseline: Path | None = None
    update_baseline: bool = False
    rerun_options: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.require is not None and not 0 <= self.require <= 100:
            raise UsageError("`require` is a percentage, from 0 to 100")
        if self.update_baseline and self.baseline is None:
            raise UsageError("to update a baseline, name its file with the option `baseline`")
        self.read_baseline()  # A bad file is better heard of before the run.

    def read_baseline(self) -> Baseline | None:
        if self.baseline is None:
            return None
        if os.path.exists(self.baseline):  # noqa: PTH110 - it takes any text without raising
            return load_baseline(self.baseline)
        if not self.update_baseline:
            raise InputError(f"there is no baseline {self.baseline}; --update-baseline makes one")
        return Baseline()

    def note_on(self, backend: BackendRecord) -> BackendRecord:
        backend.strict, backend.require = self.strict, self.require
        backend.options = self.rerun_options
        return backend

    def apply(self, results: Results, scope: Scope) -> None:
        """Decide one run's results, after recording them in the baseline if that was asked."""
        for backend in results.backends:
            self.note_on(backend)
        if self.baseline is not None:
            if self.update_baseline and results.cells and not results.interrupted:
                self._update(self.baseline, results, scope)
            self._compare(self.baseline.parent, results, scope)
        decide(results)

    def _update(self, path: Path, results: Results, scope: Scope) -> None:
        decide(results)
        with _locked(path.parent):  # Shards and environments may update one file side by side.
            baseline = self.read_baseline() or Baseline()
            update(baseline, path.parent, results, scope)
            save_baseline(baseline, path)

    def _compare(self, folder: Path, results: Results, scope: Scope) -> None:
        baseline = self.read_baseline() or Baseline()
        cases = {case.id: case for case in results.cases}
        for cell in results.cells:
            mark_against(baseline, cell, cases[cell.case])
        gone = find_gone(baseline, folder, [backend.name for backend in results.backends], scope)
        for backend in results.backends:
            backend.stale = tuple(sorted(gone.intersection(baseline.entries.get(backend.name, ()))))


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
