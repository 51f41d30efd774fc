"""Write a report's files."""

from pathlib import Path

from conformance.files import RESULTS, write_atomically
from conformance.results.model import Results
from conformance.results.store import save_results


def write_report(results: Results, folder: Path) -> None:
    from conformance.report.page.render import render  # Only a run that writes pays for Jinja.

    save_results(results, folder / RESULTS)
    write_atomically(folder / "index.html", render(results))
