"""A case's `expect` is checked against the reference."""

import pytest

from conformance.judge.row import record_of


@pytest.mark.parametrize(
    ("expect", "is_met"),
    [
        ("values: [[0.33, 0.67]]", True),
        ("values: [[0.3, 0.7]]", True),
        ("values: [[0.30, 0.70]]", False),
        ("values: [[0, 1]]", False),
        ("values: [[1/3, 2/3]]", True),
        ("values: [[0.33]]", False),
        ("shape: [1, 2], dropped: [[], []], parameters: 1, receptive_field: 1", True),
        ("shape: [1, 1, 2, 1]", False),
        ("dropped: [[], [1]]", False),
        ("parameters: 2", False),
        ("receptive_field: [1, 2]", False),
        ("coverage: [[1, 1]]", True),
        ("coverage: [[1, 2]]", False),
        ("coverage: {corner: 2}", False),
        ("error: true", False),
    ],
)
def test_expectations_are_checked_against_the_reference(load_case, expect, is_met):
    case = load_case(f"input: [[1, 2]], kernel: [[1/3]], expect: {{{expect}}}")
    assert (record_of(case).unmet == ()) == is_met
