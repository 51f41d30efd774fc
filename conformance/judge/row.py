"""What the reference makes of one case: the record that heads its row of the matrix."""

import zlib

import msgspec

from conformance.cases.case import Case
from conformance.cases.trials import Trial
from conformance.judge import shapes
from conformance.judge.expectations import unmet
from conformance.judge.flips import shows_flip
from conformance.reference.features import traits_of
from conformance.reference.geometry import receptive_field
from conformance.results.schema import CaseRecord


class Row:
    """One case while it is judged. Its record is completed as the trials are added."""

    def __init__(self, case: Case, *, verdicts_only: bool = False) -> None:
        """`verdicts_only` skips what only a report shows."""
        self.case, self._verdicts_only = case, verdicts_only
        self.record = _bare_record(case) if verdicts_only else record_of(case)
        self.shows_flip = False
        """Whether a flipped kernel would change the output of some trial."""
        self._digest = 0 if verdicts_only else zlib.crc32(msgspec.json.encode(self.record.layers))

    def add(self, trial: Trial) -> None:
        """Add a trial's numbers to the case's digest, its traits and `shows_flip`."""
        if self._verdicts_only or trial.is_twin:
            return
        instance = trial.instance
        for tensor in instance.operands.tensors.values():
            self._digest = zlib.crc32(tensor.tobytes(), self._digest)
        self.record.digest = f"{self._digest:08x}"
        if trial.measured_axis is None and instance.problem.is_valid:
            self.shows_flip = self.shows_flip or shows_flip(instance)
            if traits := traits_of(instance):
                self.record.traits = tuple(dict.fromkeys(self.record.traits + traits))


def _bare_record(case: Case) -> CaseRecord:
    """Return just enough of a record to judge cells by."""
    problems = tuple([layer.problem for layer in case.layers])
    shape = problems[-1].output_shape if case.is_valid else None
    return CaseRecord(id=case.id, shape=shape, dropped=None, parameters=0, layers=problems)


def record_of(case: Case) -> CaseRecord:
    """Return all that the reference says about a case, apart from what its trials add."""
    record = _bare_record(case)
    problems = record.layers
    if record.shape is not None:
        record.dropped = shapes.dropped_pixels(problems)
        record.edges = shapes.edges(problems[0], record.dropped)
        if problems[0].op == "conv":
            axes = zip(*[problem.axes for problem in problems], strict=True)
            record.receptive_field = tuple(map(receptive_field, axes))
    record.parameters = sum([problem.parameters for problem in problems])
    record.shape_rule = shapes.shape_rule(problems[-1])
    record.family, record.description, record.tags = case.family, case.description, case.tags
    record.file, record.shipped, record.definition = case.file, case.is_shipped, case.definition
    record.unmet = unmet(case, record)
    return record
