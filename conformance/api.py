"""The Python API: `conformance.run`, which the `run` command calls, and `assert_conforms`."""

import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from conformance.backends.pool import DEFAULT_TIMEOUT, Pool
from conformance.backends.spec import BackendLike, BackendSpec, parse_specs
from conformance.cases.case import Case
from conformance.cases.loader import SLOW, find_files, load_cases
from conformance.cases.selection import select
from conformance.cases.tensor_files import SUITE
from conformance.errors import UsageError
from conformance.gate.baseline import LoadedCases
from conformance.gate.policy import Policy
from conformance.report.outputs import Outputs
from conformance.report.rerun import rerun_options
from conformance.report.terminal import summary
from conformance.results.merging import set_environment
from conformance.results.schema import Results
from conformance.running.replay import replay_findings
from conformance.running.runner import Runner
from conformance.support.files import checksum
from conformance.support.interrupts import Interrupts

PathLike = str | os.PathLike[str]
Progress = Callable[[int], AbstractContextManager[Callable[[], None]]]
"""Given the number of cells, opens a progress bar and yields the function that advances it."""


def run(
    paths: PathLike | Iterable[PathLike] = (),
    backends: BackendLike | Iterable[BackendLike] = (),
    *,
    out: PathLike | None = None,
    k: str | None = None,
    ids: Iterable[str] = (),
    slow: bool = False,
    shard: tuple[int, int] | None = None,
    strict: bool = False,
    require: float | None = None,
    baseline: PathLike | None = None,
    update_baseline: bool = False,
    environment: str = "",
    junit: PathLike | None = None,
    markdown: PathLike | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    show_output: bool = False,
    progress: Progress = lambda _: nullcontext(lambda: None),
) -> Results:
    """Run case files or folders, by default the shipped suite, and return the decided results.

    A backend is the text that `--backend` takes, or a function or class. The options are the
    command's; no report is written unless `out` names a folder.
    """
    outputs = Outputs(_path(out), _path(junit), _path(markdown))
    outputs.set_aside()
    paths, ids = [Path(path) for path in _listed(paths)], _listed(ids)
    specs = parse_specs(_listed(backends))
    # Tensor files and imported modules need not be listed as inputs, because `check` never
    # overwrites a file that conformance did not write.
    outputs.check([*find_files(paths), *_files_of(specs), *([Path(baseline)] if baseline else [])])
    if shard is not None and not 1 <= shard[0] <= shard[1]:
        raise UsageError(f"there is no shard {shard[0]}/{shard[1]}; shards count from 1")
    rerun = rerun_options(_path(out), _path(baseline), timeout)
    policy = Policy(strict, require, _path(baseline), update_baseline, rerun)
    with Interrupts() as interrupts:
        # The workers import their libraries while the cases are read.
        with Pool(specs, timeout, show_output=show_output) as pool:
            loaded = load_cases(paths, slow=slow or bool(ids) or SLOW in (k or "").lower(), ids=ids)
            whole = select(loaded, k, ids)
            cases = select(whole, shard=shard)
            with progress(len(cases) * len(pool.workers)) as advance:
                runner = Runner(pool, advance)
                results = runner.results(interrupts.hold_after(runner.rows(cases)))
            set_environment(results, environment)
            for column in results.backends:
                column.selected = len(cases)
                if shard is not None:
                    column.shards, column.selection = (shard,), _fingerprint(whole)
            is_narrowed = bool(k or ids or shard)
            policy.apply(
                results, LoadedCases(paths or [SUITE], {case.id for case in loaded}, is_narrowed)
            )
            if not results.interrupted:
                replay_findings(results, cases, pool)
        outputs.write(results)
    if results.interrupted or interrupts.was_signalled:
        raise Interrupted(results)
    return results


def assert_conforms(
    backend: BackendLike, paths: PathLike | Iterable[PathLike] = (), **options: Any
) -> Results:
    """Run one backend as `run` does. Unless it passes, raise AssertionError with the findings."""
    __tracebackhide__ = True
    results = run(paths, [backend], **options)
    if not results.ok:
        raise AssertionError(summary(results))
    return results


class Interrupted(KeyboardInterrupt):
    """Raised on Ctrl-C. `results` holds the cases that had been judged by then."""

    def __init__(self, results: Results) -> None:
        super().__init__()
        self.results = results


def _listed(items: Any) -> list[Any]:
    return [items] if isinstance(items, str | os.PathLike) or callable(items) else list(items)


def _path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)


def _files_of(specs: list[BackendSpec]) -> list[Path]:
    """Return the files that these backends may read: FILE.py, and each word of a command."""
    places = [spec.target.rpartition(":")[0] for spec in specs if isinstance(spec.target, str)]
    words = [word for spec in specs for word in spec.command]
    return [Path(name) for name in (*places, *words) if name]


def _fingerprint(cases: list[Case]) -> str:
    """Return a checksum of the cases, which shows whether shards come from one selection."""
    return checksum(repr([(case.id, case.definition) for case in cases]).encode())
