"""What a baseline excuses, and what an update records."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest.mock import ANY

import pytest
import yaml
from msgspec.structs import replace

from conformance.analysis.changes import changes_between
from conformance.gate.baseline import marked_against
from conformance.gate.baseline_file import Baseline, Entry, Listing
from conformance.report.terminal import summary
from tests.helpers.results import cell_of
from tests.helpers.small_project import BACKEND_NAME, DOUBLE, WIDE

FILE = Path("baseline.yaml")
UPDATE = {"baseline": FILE, "update_baseline": True}


def entries():
    return yaml.safe_load(FILE.read_text())["backends"][0]["entries"]


@pytest.fixture
def recorded(run, backend):
    backend(flips=WIDE, refuses=DOUBLE)
    assert run(**UPDATE).ok


def test_it_stores_only_what_fails_or_is_unsupported(recorded, run):
    wide = {"id": "wide", "wrong": ANY, "error": ANY}
    assert entries() == [
        {"verdict": "differs", "causes": ["flip"], "aspects": ["values"], "cases": [wide]},
        {"verdict": "unsupported", "because": "not written yet", "cases": ["double"]},
    ]
    results = run(baseline=FILE)
    cell = cell_of(results, "wide")
    assert (results.status, cell.verdict, cell.ok, cell.baselined) == (0, "differs", True, True)
    assert summary(results).endswith("failing as the baseline lists: 1")
    assert run().status == 1


@pytest.mark.parametrize(
    ("faults", "case", "surprise"),
    [
        ({"flips": WIDE, "refuses": DOUBLE, "spoils": "stride[0] > 1"}, "strided", ""),
        ({"spoils": WIDE, "refuses": DOUBLE}, "wide", "Changed cause"),
        ({"refuses": DOUBLE}, "wide", "Unexpected pass"),
        ({"flips": WIDE}, "double", "Unexpected pass"),
        (
            {"flips": WIDE, "refuses": f"{DOUBLE} or stride[0] > 1"},
            "strided",
            "Declined, but not listed",
        ),
    ],
)
def test_a_change_from_the_baseline_fails_until_it_is_recorded(
    recorded, run, backend, faults, case, surprise
):
    backend(**faults)
    results = run(baseline=FILE)
    [failed] = [cell for cell in results.cells if not cell.ok]
    assert (results.status, failed.case) == (1, case)
    assert failed.surprise.startswith(surprise)
    assert run(**UPDATE).ok


def test_an_update_keeps_reasons_and_links(recorded, run, backend):
    notes = "    reason: 'Even kernels: see the tracker'\n    link: https://example.org/1\n"
    FILE.write_text(FILE.read_text().replace("    causes:", f"{notes}    causes:"))
    backend(spoils=WIDE)
    run(**UPDATE)
    assert entries() == [
        {
            "verdict": "mismatch",
            "aspects": ["values"],
            "reason": "Even kernels: see the tracker",
            "link": "https://example.org/1",
            "cases": [{"id": "wide", "wrong": 1, "error": 1000}],
        }
    ]


def test_a_flaky_entry_may_pass_but_not_change(recorded, run, backend):
    FILE.write_text(FILE.read_text().replace("    causes:", "    flaky: true\n    causes:"))
    backend(refuses=DOUBLE)
    assert run(**UPDATE).ok
    assert [case["id"] for case in entries()[0]["cases"]] == ["wide"]
    backend(refuses=DOUBLE, spoils=WIDE)
    assert run(baseline=FILE).status == 1


def test_a_partial_update_keeps_what_it_did_not_run(recorded, run, backend, write):
    write("other.yaml", "cases: [{id: other, input: {shape: [5, 5]}, kernel: box}]")
    before = entries()
    backend()
    for part in {"k": "plain"}, {"shard": (1, 2)}, {"paths": "other.yaml"}:
        assert run(**part, **UPDATE).ok
        assert entries() == before


def test_a_whole_update_drops_cases_that_are_gone(recorded, run, write):
    path = Path("cases/small.yaml")
    path.write_text(path.read_text().replace("id: wide", "id: renamed"))
    assert run(baseline=FILE, shard=(1, 2)).backends[0].stale == ("wide",)
    assert run(**UPDATE).ok
    assert [case["id"] for case in entries()[0]["cases"]] == ["renamed"]


def test_shards_that_update_side_by_side_write_what_a_whole_run_does(run, backend):
    backend(flips=True, refuses=DOUBLE)
    run(**UPDATE)
    whole = FILE.read_text()
    FILE.unlink()
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda index: run(shard=(index, 4), **UPDATE), range(1, 5)))
    assert FILE.read_text() == whole


def test_the_explanation_that_a_selection_prefers_is_no_change(run, backend, write):
    write("cases/tiny.yaml", "cases: [{id: tiny, input: [[1, 2]], kernel: [[3, 5]]}]")
    backend(flips=True)
    results = run(**UPDATE)
    cell = cell_of(results, "tiny")
    assert cell.inconclusive
    assert run(baseline=FILE, k="tiny").ok
    rivals = [Entry("differs", rival.causes) for rival in cell.explanations]
    for entry in *rivals, Entry("mismatch"), Entry("crash"):
        fresh = replace(cell, baselined=False)
        baseline = Baseline({BACKEND_NAME: {"tiny": Listing(entry)}})
        assert marked_against(baseline, fresh, results.cases[-1]).baselined == (
            entry.verdict != "crash"
        )


def test_a_cause_that_only_a_shorter_run_searches_for_is_no_change(run, backend, write):
    write(
        "many.yaml",
        f"""
        cases:
          - id: early
            input: {{shape: [6, 7], seed: $seed}}
            kernel: {{shape: [3, 3]}}
            sweep: {{$seed: {list(range(161))}}}
          - {{id: late, input: {{shape: [6, 9]}}, kernel: {{shape: [2, 4]}}}}
        """,
    )
    backend(flips=WIDE, spoils=f"not {WIDE}")
    whole = run("many.yaml", **UPDATE)
    alone = run("many.yaml", baseline=FILE, k="late")
    assert alone.ok
    assert [change.kind for change in changes_between(whole, alone)] == ["removed"]
    FILE.unlink()
    run("many.yaml", k="late", **UPDATE)
    assert cell_of(run("many.yaml", baseline=FILE), "late").ok


def test_a_known_defect_of_a_shipped_case_needs_no_entry(run):
    results = run(k="plain")
    cell = replace(results.cells[0], verdict="mismatch", defect="some-defect")
    cell = marked_against(
        Baseline({BACKEND_NAME: {"plain": Listing(Entry("unsupported"))}}),
        cell,
        replace(results.cases[0], shipped=True),
    )
    assert not cell.surprise


FAILING = """
    import os
    import numpy as np

    def conv(input, kernel):
        windows = np.lib.stride_tricks.sliding_window_view(input, kernel.shape[2:], (2, 3))
        y = np.einsum("nchwij,ocij->nohw", windows, kernel)
        exec(os.environ["FAULT"], scope := {"x": input, "y": y, "np": np})
        return scope["y"]
