"""Decide merged results. The whole is never greener than one of its parts."""

from collections.abc import Collection, Iterable, Mapping

from conformance.analysis.changes import changes_within
from conformance.errors import FAILED, INCOMPLETE, UsageError, suggest
from conformance.gate.decide import Reason, decide
from conformance.results.merging import join
from conformance.results.schema import Results


def merge(
    parts: Mapping[str, Results], expect: Iterable[str] = (), older: Collection[str] = ()
) -> Results:
    """Merge results. The keys of `parts` name them in messages.

    Each environment in `expect` must be among them. `older` names the environments or versions
    that are older than the others.
    """
    results = join(parts, older)
    names = [name for b in results.backends for name in (b.environment, b.version) if name]
    for name in set(older).difference(names):
        hint = suggest(name, dict.fromkeys(names))
        raise UsageError(f"--older: no column has the environment or version '{name}'. {hint}")
    results.merged = True
    for source, part in parts.items():
        if part.merged:  # Its other reasons are found again, unless a missing shard has come.
            results.carried += part.carried
        elif not part.ok:
            status = FAILED if part.status == FAILED else INCOMPLETE
            why = part.reasons[0] if part.reasons else "It was never decided."
            results.carried.append((status, f"{source} did not pass. {why}"))
    present = {backend.environment for part in parts.values() for backend in part.backends}
    # An environment that an earlier merge missed may have come since.
    reasons = dict.fromkeys([*results.carried, *map(_absence_of, expect)])
    untrue = set(map(_absence_of, present))
    results.carried = [reason for reason in reasons if reason not in untrue]
    decide(results)
    results.changes = changes_within(results, older)
    return results


def _absence_of(environment: str) -> Reason:
    return INCOMPLETE, f"The environment {environment} left no results."
