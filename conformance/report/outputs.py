"""The files that a run or a merge leaves."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from conformance.errors import InputError
from conformance.files import check_writable, write_atomically
from conformance.report.junit import junit_xml
from conformance.report.markdown import markdown_summary
from conformance.report.writing import write_report
from conformance.results.model import Results
from conformance.results.store import RESULTS


@dataclass(frozen=True)
class Outputs:
    folder: Path | None = None
    junit: Path | None = None
    markdown: Path | None = None

    def __post_init__(self) -> None:
        for file in self.folder and self.folder / RESULTS, self.junit, self.markdown:
            if file is not None:
                check_writable(file)

    def spare(self, inputs: Collection[Path]) -> None:
        """Refuse to write over a file that the command reads."""
        read = {os.path.realpath(path) for path in inputs}
        for file in self.junit, self.markdown:
            if file is not None and os.path.realpath(file) in read:
                raise InputError(f"{file} is an input, and would be overwritten")

    def write(self, results: Results) -> None:
        if self.folder is not None:  # First, since the others can be made again from it.
            write_report(results, self.folder)
        if self.junit is not None:
            write_atomically(self.junit, junit_xml(results))
        if self.markdown is not None:
            write_atomically(self.markdown, markdown_summary(results).encode())
