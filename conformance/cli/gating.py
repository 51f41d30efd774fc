"""Keep a mistyped command line from leaving the last run's report in place."""

from pathlib import Path
from typing import Any

import typer
from typer.core import TyperCommand


class GatingCommand(TyperCommand):
    """A command that sets the last report aside even if its command line cannot be parsed.

    Typer rejects a bad option before the command's own code can do that.
    """

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, list(args))
        except typer.Exit:  # --help
            raise
        except Exception:
            self._set_aside(ctx, args)
            raise

    def _set_aside(self, ctx: Any, args: list[str]) -> None:
        from conformance.report.outputs import Outputs
        from conformance.results.store import results_file

        ctx.resilient_parsing = ctx.ignore_unknown_options = True
        given = {parameter.name: parameter.default for parameter in self.params}
        given |= self.make_parser(ctx).parse_args(args)[0]
        paths: Any = [given[name] for name in ("out", "junit", "markdown")]
        out, junit, markdown = (path and Path(path) for path in paths)
        named: Any = given["paths"] if self.name == "report" else None
        Outputs(out, junit, markdown, [results_file(Path(p)) for p in named or ()]).set_aside()
