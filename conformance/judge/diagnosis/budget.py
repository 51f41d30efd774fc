"""Keep diagnosis quick for a backend that fails by the thousand."""

from collections.abc import Iterable

from conformance.reference.convention import CAUSES, Cause

EVERY_CAUSE = frozenset(CAUSES)

FULL_SEARCHES = 100
# Past that, a failure that the causes found so far do not explain is a miss. The first
# `FULL_SEARCHES // 2` misses still get a full search, and then one in this many does.
_THEN_ONE_IN = 32


class SearchBudget:
    """Which causes to search for in a backend's next failing cell.

    The first failures get a search for every cause. Later ones are searched for the causes found
    so far, and now and then for every cause, so that a second fault still comes to light.
    """

    def __init__(self) -> None:
        self._searches = self._misses = 0
        self._found: frozenset[Cause] = frozenset()

    def cause_sets(self) -> Iterable[frozenset[Cause]]:
        """Yield the sets of causes to try in turn, until one explains the cell."""
        self._searches += 1
        if self._searches > FULL_SEARCHES:
            yield self._found
            self._misses += 1
            if self._misses > FULL_SEARCHES // 2 and self._misses % _THEN_ONE_IN:
                return
        yield EVERY_CAUSE

    def note(self, causes: Iterable[Cause]) -> None:
        """Record causes that were found, so that later searches try them first."""
        self._found |= frozenset(causes)
