"""The `conformance` command. Each command imports what it needs, so that `--help` is quick."""

import io
import os
import sys
import warnings
from typing import Annotated, NoReturn

import typer

from conformance import __version__
from conformance.cli import defects, fuzzing, importing, information, merging, porting, running
from conformance.cli.gating import GatingCommand
from conformance.errors import INCOMPLETE, ConformanceError
from conformance.support.interrupts import treat_stop_signals_as_ctrl_c

_CTRL_C = 130  # The status with which Typer exits on Ctrl-C.

app = typer.Typer(
    help="Check any convolution against one reference, and name the cause of each difference.",
    epilog="Exit status: 0 passed, 1 failed, 2 bad usage or input, 3 incomplete.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for module in running, fuzzing, porting, merging, importing, information, defects:
    for name, command in module.COMMANDS.items():
        app.command(name, cls=GatingCommand if name in ("run", "report") else None)(command)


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
    treat_stop_signals_as_ctrl_c()
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)
    try:
        app(prog_name="conformance")
    except ConformanceError as error:
        _fail(error, error.status)
    except MemoryError:
        _fail("out of memory; try smaller cases, or --shard", INCOMPLETE)
    except OSError as error:
        # stdout may be what failed, and flushing it at exit would fail again.
        sys.stdout = io.StringIO()
        _fail(error, INCOMPLETE)
    except SystemExit as ending:
        if ending.code == _CTRL_C:
            _fail("interrupted", INCOMPLETE)
        raise


def _fail(reason: object, status: int) -> NoReturn:
    print(f"error: {reason}", file=sys.stderr)
    sys.exit(status)
