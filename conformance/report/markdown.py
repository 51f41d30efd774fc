"""A Markdown summary, short enough for a comment on a pull request."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from conformance.gate.coverage import Coverage
from conformance.report.cells import Status, status_of
from conformance.report.changes import heading
from conformance.report.extent import lone_shard, outcome, share_judged
from conformance.report.terminal import title
from conformance.results.schema import Change, Results
from conformance.support.text import first_few, printable

_MOST_ROWS = 20
_LONGEST_TEXT = 240
_STATUSES: tuple[Status, ...] = ("passed", "expected failure", "unsupported", "failed")


def markdown_summary(results: Results) -> str:
    cases = {case.id: case for case in results.cases}
    labels = {(b.name, b.environment): b.label for b in results.backends}
    columns, notes = [], []
    for backend in results.backends:
        column = results.column(backend)
        counts = Counter(map(status_of, column))
        numbers = [f"{counts[status]:,}" for status in _STATUSES]
        coverage = Coverage.of(backend, column, cases)
        share = share_judged(backend, coverage)
        if untested := ", ".join(coverage.untested):
            notes.append(f"- Not tested on {_code(backend.label, in_table=False)}: {untested}.")
        if declared := {cause: None for cell in column if cell.declared for cause in cell.causes}:
            label = _code(backend.label, in_table=False)
            notes.append(f"- Declared differences of {label}: {', '.join(declared)}.")
        columns.append([_code(backend.label), _code(backend.version), *numbers, share])
    failures = [
        [
            _code(labels[finding.backend, finding.environment]),
            _code(title(finding)),
            f"{finding.count:,}",
            _code(finding.example),
            _code(finding.detail),
        ]
        for finding in results.findings
        if not finding.ok
    ]
    reasons = [f"- {_code(reason, in_table=False)}" for reason in results.reasons]
    shard = lone_shard(results)
    blocks = [
        f"## Convolution conformance: {outcome(results)}" + f" in {shard} alone" * bool(shard),
        "\n".join(_capped(reasons)),
        _table(["backend", "version", *_STATUSES, "judged"], columns, most=len(columns)),
        "\n".join(_capped(notes)),
        _section("Failures", ["backend", "finding", "cases", "example", "detail"], failures),
        _changes(results.changes),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _changes(changes: list[Change]) -> str:
    rows = [
        [
            _code(heading(c)),
            c.kind,
            *map(_code, (c.before, c.after, first_few(c.cases, len(c.cases)))),
        ]
        for c in changes
    ]
    return _section("Changes", ["backend", "change", "before", "after", "cases"], rows)


def _section(name: str, header: Sequence[str], rows: Sequence[Iterable[str]]) -> str:
    return f"### {name}\n\n{_table(header, rows)}" if rows else ""


def _table(header: Sequence[str], rows: Sequence[Iterable[str]], most: int = _MOST_ROWS) -> str:
    lines = [f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows]]
    return "\n".join(_capped(lines, most + 2))


def _capped(lines: list[str], most: int = _MOST_ROWS) -> list[str]:
    if len(lines) <= most:
        return lines
    return [*lines[:most], "", f"And {len(lines) - most:,} more."]


def _code(text: str, in_table: bool = True) -> str:
    """Put text in a code span, where no markup, link or @mention takes effect."""
    text = " ".join(printable(text).split())
    if len(text) > _LONGEST_TEXT:
        text = f"{text[:_LONGEST_TEXT]}..."
    if in_table:
        # Renderers disagree on a backslash before an escaped bar, so the two are kept apart.
        text = text.replace("\\|", "\\ |").replace("|", "\\|")
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    space = " " * ("`" in text)
    return text and f"{fence}{space}{text}{space}{fence}"
