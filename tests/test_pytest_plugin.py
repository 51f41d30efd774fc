import os
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import needs
from gating import DOUBLE, MINE, WIDE

from conformance.results.store import load_results

pytest_plugins = ["gating"]

ON = f"--conformance-backend={MINE}"


@pytest.fixture
def session(run):
    def session(*arguments):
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

    return session


def test_unasked_it_collects_and_imports_nothing(session, write):
    write(
        "test_own.py",
        """
        import sys
        def test_own():
            assert not {"numpy", "msgspec", "conformance.api"} & set(sys.modules)
        """,
    )
    status, output = session()
    assert (status, "1 passed" in output, Path("reports").exists()) == (0, True, False)


def test_each_cell_is_a_test_with_its_diagnosis(session, backend, write):
    write("mkdocs.yml", "site_name: Not a case file")
    backend(flips=WIDE, refuses=DOUBLE)
    status, output = session(ON)
    assert status == 1
    assert "1 failed, 2 passed, 1 skipped" in output
    assert f"cases/small.yaml::wide[{MINE}]" in output
    assert "differs: flip" in output
    assert Path("reports/index.html").is_file()


def test_tags_are_markers_but_cannot_skip(session, write):
    write("cases/more.yaml", "cases: [{id: m, input: [[1]], kernel: [[2]], tags: [skip, quick]}]")
    status, output = session(ON, "-m", "quick", "-k", "not plain")
    assert (status, "1 passed, 4 deselected" in output) == (0, True)


@needs("xdist")
def test_whole_sharded_and_xdist_runs_give_the_same_cells(session, run, backend, write, command):
    write("cases/tiny.yaml", "cases: [{id: tiny, input: [[1, 2]], kernel: [[3, 5]]}]")
    backend(flips=True, spoils=WIDE, refuses=DOUBLE)
    whole = run()
    for index in 1, 2:
        run(shard=(index, 2), out=f"shard{index}")
    command("report", "shard1", "shard2", "--out", "sharded")
    session(ON, "-p", "xdist.plugin", "-n", "2", "--conformance-out", "xdist")
    for name in "sharded", "xdist":
        results = load_results(Path(name, "results.json"))
        assert (results.cases, results.cells) == (whole.cases, whole.cells)
        assert (results.status, results.findings) == (whole.status, whole.findings)


def test_it_shares_a_baseline_with_the_command(session, run, backend):
    backend(flips=WIDE, refuses=DOUBLE)
    status, output = session(ON, "--conformance-baseline=b.yaml", "--conformance-update-baseline")
    assert (status, "1 xfailed" in output) == (0, True)
    assert run(baseline="b.yaml").ok
    backend(refuses=DOUBLE)
    status, output = session(ON, "--conformance-baseline=b.yaml")
    assert (status, "Unexpected pass" in output, "1 failed" in output) == (1, True, True)


def test_skipping_every_test_fails_the_session(session, backend, write):
    backend(refuses=True)
    status, output = session(ON)
    assert (status, "no case judged" in output) == (1, True)
    write(
        "conftest.py",
        """
        import pytest
        def pytest_runtest_setup():
            pytest.skip("not today")
        """,
    )
    status, output = session(ON)
    assert (status, "none of its tests ran" in output) == (1, True)


def test_a_mistake_in_a_file_is_placed(session, write):
    write("cases/typo.yaml", "case:\n  - {id: a, input: [[1]], kernel: [[1]]}")
    status, output = session(ON)
    assert (status, "cases/typo.yaml:1" in output) == (2, True)


def test_the_shipped_suite_can_be_collected(session):
    status, output = session(ON, "--conformance-suite", "--collect-only", "-q", "-k", "impulse")
    assert (status, f"impulse[{MINE}]" in output) == (0, True)


def test_a_gating_option_is_never_ignored(session):
    status, output = session("--conformance-baseline", "nonesuch.yaml")
    assert (status, "there is no baseline" in output) == (pytest.ExitCode.USAGE_ERROR, True)
