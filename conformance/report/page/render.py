"""Put the page together."""

import base64
import hashlib
import re
from pathlib import Path
from urllib.parse import quote, urlencode

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from conformance.report.page import overview
from conformance.report.page.agreement import agreement
from conformance.report.page.conventions import conventions
from conformance.report.page.grid import STATES, Grid
from conformance.report.page.payload import blocks
from conformance.report.rerun import rerun_command
from conformance.report.terminal import outcome
from conformance.results.schema import BackendRecord, Change, Finding, Results
from conformance.support.text import counted, percentage, sentence

_HERE = Path(__file__).parent
_MODULE_SYNTAX = re.compile(r"^import [^;]*;\n|^export ", re.MULTILINE)
_IMPORTED = re.compile(r'^import [^;]*"\./([\w-]+\.js)";', re.MULTILINE)


def render(results: Results) -> bytes:
    grid = Grid(results)
    script = "".join(_modules("main.js", {}).values())
    style = "".join(path.read_text("utf-8") for path in sorted(_HERE.glob("style/*.css")))
    environment = Environment(
        loader=FileSystemLoader(_HERE),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # For one rendering, optimising costs more than it saves.
    )
    environment.filters |= {
        "number": "{:,}".format,
        "counted": counted,
        "percentage": percentage,
        "sentence": sentence,
    }

    def backend_of(item: Finding | Change) -> BackendRecord:
        return results.backends[grid.columns[item.backend, item.environment]]

    page = environment.get_template("page.html.jinja").render(
        results=results,
        outcome=outcome(results).lower(),
        columns=overview.columns(grid),
        groups=overview.groups(grid),
        rewritten=overview.rewritten(grid),
        agreement=agreement(grid),
        conventions=conventions(grid),
        states=STATES,
        defects={defect.id: defect.reason for defect in results.defects},
        label=lambda item: backend_of(item).label,
        rerun=lambda f: rerun_command(results.cases[grid.rows[f.example]], backend_of(f)),
        link=_link,
        blocks=blocks(grid),
        script=script,
        style=style,
        policy=f"default-src 'none'; script-src {_hash(script)}; style-src {_hash(style)}; "
        "img-src data:; base-uri 'none'; form-action 'none'",
    )
    return page.encode(errors="replace")


def _modules(name: str, found: dict[str, str]) -> dict[str, str]:
    """Collect a module after those that it imports, as parts of one script.

    A page opened from a file cannot import, so the modules share one scope: their top-level names
    must differ, and imports must be plain names with no cycle.
    """
    if name not in found:
        source = (_HERE / "script" / name).read_text("utf-8")
        for imported in _IMPORTED.findall(source):
            _modules(imported, found)
        found[name] = _MODULE_SYNTAX.sub("", source)
    return found


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


def _link(**state: str) -> str:
    return "#" + urlencode({key: value for key, value in state.items() if value}, quote_via=quote)
