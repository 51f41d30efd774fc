"""Write a report's files."""

from pathlib import Path

from conformance.results.model import Results
from conformance.results.store import save_results


def write_report(results: Results, folder: Path) -> None:
    save_results(results, folder / "results.json")
