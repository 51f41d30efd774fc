"""`conformance report` and `conformance diff`."""

import gc
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from conformance.cli.display import show_summary
from conformance.cli.options import Json, Junit, Markdown, Out
from conformance.errors import UsageError


def report(
    paths: Annotated[
        list[Path] | None,
        Argument(metavar="RESULTS.json...", help="Results files, or the folders that hold them."),
    ] = None,
    out: Out = Path("reports"),
    expect: Annotated[
        list[str] | None,
        Option(metavar="ENVIRONMENT", help="Be incomplete without it. May be repeated."),
    ] = None,
    older: Annotated[
        list[str] | None,
        Option(
            metavar="ENVIRONMENT",
            help="The older of two columns whose versions do not tell. Also takes a version.",
        ),
    ] = None,
    junit: Junit = None,
    markdown: Markdown = None,
) -> None:
    """Merge environments and shards into one index.html and results.json."""
    from conformance.gate.merge import merge
    from conformance.report.changes import changes_text
    from conformance.report.outputs import Outputs
    from conformance.results.store import load_results, results_file

    gc.disable()  # Results are many small objects that live to the end.
    # A file that is named twice is still one run.
    files = list({file.absolute(): file for file in map(results_file, paths or ())}.values())
    outputs = Outputs(out, junit, markdown, merged=files)
    outputs.set_aside()
    outputs.check()
    if not files:
        raise UsageError("there are no results to merge; name at least one results.json")
    results = merge({str(file): load_results(file) for file in files}, expect or (), older or ())
    outputs.write(results)
    if results.changes:
        print(changes_text(results.changes), end="\n\n")
    show_summary(results)
    print(f"Report: {(out / 'index.html').resolve()}")
    raise typer.Exit(results.status or 0)


def diff(
    old: Annotated[Path, Argument(metavar="OLD.json")],
    new: Annotated[Path, Argument(metavar="NEW.json")],
    every_case: Annotated[bool, Option("--all", help="Name every case that changed.")] = False,
    exit_code: Annotated[
        bool, Option("--exit-code", help="Exit with status 1 if anything changed.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Show what changed between two runs."""
    import msgspec

    from conformance.analysis.changes import changes_between
    from conformance.report.changes import changes_text
    from conformance.results.store import load_results, results_file

    gc.disable()
    changes = changes_between(load_results(results_file(old)), load_results(results_file(new)))
    if as_json:
        print(msgspec.json.format(msgspec.json.encode(changes)).decode())
    else:
        print(changes_text(changes, sys.maxsize) if every_case else changes_text(changes))
    raise typer.Exit(1 if changes and exit_code else 0)


COMMANDS: dict[str, Callable[..., None]] = {"report": report, "diff": diff}
