"""The table of tensor roles."""

import numpy as np
import pytest
from msgspec.structs import replace

import conformance
from conformance.cases.schema import CaseSpec
from conformance.judge.verdict import compare
from conformance.reference.convention import Convention
from conformance.reference.instance import Instance
from conformance.reference.tensors import ROLES
from conformance.worker.adapter import VARIABLES
from tests.helpers.instances import instance, output_of


def test_each_role_has_a_key_in_case_files_and_a_variable_in_scripts():
    assert set(ROLES) <= set(CaseSpec.__struct_fields__)
    assert list(VARIABLES) == list(ROLES)


@pytest.mark.parametrize(
    ("dtype", "output_dtype", "fill"),
    [("uint8", "int32", "range"), ("float16", "float32", "uniform")],
)
def test_the_output_is_judged_in_its_own_dtype(dtype, output_dtype, fill):
    narrow = instance({"shape": [1, 2, 7, 8], "fill": fill}, dtype=dtype)
    wide = Instance(replace(narrow.problem, output_dtype=output_dtype), narrow.operands)
    exact, flipped = (
        narrow.expectation(convention).sums.values.astype(output_dtype)
        for convention in (Convention(), Convention(flip=True))
    )
    assert compare(wide, exact).verdict == "agree"
    assert compare(wide, flipped).conventions == (Convention(flip=True),)
    assert compare(wide, output_of(narrow)).detail == f"Expected dtype {output_dtype}, got {dtype}."
    assert compare(wide, output_of(narrow).astype(output_dtype)).is_fault


def test_explain_keeps_an_integer_image_beside_a_wider_output():
    image = np.arange(0, 240, 12, dtype=np.uint8).reshape(4, 5)
    answer = conformance.explain(
        image, [[1, -9]], image[:, :-1] - 9 * image[:, 1:].astype(np.int16)
    )
    assert answer.verdict == "agree"
    assert (answer.problem.dtype, answer.problem.output_dtype) == ("uint8", "int16")
