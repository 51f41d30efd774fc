"""A step that is added to the epilogue reaches the reference, the tolerance and diagnosis."""

import numpy as np
import pytest

from conformance.judge.verdict import compare
from conformance.reference import epilogue
from conformance.reference.convention import Convention
from conformance.reference.epilogue import Step
from tests.helpers.instances import instance, output_of

RELU = Step(
    is_used=lambda problem: True,
    value=lambda values, _: np.maximum(values, 0),
    magnitude=lambda magnitude, _: magnitude,
    norm=lambda norm, _: norm,
)


@pytest.mark.parametrize("fill", ["integers", "uniform"])
@pytest.mark.parametrize(
    "convention", [Convention(flip=True), Convention(bias=0), Convention(border="reflect")]
)
def test_a_cause_is_named_behind_a_new_step(monkeypatch, fill, convention):
    keys = {"input": {"shape": [1, 4, 9, 8], "fill": fill}, "bias": True, "padding": 2}
    linear = instance(kernel=(5, 4, 3, 3), **keys)
    right, wrong = output_of(linear), output_of(linear, convention)
    monkeypatch.setattr(epilogue, "STEPS", [*epilogue.STEPS, RELU])
    made = instance(kernel=(5, 4, 3, 3), **keys)
    assert compare(made, np.maximum(right, 0)).verdict == "agree"
    assert compare(made, right).verdict == "mismatch"
    assert compare(made, np.maximum(wrong, 0)).conventions == (convention,)
