"""An integer in a case is never rounded unnoticed."""

import numpy as np
import pytest

from conformance import InputError
from conformance.cases.data import operands_of
from conformance.cases.integers import RoundedIntegerWarning
from tests.helpers.case_files import PLAIN_KEYS

ODD = 2**53 + 1


@pytest.mark.parametrize("dtype", ["int64", "float64"])
@pytest.mark.parametrize(
    "keys",
    [
        f"input: [[{ODD}]], kernel: [[1]]",
        f"input: [[0.5, -{ODD}]], kernel: [[1]]",
        f"input: [[1]], kernel: [[{ODD}]]",
        f"input: {{values: [[{ODD}]], scale: 0.5}}, kernel: [[1]]",
        f"input: {{values: [[1]], offset: {ODD}}}, kernel: [[1]]",
        f"input: {{shape: [1, 1], fill: {ODD}}}, kernel: [[1]]",
        f"input: {{shape: [1, 1], set: [{{at: [0, 0], value: {ODD}}}]}}, kernel: [[1]]",
        "input: {file: odd.npy}, kernel: [[1]]",
        "input: {file: odd.npy, offset: -9e15}, kernel: [[1]]",
        f"{PLAIN_KEYS}, bias: [{ODD}]",
        f"{PLAIN_KEYS}, bias: {{fill: {ODD}}}",
        f"input: [[1]], kernel: [[1]], expect: {{values: [[{ODD}]]}}",
    ],
)
def test_an_integer_too_large_for_the_reference_is_quoted_exactly(load_case, tmp_path, keys, dtype):
    np.save(tmp_path / "odd.npy", [[ODD]])
    with pytest.raises(InputError, match=f"{ODD} is too large for the reference"):
        load_case(f"{keys}, dtype: {dtype}")


def test_the_dtype_is_blamed_only_for_what_it_cannot_hold(load_case):
    with pytest.raises(InputError, match=f"int32 cannot hold {ODD};"):
        load_case(f"input: [[{ODD}]], kernel: [[1]], dtype: int32")
    case = load_case(f"input: [[{ODD - 2}]], kernel: [[1]], dtype: int64")
    assert operands_of(case.layers[0]).input.item() == ODD - 2


@pytest.mark.parametrize(
    "keys",
    [
        "input: [[16777217]], kernel: [[1]]",
        "input: {file: wide.npy}, kernel: [[1]]",
        "input: [[1]], kernel: [[16777217]], dtype: int16",
    ],
)
def test_an_integer_that_a_float_rounds_gives_a_warning(load_case, tmp_path, keys):
    np.save(tmp_path / "wide.npy", [[16777217]])
    with pytest.warns(RoundedIntegerWarning, match="float32 rounds the integer 16777217 to 1677"):
        load_case(keys)


@pytest.mark.filterwarnings("error")
def test_an_exact_integer_or_a_decimal_gives_no_warning(load_case):
    case = load_case("input: [[16777218, 16777217.0]], kernel: [[1]]")
    assert operands_of(case.layers[0]).input.ravel().tolist() == [16777218, 16777216]
