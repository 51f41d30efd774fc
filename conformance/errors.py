"""The errors that reach a user. A backend's failure on a case is a verdict, not an error."""

from __future__ import annotations

import difflib
from collections.abc import Iterable

PASSED, FAILED, MISUSED, INCOMPLETE = 0, 1, 2, 3
"""The exit statuses."""

_MOST_LISTED = 80


class ConformanceError(Exception):
    """Something that the user can put right. The command prints it and exits with `status`."""

    status = MISUSED


class UsageError(ConformanceError):
    """A bad option, argument, backend or declaration."""


class InputError(ConformanceError):
    """A file or an array that cannot be read, or that is past a stated limit."""


class UnexplainedError(ConformanceError):
    """A backend failed, or did something that no convention describes, so there is no answer."""

    status = FAILED


class IncompleteError(ConformanceError):
    """A backend is unavailable, or there was nothing to judge."""

    status = INCOMPLETE


def suggest(word: object, choices: Iterable[str]) -> str:
    """Return a sentence that offers the nearest choice, or lists them all where none is near."""
    choices = list(choices)
    if nearest := difflib.get_close_matches(str(word).lower(), choices, n=1):
        return f"Did you mean '{nearest[0]}'?"
    listed = ", ".join(choices[:_MOST_LISTED])
    return f"Choose from: {listed}{' ...' if len(choices) > _MOST_LISTED else '.'}"
