"""`conformance fuzz`."""

import gc
import math
import os
import shlex
import textwrap
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from conformance.cli.display import progress_bar
from conformance.cli.options import Out, Require, Timeout, only
from conformance.errors import FAILED, IncompleteError, UsageError, suggest
from conformance.support.files import check_writable
from conformance.support.interrupts import Interrupts
from conformance.support.text import counted

if TYPE_CHECKING:
    from conformance.tools.fuzzing.search import Campaign
    from conformance.tools.fuzzing.triage import Failure

# One process judges all answers, and cannot keep up with more copies of a quick backend.
_MOST_DEFAULT_JOBS = 4
_MOST_JOBS = 64
# Keep oneDNN's kernel cache small. Each eviction searches the whole cache, and the fuzzer rarely
# repeats a shape.
_ONEDNN_CACHE = "ONEDNN_PRIMITIVE_CACHE_CAPACITY", "32"


def fuzz(
    backends: Annotated[
        list[str], Option("--backend", "-b", metavar="BACKEND", help="As for `run`.")
    ],
    seconds: Annotated[
        float, Option(min=0, metavar="N", help="How long to search; shrinking follows.")
    ] = 60,
    seed: Annotated[
        int, Option(metavar="N", help="The same seed tries the same cases in order.")
    ] = 0,
    out: Out = Path("reports/fuzz"),
    cases: Annotated[
        int | None, Option(min=1, metavar="N", help="Stop after this many cases.")
    ] = None,
    op: Annotated[
        list[str] | None, Option("--op", metavar="OP", help="Only this operator.")
    ] = None,
    jobs: Annotated[
        int | None,
        Option(
            min=1,
            max=_MOST_JOBS,
            metavar="N",
            help="How many copies of the backend share the search. By default one, or for a "
            f"built-in backend that uses no GPU, one for each core up to {_MOST_DEFAULT_JOBS}.",
        ),
    ] = None,
    require: Require = None,
    timeout: Timeout = 10,
) -> None:
    """Search for failures, and write each kind, shrunk, as a case and a script."""
    from conformance.backends.pool import Pool
    from conformance.backends.spec import parse_spec
    from conformance.reference.dtypes import DTYPES
    from conformance.reference.problem import OPS
    from conformance.report.terminal import passed_on
    from conformance.tools.fuzzing.search import Fuzzer
    from conformance.tools.fuzzing.writing import write_failure

    backend = only(backends, "--backend")
    for name in op or ():
        if name not in OPS:
            raise UsageError(f"unknown op '{name}'. {suggest(name, OPS)}")
    gc.set_threshold(100_000)  # Hundreds of cases are in flight, and few objects form cycles.
    check_writable(out / "*.yaml")
    os.environ.setdefault(*_ONEDNN_CACHE)
    spec = parse_spec(backend)
    jobs = jobs or (min(os.cpu_count() or 1, _MOST_DEFAULT_JOBS) if spec.is_safe_to_copy else 1)
    with Interrupts() as interrupts, Pool.of_copies(spec, jobs, timeout) as pool:
        DTYPES["bfloat16"].numpy  # noqa: B018 - a slow import, made while the worker starts
        pool.require_available()
        if undeclared := [name for name in op or () if name not in pool.workers[0].declaration.ops]:
            raise IncompleteError(f"{backend} does not declare the op {undeclared[0]}")
        with progress_bar(math.ceil(min(seconds, 1e9)), "Fuzzing, in seconds") as advance:
            campaign = Fuzzer(pool, seed, op or ()).run(
                seconds, cases or math.inf, _each_second(advance)
            )
            interrupts.hold()
        if campaign.interrupted:
            # Drop the unanswered calls, so that writing the scripts need not wait for them.
            pool.workers[0].restart()
        paths = [write_failure(pool, failure, out) for failure in campaign.failures]
        lost = pool.workers[0].unavailable
    print(_statistics(campaign, backend, seed))
    for failure, path in zip(campaign.failures, paths, strict=True):
        print(_describe(failure, path, backend, timeout))
    if campaign.left_out:
        print(f"\nAnd {counted(campaign.left_out, 'failure')} of other kinds. Fix these first.")
    if campaign.failures:
        print(f"\nFAILED: {counted(len(campaign.failures), 'kind')} of failure, written to {out}")
        raise typer.Exit(FAILED)
    if campaign.interrupted or lost:
        raise IncompleteError("interrupted" if campaign.interrupted else lost)
    for status, shortfall in campaign.coverage.shortfalls(require, False, is_sample=True):
        print(f"{'FAILED' if status == FAILED else 'INCOMPLETE'}: {backend} {shortfall}")
        raise typer.Exit(status)
    print(passed_on([campaign.coverage]))


def _each_second(advance: Callable[[], None]) -> Callable[[], None]:
    """Return a function that calls `advance` once for each second that has passed."""
    shown = time.monotonic()

    def catch_up() -> None:
        nonlocal shown
        while shown + 1 <= time.monotonic():
            shown += 1
            advance()

    return catch_up


def _statistics(campaign: "Campaign", backend: str, seed: int) -> str:
    judged = campaign.coverage.judged
    rate = judged / max(campaign.seconds, 1e-9)
    return (
        f"{backend}, seed {seed}: {judged:,} cases judged in {campaign.seconds:.1f} s "
        f"({rate:,.0f} a second), and {campaign.verdicts['unsupported']:,} declined"
        + (", until it was interrupted" if campaign.interrupted else "")
    )


def _describe(failure: "Failure", path: Path, backend: str, timeout: float) -> str:
    cell = failure.cell
    kind = f"known defect {cell.defect}" if cell.defect else path.stem.rpartition("-")[0]
    script = path.with_suffix(".py")
    rerun = ["conformance", "run", str(path), "--backend", backend]
    rerun += ["--timeout", f"{timeout:g}"] * (cell.verdict == "timeout" or timeout > 60)
    rerun += ["--out", str(path.parent / "rerun")]
    why_none = "it needs the rerun's guards" if cell.has_fault_cause else "the backend was lost"
    return "\n".join(
        [
            f"\nFAIL {kind}, seen {counted(failure.count, 'time')}",
            textwrap.fill(failure.description, 100, initial_indent="  ", subsequent_indent="  "),
            f"  rerun:  {shlex.join(rerun)}",
            f"  script: {script if script.exists() else f'none, since {why_none}'}",
        ]
    )


COMMANDS: dict[str, Callable[..., None]] = {"fuzz": fuzz}
