"""One case that stands for many combinations of values."""

import itertools

import pytest

from conformance.cases.covering import cover


def test_a_sweep_makes_a_case_for_each_combination(load_text):
    cases = load_text(
        "cases: [{id: s, input: {shape: [1, $g*2, 5, 5]}, kernel: {shape: [$g, 2, 3, 3]},"
        " groups: $g, sweep: {$g: [1, 3], padding: [same, [0, 1]]}}]"
    )
    assert [case.id for case in cases] == [
        f"s[g={g},padding={p}]" for g in (1, 3) for p in ("same", "0x1")
    ]
    assert cases[3].layers[0].problem.output_shape == (1, 3, 3, 5)


@pytest.mark.parametrize("strength", [2, 3])
def test_a_covering_array_meets_every_combination_that_is_allowed(strength):
    sizes, rows = [3, 2, 4, 3, 2, 3], []
    cover(sizes, strength, lambda row: row[:2] != (0, 0) and not rows.append(row), "key")
    allowed = [row for row in itertools.product(*map(range, sizes)) if row[:2] != (0, 0)]
    for columns in itertools.combinations(range(len(sizes)), strength):
        assert {tuple(r[c] for c in columns) for r in rows} == {
            tuple(r[c] for c in columns) for r in allowed
        }
    assert len(rows) < len(allowed) / 4
