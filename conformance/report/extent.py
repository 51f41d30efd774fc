"""Words for how much of a run the results hold, so that a part never reads as the whole."""

from conformance.errors import INCOMPLETE, PASSED
from conformance.gate.coverage import Coverage
from conformance.results.schema import BackendRecord, Results
from conformance.support.text import percentage


def outcome(results: Results) -> str:
    words = {PASSED: "PASSED", INCOMPLETE: "INCOMPLETE", None: "UNDECIDED"}
    return words.get(results.status, "FAILED")


def lone_shard(results: Results) -> str:
    """Return `shard 1 of 4` for one shard's own results, and nothing for a whole run."""
    if results.merged or not results.shards or results.shards[0][1] == 1:
        return ""
    return "shard {} of {}".format(*results.shards[0])


def share_judged(backend: BackendRecord, coverage: Coverage) -> str:
    """The cases that a run never reached count as not judged."""
    return percentage(coverage.share * coverage.cells / max(backend.selected, coverage.cells, 1))
