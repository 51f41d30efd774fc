"""The files that a run or a merge leaves.

This imports little, so that a command can set the last run's files aside before all else.
"""

from __future__ import annotations

import itertools
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from conformance.errors import InputError
from conformance.report import recognising
from conformance.support import files

if TYPE_CHECKING:
    from conformance.results.schema import Results


class _Output(NamedTuple):
    path: Path
    kind: str
    option: str
    is_ours: files.Recogniser


@dataclass(frozen=True)
class Outputs:
    """A command calls `set_aside` first, `check` before any work, and `write` at its end."""

    folder: Path | None = None
    junit: Path | None = None
    markdown: Path | None = None
    merged: Collection[Path] = ()
    """The results that a merge reads. They stay in place, and may be the folder's own."""
    folder_option: str = "--out"

    def set_aside(self) -> None:
        """Rename the last run's files, so that a run that cannot start leaves no old report."""
        for output in self._outputs():
            if self._is_earlier(output.path, output) and not self._is_step_summary(output):
                free = next(p for p in _places_aside(output.path) if not os.path.lexists(p))
                # Another run into the same folder may have moved it first.
                with files.writing(output.path), suppress(FileNotFoundError):
                    files.real(output.path).rename(free)

    def check(self, inputs: Iterable[Path] = ()) -> None:
        """Refuse to write over an input, another output, or a file of the user's."""
        outputs = [output for output in self._outputs() if not files.is_stream(output.path)]
        read = set(map(files.real, inputs))
        for output in outputs:
            is_merged = self._is_merged(output.path)
            if is_merged and output.is_ours is recognising.is_results:
                files.check_writable(output.path)
            elif is_merged or files.real(output.path) in read:
                raise InputError(
                    f"{output.path} is an input, and would be overwritten. "
                    f"Give {output.option} another path."
                )
            elif not self._is_step_summary(output):
                files.check_replaceable(output.path, output.is_ours, output.kind, output.option)
        for one, other in itertools.permutations(outputs, 2):
            if files.real(other.path).is_relative_to(files.real(one.path)):
                raise InputError(
                    f"{one.option} and {other.option} both need {one.path}. Give each its own path."
                )

    def write(self, results: Results) -> None:
        from conformance.report.junit import junit_xml
        from conformance.report.markdown import markdown_summary

        self.set_aside()  # Both again, since files may have come while the run went on.
        self.check()
        if self.folder is not None:  # First, since the others can be made again from it.
            _write_report(results, self.folder)
        if self.junit is not None:
            files.write_atomically(self.junit, junit_xml(results))
        if self.markdown is not None:
            _write_markdown(self.markdown, markdown_summary(results))
        if not results.interrupted and any(cell.verdict != "unavailable" for cell in results.cells):
            self._drop_superseded()

    def _outputs(self) -> Iterator[_Output]:
        if (folder := self.folder) is not None:
            option = self.folder_option
            yield _Output(folder / "index.html", "a report", option, recognising.is_page)
            yield _Output(folder / files.RESULTS, "a results file", option, recognising.is_results)
        if self.junit is not None:
            yield _Output(self.junit, "a JUnit file", "--junit", recognising.is_junit)
        if self.markdown is not None:
            yield _Output(self.markdown, "a summary", "--markdown", recognising.is_markdown)

    def _drop_superseded(self) -> None:
        for output in self._outputs():
            for path in itertools.takewhile(os.path.lexists, _places_aside(output.path)):
                if self._is_earlier(path, output):
                    path.unlink(missing_ok=True)

    def _is_earlier(self, path: Path, output: _Output) -> bool:
        """Say whether a file is what an earlier run wrote for this output, and is no input."""
        with suppress(OSError):  # `check` reports a file that cannot be read.
            return not files.is_empty(path) and output.is_ours(path) and not self._is_merged(path)
        return False

    def _is_merged(self, path: Path) -> bool:
        return files.real(path) in map(files.real, self.merged)

    def _is_step_summary(self, output: _Output) -> bool:
        return output.is_ours is recognising.is_markdown and _is_step_summary(output.path)


def _places_aside(path: Path) -> Iterator[Path]:
    target = files.real(path)
    return (target.parent / name for name in files.numbered(target.name + files.SUPERSEDED, "-"))


def _is_step_summary(path: Path) -> bool:
    """GitHub Actions gives each step one file, to which all its commands add."""
    named = os.environ.get("GITHUB_STEP_SUMMARY")
    return bool(named and files.real(Path(named)) == files.real(path))


def _write_report(results: Results, folder: Path) -> None:
    from conformance.report.page.render import render  # Only a run that writes pays for Jinja.
    from conformance.results.store import save_results

    save_results(results, folder / files.RESULTS)
    files.write_atomically(folder / "index.html", render(results))


def _write_markdown(path: Path, text: str) -> None:
    if _is_step_summary(path) or files.is_stream(path):
        gap = "" if files.is_empty(path) else "\n\n"
        files.append(path, (gap + text).encode())
    else:
        files.write_atomically(path, files.with_checksum(f"{text}\n", "<!-- {} -->"))
