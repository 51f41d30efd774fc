"""The gate's options, and their effect on a run. The command and the pytest plugin share this."""

import fcntl
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from conformance.backends.spec import with_absolute_paths
from conformance.errors import InputError, UsageError
from conformance.gate.baseline import LoadedCases, find_gone, update
from conformance.gate.baseline_file import Baseline, load_baseline, save_baseline
from conformance.gate.decide import decide
from conformance.results.schema import BackendRecord, Results


@dataclass(frozen=True)
class Policy:
    """The options that decide what passes."""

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
        self.read_baseline()  # Report a bad file before the run, not after it.

    def read_baseline(self, backends: Iterable[str] = ()) -> Baseline | None:
        if self.baseline is None:
            return None
        if os.path.exists(self.baseline):  # noqa: PTH110 - it takes any text without raising
            return _under_names(set(backends), load_baseline(self.baseline))
        if not self.update_baseline:
            raise InputError(f"there is no baseline {self.baseline}; --update-baseline makes one")
        return Baseline()

    def note_on(self, backend: BackendRecord) -> BackendRecord:
        """Copy these options into a backend's record, and return the record."""
        backend.strict, backend.require = self.strict, self.require
        backend.options = self.rerun_options
        return backend

    def apply(self, results: Results, loaded: LoadedCases) -> None:
        """Decide one run's results, after recording them in the baseline if that was asked."""
        for backend in results.backends:
            self.note_on(backend)
        if self.baseline and self.update_baseline and results.cells and not results.interrupted:
            self._update(self.baseline, results, loaded)
        baseline = self.read_baseline(backend.name for backend in results.backends)
        if self.baseline and baseline:
            _note_stale_entries(baseline, self.baseline.parent, results, loaded)
        decide(results, baseline)

    def _update(self, path: Path, results: Results, loaded: LoadedCases) -> None:
        decide(results)
        with _locked(path.parent):  # Shards and environments may update one file side by side.
            baseline = (
                self.read_baseline(backend.name for backend in results.backends) or Baseline()
            )
            update(baseline, path.parent, results, loaded)
            save_baseline(baseline, path)


def _under_names(names: set[str], baseline: Baseline) -> Baseline:
    """Let each backend find its entries, even if its path is written in another way."""
    spare = {with_absolute_paths(name): name for name in baseline.entries.keys() - names}
    for name in sorted(names - baseline.entries.keys()):
        if listed := spare.pop(with_absolute_paths(name), None):
            baseline.entries[name] = baseline.entries.pop(listed)
    return baseline


def _note_stale_entries(
    baseline: Baseline, folder: Path, results: Results, loaded: LoadedCases
) -> None:
    gone = find_gone(baseline, folder, [backend.name for backend in results.backends], loaded)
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
