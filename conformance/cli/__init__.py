"""The `conformance` command. Each command imports what it needs, so that `--help` is quick."""

import os
import signal
import sys
from typing import Annotated

import typer

from conformance import __version__
from conformance.cli import fuzzing, importing, information, merging, porting, running
from conformance.errors import ConformanceError

app = typer.Typer(
    help="Check any convolution against one reference, and name the cause of each difference.",
    epilog="Exit status: 0 passed, 1 failed, 2 bad usage or input, 3 incomplete.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in running, fuzzing, porting, merging, importing, information:
    for name, command in module.COMMANDS.items():
        app.command(name)(command)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        print(f"conv-conformance {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    pass


def main() -> None:
    # The cores belong to the workers; the reference's small products gain nothing from threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        app(prog_name="conformance")
    except ConformanceError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(error.status)
    except MemoryError:
        print("error: out of memory; try smaller cases, or --shard", file=sys.stderr)
        sys.exit(3)
