"""What release 0.1.0 stored still opens, and means what it did."""

import shutil
from pathlib import Path

import pytest
import yaml

import conformance
from conformance.analysis.changes import changes_between
from conformance.gate.merge import merge
from conformance.results.store import load_results
from tests.helpers.marks import needs


@pytest.fixture
def run(tmp_path, monkeypatch):
    shutil.copytree(Path(__file__).with_name("released"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return lambda **options: conformance.run("cases.yaml", "faulty.py:conv", **options)


def test_its_baseline_passes_and_an_update_records_how_each_case_fails(run):
    assert run().status == 1
    assert run(baseline="baseline.yaml").status == 0
    assert run(baseline="baseline.yaml", update_baseline=True).status == 0
    entries = yaml.safe_load(Path("baseline.yaml").read_text())["backends"][0]["entries"]
    assert all(entry.get("aspects") for entry in entries if entry["verdict"] != "unsupported")


def test_its_results_merge_and_compare_with_new_ones(run):
    old, new = load_results(Path("results.json")), run(baseline="baseline.yaml")
    merged = merge({"old": old, "new": new})
    assert (merged.status, len(merged.cells)) == (0, 12)
    assert [change.cases for change in changes_between(old, new)] in ([], [("column",)])


@needs("scipy")
@pytest.mark.parametrize(("version", "status"), [(1, 0), (2, 1)])
def test_a_format_1_baseline_lets_a_built_in_backend_pass_what_it_lists_as_unsupported(
    run, write, version, status
):
    entries = "[{verdict: unsupported, cases: [plain]}]"
    text = f"baseline: {version}\nbackends: [{{name: scipy-correlate, entries: {entries}}}]"
    results = conformance.run("cases.yaml", "scipy-correlate", baseline=write("b.yaml", text))
    assert results.status == status
