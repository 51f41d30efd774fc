"""Put the page together."""

import base64
import hashlib
import re
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from conformance.report.agreement import agreement
from conformance.report.answers import answers, dropped_text
from conformance.report.conventions import conventions
from conformance.report.extent import lone_shard, outcome
from conformance.report.grid import STATES, Grid
from conformance.report.page import figures, overview
from conformance.report.page.links import Links
from conformance.report.page.local_paths import with_relative_paths
from conformance.report.page.payload import blocks
from conformance.results.schema import Results
from conformance.support.text import counted, dimensions, sentence

_HERE = Path(__file__).parent
_MODULE_SYNTAX = re.compile(r"^import [^;]*;\n|^export ", re.MULTILINE)
_IMPORTED = re.compile(r'^import [^;]*"\./([\w-]+\.js)";', re.MULTILINE)


def render(results: Results) -> bytes:
    grid = Grid(results := with_relative_paths(results))
    script = "".join(_modules("main.js", {}).values())
    style = "".join(path.read_text("utf-8") for path in sorted(_HERE.glob("style/*.css")))
    environment = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # For one rendering, optimising costs more than it saves.
    )
    environment.filters |= {
        "number": "{:,}".format,
        "counted": counted,
        "dimensions": dimensions,
        "dropped": dropped_text,
        "sentence": sentence,
    }
    links, findings = Links(grid), overview.placed_findings(grid)
    environment.globals |= {"links": links, "states": STATES, "grid": grid, "figures": figures}
    page = environment.get_template("page.html.jinja").render(
        results=results,
        outcome=outcome(results).lower(),
        shard=lone_shard(results),
        columns=overview.columns(grid),
        failures=[placed for placed in findings if placed.state == "failed"],
        unmet=[case for case in results.cases if case.unmet],
        groups=overview.accepted_groups(findings),
        rewritten=overview.rewritten(grid),
        answers=answers(grid),
        agreement=agreement(grid),
        conventions=conventions(grid),
        defects={defect.id: defect.reason for defect in results.defects},
        label=lambda change: (
            results.backends[grid.columns[change.backend, change.environment]].label
        ),
        # The template calls this last, once all its links have been recorded.
        blocks=lambda: blocks(grid, links),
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
