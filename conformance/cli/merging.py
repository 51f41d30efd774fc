"""`conformance report` and `conformance diff`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from conformance.cli.display import show_summary
from conformance.cli.options import Out


def report(
    paths: Annotated[list[Path], Argument(metavar="RESULTS.json...")], out: Out = Path("reports")
) -> None:
    """Merge environments and shards into one index.html and results.json."""
    from conformance.gate.merge import merge
    from conformance.report.writing import write_report
    from conformance.results.store import load_results

    results = merge({str(path): load_results(path) for path in paths})
    write_report(results, out)
    show_summary(results)
    raise typer.Exit(results.status or 0)


COMMANDS: dict[str, Callable[..., None]] = {"report": report}
