"""Choosing cases by keyword, id, shard and tag."""

import pytest

from conformance import UsageError
from conformance.cases.loader import load_cases
from conformance.cases.selection import select
from conformance.cases.tensor_files import SUITE
from tests.helpers.case_files import PLAIN_KEYS


def test_selection(load_text):
    cases = load_text(
        "cases:\n" + "".join(f"- {{id: c{n}, tags: [t{n % 2}], {PLAIN_KEYS}}}\n" for n in range(5))
    )

    def ids(**how):
        return "".join(case.id[1] for case in select(cases, **how))

    assert ids(keyword="T1") == "13"
    assert ids(keyword="not (t1 or c0) and case") == "24"
    assert ids(ids=["c3"]) == "3"
    assert [ids(shard=(n, 2)) for n in (1, 2)] == ["024", "13"]
    for how in {"keyword": "a b"}, {"keyword": "a (b)"}, {"ids": ["c9"]}:
        with pytest.raises(UsageError):
            ids(**how)


def test_only_shipped_cases_are_left_out_for_being_slow(load_text, tmp_path):
    assert len(load_text(f"cases: [{{id: a, tags: slow, {PLAIN_KEYS}}}]")) == 1
    copy = tmp_path / "stacks.yaml"
    copy.write_bytes((SUITE / "stacks.yaml").read_bytes())
    assert all(case.is_shipped and "slow" not in case.tags for case in load_cases([copy]))
    assert any("slow" in case.tags for case in load_cases([copy], slow=True))
    copy.write_text(copy.read_text() + "# edited\n")
    assert not any(case.is_shipped for case in load_cases([copy]))
