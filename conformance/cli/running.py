"""`conformance run`."""

import gc
import re
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from conformance.cli.display import progress_bar, show_summary
from conformance.cli.options import Backends, Junit, Markdown, Out, Require, Timeout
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
    require: Require = None,
    baseline: Annotated[
        Path | None,
        Option(metavar="FILE", help="Accept the failures and unsupported cases that FILE lists."),
    ] = None,
    update_baseline: Annotated[
        bool, Option("--update-baseline", help="Record this run in the baseline first.")
    ] = False,
    environment: Annotated[
        str, Option(metavar="NAME", help="Name this run's columns in a merged report.")
    ] = "",
    junit: Junit = None,
    markdown: Markdown = None,
    timeout: Timeout = 60,
    show_output: Annotated[
        bool, Option("--show-output", help="Pass on what the backends print, for debugging.")
    ] = False,
) -> None:
    """Run cases through backends, and write index.html and results.json."""
    from conformance.backends.launching import launched
    from conformance.report.outputs import Outputs

    Outputs(out, junit, markdown).set_aside()
    part = _parse_shard(shard)
    gc.disable()  # A run makes millions of small objects that live to its end, and no cycles.
    with launched(backend or ()) as specs:
        from conformance import api  # Meanwhile, the workers import their libraries.

        try:
            results = api.run(
                paths or (),
                specs,
                out=out,
                k=k,
                ids=case or (),
                slow=slow,
                shard=part,
                strict=strict,
                require=require,
                baseline=baseline,
                update_baseline=update_baseline,
                environment=environment,
                junit=junit,
                markdown=markdown,
                timeout=timeout,
                show_output=show_output,
                progress=progress_bar,
            )
        except api.Interrupted as interrupt:
            results = interrupt.results
    show_summary(results)
    if update_baseline and results.cells and not results.interrupted:
        print(f"Baseline updated: {baseline}")
    print(f"Report: {(out / 'index.html').resolve()}")
    raise typer.Exit(results.status or 0)


def _parse_shard(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    if not (parts := re.fullmatch(r"(\d{1,9})/(\d{1,9})", text.strip())):
        raise UsageError(f"--shard takes I/N, as in 1/4, not '{text}'")
    return int(parts[1]), int(parts[2])


COMMANDS: dict[str, Callable[..., None]] = {"run": run}
