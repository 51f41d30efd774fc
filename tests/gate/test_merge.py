import json
from pathlib import Path

import pytest
from msgspec.structs import replace

from conformance.analysis.changes import changes_between
from conformance.errors import InputError
from conformance.gate.merge import merge
from tests.helpers.small_project import DOUBLE, WIDE

TINY = "cases: [{id: tiny, input: [[1, 2]], kernel: [[3, 5]]}]"


def merged(*parts):
    return merge({f"part {number}": part for number, part in enumerate(parts)})


def test_shards_give_the_cells_of_a_whole_run(run, backend, write):
    write("cases/tiny.yaml", TINY)
    backend(flips=True, spoils=DOUBLE)
    whole = run()
    shards = [run(shard=(index, 4)) for index in (3, 1, 4, 2)]
    together = merged(*shards)
    assert (together.cases, together.cells) == (whole.cases, whole.cells)
    assert (together.findings, together.reasons) == (whole.findings, whole.reasons)
    assert {p.case for p in together.gallery.pictures} == {p.case for p in whole.gallery.pictures}
    assert [
        c for shard in shards for c in changes_between(whole, shard) if c.kind != "removed"
    ] == []


def test_a_missing_shard_may_come_later_and_from_another_processor(run):
    first, second = run(shard=(1, 2)), run(shard=(2, 2))
    second.backends[0].facts = second.backends[0].facts | {"cpu": "other"}
    assert merged(first).status == 3
    together = merged(merged(first), second)
    assert (together.status, len(together.backends)) == (0, 1)
    assert "other" in together.backends[0].facts["cpu"]


def test_shards_of_different_runs_do_not_complete_each_other(run, backend):
    first = run(shard=(1, 2))
    assert merged(first, first).status == 3
    assert merged(first, run(shard=(2, 2), k="not double")).status == 3
    backend(version="2.0")
    assert merged(first, run(shard=(2, 2))).status == 3


def test_different_data_refuse_to_merge(run):
    first, path = run(), Path("cases/small.yaml")
    path.write_text(path.read_text().replace("[6, 7]}", "[6, 7], seed: 5}"))
    with pytest.raises(InputError, match="different data for the case 'plain'"):
        merged(first, run())


def test_a_part_that_did_not_pass_never_turns_green(run, backend):
    backend(refuses=DOUBLE)
    rest = run(shard=(1, 2), require=70)
    demanding = run(shard=(2, 2), require=70)
    assert (rest.status, demanding.status) == (0, 1)
    assert merged(merged(rest, demanding)).status == 1
    assert merged(replace(run(), interrupted=True), rest).status == 3
    assert merged(replace(run(), status=None)).status == 3


def test_a_passing_rerun_does_not_hide_a_failure(run, backend):
    passing = run()
    backend(spoils=WIDE)
    together = merged(run(), passing)
    assert together.status == 1
    assert [column.environment for column in together.backends] == ["run 1", "run 2"]


def test_a_merge_keeps_what_each_baseline_decided(run, backend):
    backend(flips=WIDE)
    accepted = run(baseline="b.yaml", update_baseline=True, environment="old")
    assert merged(accepted).ok
    backend()
    together = merged(accepted, run(baseline="b.yaml", environment="new"))
    assert together.status == 1
    assert [(c.case, c.environment) for c in together.cells if not c.ok] == [("wide", "new")]


def test_versions_become_columns_in_order_with_their_changes(run, backend, command):
    backend(version="1.10", refuses=DOUBLE)
    run(out="new")
    backend(version="1.9", flips=WIDE)
    run(out="old")
    done = command("report", "new", "old")
    assert [column["environment"] for column in done.results["backends"]] == ["1.9", "1.10"]
    changes = [(c["kind"], c["before"], c["after"], c["cases"]) for c in done.results["changes"]]
    assert changes == [
        ("broken", "agree", "unsupported", ["double"]),
        ("fixed", "differs: flip", "agree", ["wide"]),
    ]
    done = command("diff", "old", "new")
    assert done.status == 0
    assert done.out.startswith("mine.py:conv 1.9 -> 1.10\n")
    assert "fixed in 1 case: differs: flip -> agree\n    wide" in done.out
    done = command("diff", "old", "new", "--json", "--exit-code")
    assert (done.status, len(json.loads(done.out))) == (1, 2)


@pytest.mark.parametrize(
    ("right", "wrong", "older", "kind"),
    [
        ("1.0", "1.0-3-gabc1234", None, "broken"),
        ("1.0", "1.0rc1", None, "fixed"),
        ("1.0-3-gabc1234", "1.0-2-g9876543", None, "differs"),
        ("1.0+cpu", "1.0+cu126", None, "differs"),
        ("8241903", "1730562", None, "differs"),
        ("482a913", "17b3305", None, "differs"),
        ("31.12.2026", "04.01.2027", None, "differs"),
        ("1.0.post1", "1.0-30-gabc1234", None, "differs"),
        ("1.0", "1.0", None, "differs"),
        ("main", "branch", None, "differs"),
        ("1.0", "1.0", "right", "broken"),
        ("main", "branch", "branch", "fixed"),
    ],
)
def test_a_merge_orders_versions_only_where_it_can(run, backend, right, wrong, older, kind):
    backend(version=right)
    parts = [("a", run(environment="right"))]
    backend(version=wrong, flips=WIDE)
    parts.append(("b", run(environment="wrong")))
    for order in parts, parts[::-1]:
        [change] = merge(dict(order), older=[older] if older else []).changes
        assert change.kind == kind


def test_a_regression_shows_across_a_version_that_did_not_run_the_case(run, backend):
    first = run()
    backend(version="2.0")
    second = run(k="plain")
    backend(version="3.0", flips=WIDE)
    [change] = merged(first, second, run()).changes
    assert (change.kind, change.old_version, change.cases) == ("broken", "1.0", ("wide",))


def test_declaring_a_difference_does_not_fix_it(run, backend):
    backend(flips=True)
    first, path = run(), Path("mine.py")
    path.write_text(path.read_text().replace('"1.0"', '"2.0", conventions={"flip": True}'))
    assert [change.kind for change in merged(first, run()).changes] == ["changed"]


def test_shards_from_before_and_after_an_edit_do_not_complete_each_other(run):
    first, path = run(shard=(1, 2)), Path("cases/small.yaml")
    path.write_text(path.read_text().replace("[6, 7]}", "[6, 7], seed: 5}"))
    assert merged(first, run(shard=(2, 2))).status == 3


def test_last_digit_rounding_is_no_change(run, write):
    write("real.yaml", "cases: [{id: real, input: {shape: [9, 9], fill: normal}, kernel: box}]")
    old, path = run("real.yaml"), Path("mine.py")
    path.write_text(path.read_text().replace("return output", "return np.nextafter(output, 9)"))
    new = run("real.yaml")
    assert old.gallery != new.gallery, "the numbers should differ"
    assert changes_between(old, new) == []


def test_a_diff_shows_what_only_one_run_has(run):
    old, new = run(k="not wide"), run(k="not plain")
    changes = [(change.kind, change.cases) for change in changes_between(old, new)]
    assert changes == [("removed", ("plain",)), ("added", ("wide",))]
