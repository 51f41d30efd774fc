"""The Hypothesis strategies that users import."""

import pytest
from hypothesis import given

import conformance
from benchmarks.planted import RIGHT
from conformance.strategies import examples


@given(examples(dtypes=("float32", "uint8")))
def test_the_strategies_serve_a_users_own_property_test(example):
    example.check(RIGHT["shift-and-add"](**example.arguments))
    with pytest.raises(AssertionError):
        example.check(example.expected[..., None])


def test_the_strategies_refuse_an_unknown_setting():
    with pytest.raises(conformance.UsageError, match="Did you mean 'float32'"):
        examples(dtypes=["flaot32"])
