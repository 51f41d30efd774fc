"""What the commands show on a terminal."""

import itertools
import re
import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from conformance.results.schema import Results

_COLOURS = {"PASSED": "green", "FAILED": "red", "FAIL": "red", "INCOMPLETE": "yellow"}


@contextmanager
def progress_bar(total: int, title: str = "Judging cells") -> Iterator[Callable[[], None]]:
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    bar = Progress(*columns, console=Console(stderr=True), transient=True)
    task, counter = bar.add_task(title, total=total), itertools.count(1)
    step = total // 500 + 1

    def advance() -> None:
        if (done := next(counter)) % step == 0:
            bar.update(task, completed=done)

    bar.start()
    try:
        yield advance
    finally:
        with suppress(OSError):  # The terminal may have closed, and the results are still unsaved.
            bar.stop()


def show_summary(results: "Results") -> None:
    from conformance.report.terminal import summary

    text = summary(results, min(shutil.get_terminal_size((100, 0)).columns, 120))
    words = re.compile(rf"^({'|'.join(_COLOURS)})\b", re.M)
    typer.echo(words.sub(lambda word: typer.style(word[0], _COLOURS[word[0]], bold=True), text))