"""
ONE_IS_OFF = "y.flat[-1] += 3"


@pytest.mark.parametrize(
    ("listed", "later", "is_excused"),
    [
        (ONE_IS_OFF, ONE_IS_OFF, True),
        (ONE_IS_OFF, "y.flat[-1] += 4", True),
        (ONE_IS_OFF, "y.flat[-1] += 300", False),
        (ONE_IS_OFF, "y += 3", False),
        (ONE_IS_OFF, "y[...] = np.nan", False),
        (ONE_IS_OFF, "y.flat[-1] = np.nan", False),
        (ONE_IS_OFF, "y = y[..., :1, :1]", False),
        (ONE_IS_OFF, "y = y.astype('f8')", False),
        (ONE_IS_OFF, "x[...] = 0", False),
        ("y = np.roll(y, 1)", "y *= 0", False),
        ("x[...] = 0", "x[...] = 1", True),
        ("x[...] = 0", "x[...] = 0; y *= 2", False),
        ("y = y.astype('f8')", "y = y.astype('f8') * 2", False),
        ("y = y.ravel()", "y = y.ravel()[:1]", False),
        ("raise ValueError('size 3')", "raise ValueError('size 4')", True),
        ("raise ValueError('no dilation')", "raise MemoryError('heap corrupted')", False),
    ],
)
def test_an_entry_excuses_one_way_of_failing(run, write, monkeypatch, listed, later, is_excused):
    write("mine.py", FAILING)
    monkeypatch.setenv("FAULT", listed)
    assert run(k="plain", **UPDATE).ok
    monkeypatch.setenv("FAULT", later)
    results = run(k="plain", baseline=FILE)
    assert (results.ok, results.cells[0].baselined) == (is_excused, is_excused)
    assert run(k="plain", **UPDATE).ok
