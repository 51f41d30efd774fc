"""Case files as pytest tests, each time in a pytest session of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from conformance.results.store import load_results
from tests.helpers.marks import needs
from tests.helpers.small_project import BACKEND_NAME, DOUBLE, WIDE

BACKEND_OPTION = f"--conformance-backend={BACKEND_NAME}"


@pytest.fixture
def run_pytest(run):
    def run_pytest(*arguments):
        command = [sys.executable, "-m", "pytest", "-p", "conformance.pytest_plugin", "-ra"]
        environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "COLUMNS": "200"}
        done = subprocess.run(
            [*command, "--strict-markers", *arguments],
            capture_output=True,
            text=True,
            env=environment,
        )
        assert "Traceback" not in done.stdout + done.stderr
        return done.returncode, done.stdout + done.stderr

    return run_pytest


def test_without_its_options_the_plugin_collects_and_imports_nothing(run_pytest, write):
    write(
        "test_own.py",
        """
        import sys
        def test_own():
            assert not {"numpy", "msgspec", "conformance.api"} & set(sys.modules)
        """,
    )
    status, output = run_pytest()
    assert (status, "1 passed" in output, Path("reports").exists()) == (0, True, False)


def test_each_cell_is_a_test_with_its_diagnosis(run_pytest, backend, write):
    write("mkdocs.yml", "site_name: Not a case file")
    backend(flips=WIDE, refuses=DOUBLE)
    status, output = run_pytest(BACKEND_OPTION)
    assert status == 1
    assert "1 failed, 2 passed, 1 skipped" in output
    assert f"cases/small.yaml::wide[{BACKEND_NAME}]" in output
    assert "differs: flip" in output
    assert Path("reports/index.html").is_file()


def test_tags_are_markers_but_cannot_skip(run_pytest, write):
    write("cases/more.yaml", "cases: [{id: m, input: [[1]], kernel: [[2]], tags: [skip, quick]}]")
    status, output = run_pytest(BACKEND_OPTION, "-m", "quick", "-k", "not plain")
    assert (status, "1 passed, 4 deselected" in output) == (0, True)


def test_a_tag_may_share_its_name_with_a_marker_of_the_project(run_pytest, write):
    write("pytest.ini", "[pytest]\nmarkers = slow: the project's own")
    write("test_own.py", "import pytest\n@pytest.mark.slow\ndef test_own(): pass")
    write("cases/more.yaml", "cases: [{id: m, input: [[1]], kernel: [[2]], tags: [slow]}]")
    status, output = run_pytest(BACKEND_OPTION, "-m", "slow")
    assert (status, "2 passed, 4 deselected" in output) == (0, True)


@needs("xdist")
def test_whole_sharded_and_xdist_runs_give_the_same_cells(run_pytest, run, backend, write, command):
    write("cases/tiny.yaml", "cases: [{id: tiny, input: [[1, 2]], kernel: [[3, 5]]}]")
    backend(flips=True, spoils=WIDE, refuses=DOUBLE)
    whole = run()
    for index in 1, 2:
        run(shard=(index, 2), out=f"shard{index}")
    command("report", "shard1", "shard2", "--out", "sharded")
    run_pytest(BACKEND_OPTION, "-p", "xdist.plugin", "-n", "2", "--conformance-out", "xdist")
    for name in "sharded", "xdist":
        results = load_results(Path(name, "results.json"))
        assert (results.cases, results.cells) == (whole.cases, whole.cells)
        assert (results.status, results.findings) == (whole.status, whole.findings)


def test_it_shares_a_baseline_with_the_command(run_pytest, run, backend):
    backend(flips=WIDE, refuses=DOUBLE)
    status, output = run_pytest(
        BACKEND_OPTION, "--conformance-baseline=b.yaml", "--conformance-update-baseline"
    )
    assert (status, "1 xfailed" in output) == (0, True)
    assert run(baseline="b.yaml").ok
    backend(refuses=DOUBLE)
    status, output = run_pytest(BACKEND_OPTION, "--conformance-baseline=b.yaml")
    assert (status, "Unexpected pass" in output, "1 failed" in output) == (1, True, True)


def test_skipping_every_test_fails_the_session(run_pytest, backend, write):
    backend(refuses=True)
    status, output = run_pytest(BACKEND_OPTION)
    assert (status, "no case judged" in output) == (1, True)
    write(
        "conftest.py",
        """
        import pytest
        def pytest_runtest_setup():
            pytest.skip("not today")
        """,
    )
    status, output = run_pytest(BACKEND_OPTION)
    assert (status, "none of its tests ran" in output) == (1, True)


def test_a_mistake_in_a_file_is_reported_with_its_line(run_pytest, write):
    write("cases/typo.yaml", "case:\n  - {id: a, input: [[1]], kernel: [[1]]}")
    status, output = run_pytest(BACKEND_OPTION)
    assert (status, "cases/typo.yaml:1" in output) == (2, True)


def test_the_shipped_suite_can_be_collected(run_pytest):
    status, output = run_pytest(
        BACKEND_OPTION, "--conformance-suite", "--collect-only", "-q", "-k", "impulse"
    )
    assert (status, f"impulse[{BACKEND_NAME}]" in output) == (0, True)


def test_a_gating_option_is_never_ignored(run_pytest):
    status, output = run_pytest("--conformance-baseline", "nonesuch.yaml")
    assert (status, "there is no baseline" in output) == (pytest.ExitCode.USAGE_ERROR, True)


def test_a_folder_gives_the_cases_that_the_command_finds(run_pytest, run, write):
    case = "cases: [{{id: {}, input: [[1]], kernel: [[2]]}}]".format
    for folder in "build", "dist/deep", "dist/ignored", ".hidden", "node_modules", "env":
        write(f"cases/{folder}/more.yaml", case(folder))
    write("cases/env/pyvenv.cfg", "")
    write("cases/baseline.yaml", "baseline: 1\nbackends:\n- entries:\n  - cases: [a]")
    for name in "conftest.py", "test_built.py":
        write(f"cases/build/{name}", "raise SystemExit")
    Path("cases/wide.yml").write_text(case("utf-16"), "utf-16")
    Path("cases/zlink").symlink_to("dist")
    found = {case.id for case in run().cases}
    assert found - {"plain", "wide", "strided", "double"} == {
        "build",
        "dist/deep",
        "dist/ignored",
        "utf-16",
    }
    assert run_pytest(BACKEND_OPTION, "cases")[0] == 0
    assert {case.id for case in load_results(Path("reports/results.json")).cases} == found
    Path("cases/zlink").unlink()
    assert run_pytest(BACKEND_OPTION, "--ignore=cases/dist/ignored")[0] == 0
    results = load_results(Path("reports/results.json"))
    assert {case.id for case in results.cases} == found - {"dist/ignored"}


def test_a_suite_in_the_projects_virtualenv_is_collected(run_pytest, write):
    write(".venv/suite/a.yaml", "cases: [{id: installed, input: [[1]], kernel: [[2]]}]")
    write(
        "moved.py",
        """
        import pathlib, conformance.cases.tensor_files as files
        files.SUITE = pathlib.Path(".venv/suite").absolute()
        """,
    )
    status, output = run_pytest(
        BACKEND_OPTION, "-p", "moved", "--conformance-suite", "--collect-only", "-q"
    )
    assert (status, output.count(f"installed[{BACKEND_NAME}]")) == (0, 1)


@pytest.mark.parametrize(
    ("option", "status", "suffix"),
    [
        ("--collect-only", 0, ""),
        ("--conformance-timeout=soon", 4, ".superseded"),
        ("--nonesuch", 4, ".superseded"),
    ],
)
def test_only_a_session_that_is_to_run_sets_the_report_aside(
    run_pytest, run, option, status, suffix
):
    run(out="reports")
    assert run_pytest(BACKEND_OPTION, option)[0] == status
    names = {path.name for path in Path("reports").iterdir()}
    assert names == {f"index.html{suffix}", f"results.json{suffix}"}


def test_a_users_own_index_html_is_not_overwritten(run_pytest, write):
    page = write("reports/index.html", "<h1>Coverage</h1>")
    status, output = run_pytest(BACKEND_OPTION)
    assert (status, "Give --conformance-out another path" in output) == (4, True)
    assert page.read_text() == "<h1>Coverage</h1>"
