"""What the reference alone makes of a case, for its row of the results."""

from conformance.casefile.case import Case
from conformance.judge import shapes
from conformance.judge.expectations import unmet
from conformance.meaning.geometry import receptive_field
from conformance.results import model


def outline(case: Case) -> model.CaseRecord:
    """Return just enough of a record to judge cells by."""
    problems = tuple([layer.problem for layer in case.layers])
    shape = problems[-1].output_shape if case.is_valid else None
    return model.CaseRecord(id=case.id, shape=shape, dropped=None, parameters=0, layers=problems)


def record_of(case: Case) -> model.CaseRecord:
    record = outline(case)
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
