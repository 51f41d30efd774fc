"""The files that a run or a merge leaves."""

import os
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from conformance.errors import InputError
from conformance.report.junit import junit_xml
from conformance.report.markdown import markdown_summary
from conformance.report.writing import write_report
from conformance.results.model import Results
from conformance.results.store import RESULTS, write_atomically


@dataclass(frozen=True)
class Outputs:
    folder: Path | None = None
    junit: Path | None = None
    markdown: Path | None = None

    def clear(self, inputs: Collection[Path] = ()) -> None:
        """Remove an earlier run's files, lest they pass for those of a run that then fails."""
        try:
            files = [self.junit, self.markdown]
            kept = {os.path.realpath(path) for path in inputs}
            if clash := next((f for f in files if f and os.path.realpath(f) in kept), None):
                raise InputError(f"{clash} is an input, and would be overwritten")
            if self.folder is not None:
                results = self.folder / RESULTS
                if results.is_file() and os.path.realpath(results) not in kept:
                    files += [results, self.folder / "index.html"]
            for file in files:
                if file is not None and file.is_file() and not file.is_symlink():
                    file.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"cannot write {error.filename}: {error.strerror}") from None

    def write(self, results: Results) -> None:
        if self.junit is not None:
            write_atomically(self.junit, junit_xml(results))
        if self.markdown is not None:
            write_atomically(self.markdown, markdown_summary(results).encode())
        if self.folder is not None:
            write_report(results, self.folder)
