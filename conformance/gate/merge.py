"""Decide merged results. The whole is never greener than one of its parts."""

from collections.abc import Iterable, Mapping

from conformance.gate.decide import FAILED, INCOMPLETE, decide
from conformance.results.diffing import changes_within
from conformance.results.merging import join
from conformance.results.model import Results


def merge(parts: Mapping[str, Results], expect: Iterable[str] = ()) -> Results:
    """Merge parts, which their keys name. Each environment in `expect` must be among them."""
    results = join(parts)
    results.merged = True
    for source, part in parts.items():
        if part.merged:  # Its other reasons are found again, unless a missing shard has come.
            results.carried += part.carried
        elif not part.ok:
            status = FAILED if part.status == FAILED else INCOMPLETE
            why = part.reasons[0] if part.reasons else "It was never decided."
            results.carried.append((status, f"{source} did not pass. {why}"))
    present = {backend.environment for part in parts.values() for backend in part.backends}
    for environment in dict.fromkeys(expect):
        if environment not in present:
            results.carried.append((INCOMPLETE, f"The environment {environment} left no results."))
    decide(results)
    results.changes = changes_within(results)
    return results
