"""`conformance run`."""

import gc
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from conformance.cli.display import progress_bar, show_summary
from conformance.cli.options import Backends, Out, Timeout
from conformance.errors import UsageError


def run(
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="[PATH]...", help="Case files or folders. Default: the shipped suite."),
    ] = None,
    backend: Backends = None,
    out: Out = Path("reports"),
    k: Annotated[
        str | None,
        Option("-k", metavar="WORDS", help="Select by id, file or tag; takes and, or, not."),
    ] = None,
    case: Annotated[
        list[str] | None, Option(metavar="ID", help="Select one case by its exact id.")
    ] = None,
    slow: Annotated[
        bool, Option("--slow", help="Add the shipped cases that are tagged slow.")
    ] = False,
    shard: Annotated[
        str | None, Option(metavar="I/N", help="Run the Ith of N parts, from 1.")
    ] = None,
    strict: Annotated[bool, Option("--strict", help="Fail declared differences too.")] = False,
    require: Annotated[
        float,
        Option(metavar="PERCENT", help="Fail a backend that has less than this share judged."),
    ] = 0,
    timeout: Timeout = 60,
) -> None:
    """Run cases through backends, and write index.html and results.json."""
    from conformance import api

    gc.disable()  # A run makes millions of small objects that live to its end, and no cycles.
    try:
        results = api.run(
            paths or (),
            backend or (),
            out=out,
            k=k,
            ids=case or (),
            slow=slow,
            shard=_parse_shard(shard),
            strict=strict,
            require=require,
            timeout=timeout,
            progress=progress_bar,
        )
    except api.Interrupted as interrupt:
        results = interrupt.results
    show_summary(results)
    print(f"Report: {(out / 'index.html').resolve()}")
    raise typer.Exit(results.status or 0)


def _parse_shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (parts := re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())):
        raise UsageError(f"--shard takes I/N, as in 1/4, not '{text}'")
    return int(parts[1]), int(parts[2])


COMMANDS: dict[str, Callable[..., None]] = {"run": run}
