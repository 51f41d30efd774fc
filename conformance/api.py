"""`conformance run` as a function. The command, the tests and the pytest plugin all come here."""

import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

from conformance.backends.pool import DEFAULT_TIMEOUT, Pool
from conformance.backends.spec import Backend, parse_specs
from conformance.casefile.loader import SLOW, load_cases
from conformance.casefile.selection import select
from conformance.errors import UsageError
from conformance.gate.decide import decide
from conformance.report.text import summary
from conformance.report.writing import write_report
from conformance.results.model import Results
from conformance.runner import Runner

PathLike = str | os.PathLike[str]
Progress = Callable[[int], AbstractContextManager[Callable[[], None]]]
"""Given the number of cells, opens a display and gives the function that advances it."""


def run(
    paths: PathLike | Iterable[PathLike] = (),
    backends: Backend | Iterable[Backend] = (),
    *,
    out: PathLike | None = None,
    k: str | None = None,
    ids: Iterable[str] = (),
    slow: bool = False,
    shard: tuple[int, int] | None = None,
    strict: bool = False,
    require: float = 0,
    timeout: float = DEFAULT_TIMEOUT,
    progress: Progress = lambda _: nullcontext(lambda: None),
) -> Results:
    """Run case files or folders, by default the shipped suite, and return the decided results.

    A backend is the text that `--backend` takes, or a function or class. The options are the
    command's; nothing is written unless `out` names a folder.
    """
    if not timeout > 0:
        raise UsageError("the timeout must be above zero")
    if not 0 <= require <= 100:
        raise UsageError("`require` is a percentage, from 0 to 100")
    if shard is not None and not 1 <= shard[0] <= shard[1]:
        raise UsageError(f"there is no shard {shard[0]}/{shard[1]}; shards count from 1")
    ids = _listed(ids)
    # The workers import their libraries while the cases are read.
    with Pool(parse_specs(_listed(backends)), timeout) as pool:
        wants_slow = slow or bool(ids) or SLOW in (k or "").lower()
        cases = select(load_cases(_listed(paths), slow=wants_slow), k, ids, shard)
        with progress(len(cases) * len(pool.workers)) as advance:
            runner = Runner(pool, advance)
            results = runner.results(runner.rows(cases))
    for column in results.backends:
        column.strict, column.require, column.selected = strict, require, len(cases)
        column.shards = (shard,) if shard else ()
    decide(results)
    if out is not None:
        write_report(results, Path(out))
    if results.interrupted:
        raise Interrupted(results)
    return results


def assert_conforms(
    backend: Backend, paths: PathLike | Iterable[PathLike] = (), **options: Any
) -> Results:
    """Run one backend as `run` does, and raise AssertionError with the findings unless it passes."""
    __tracebackhide__ = True
    results = run(paths, [backend], **options)
    if not results.ok:
        raise AssertionError(summary(results))
    return results


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with what had been judged by then."""

    def __init__(self, results: Results) -> None:
        super().__init__()
        self.results = results


def _listed(items: Any) -> list[Any]:
    return [items] if isinstance(items, str | os.PathLike) or callable(items) else list(items)
