"""Changes between runs, in words."""

import textwrap
from itertools import groupby

from conformance.results.schema import Change
from conformance.support.text import counted, first_few, printable


def heading(change: Change) -> str:
    """Name the backend and the two columns, as in `opencv 4.14.0 (old) -> 5.1.0 (new)`."""
    sides = (change.old_version, change.old_environment), (change.version, change.environment)
    old, new = (f"{version} ({name})".removesuffix(" ()").strip() for version, name in sides)
    if old == new:
        return f"{change.backend} {new}".strip()
    return f"{change.backend} {old or '?'} -> {new or '?'}"


def changes_text(changes: list[Change], most_cases: int = 5) -> str:
    lines = []
    for title, own in groupby(changes, key=heading):
        lines.append(title)
        for change in own:
            count = len(change.cases)
            lines.append(
                f"  {change.kind} in {counted(count, 'case')}: {change.before} -> {change.after}"
            )
            lines.append(f"    {first_few(change.cases, count, most_cases)}")
            lines += textwrap.wrap(
                change.detail, 100, initial_indent=" " * 4, subsequent_indent=" " * 4
            )
    return "\n".join(map(printable, lines)) or "Nothing changed."
