"""`conformance run` with bad options, a lost standard output or a full disk."""

import inspect
import json
import subprocess
import sys

import pytest

from conformance import api
from conformance.cli import running
from tests.helpers.small_project import BACKEND_NAME

pytestmark = pytest.mark.usefixtures("backend")
RUN = "run", "cases", "--backend", BACKEND_NAME


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--baseline", "nonesuch.yaml"], "there is no baseline nonesuch.yaml"),
        (["--update-baseline"], "name its file"),
        (["--baseline", "cases/small.yaml", "--update-baseline"], "is not a baseline"),
        (["--junit", "mine.py/junit.xml"], "mine.py is not a folder"),
        (["--markdown", "cases"], "cases is a folder"),
        (["--markdown", "cases/small.yaml"], "would be overwritten"),
        (["--timeout", "0"], "above zero"),
        (["--shard", "half"], "takes I/N"),
        (["nonesuch.yaml"], "nonesuch.yaml"),
    ],
)
def test_a_run_that_cannot_start_fails_and_loses_nothing(command, run, tmp_path, options, message):
    run(out="reports")
    before = {path: path.read_bytes() for path in (tmp_path / "reports").iterdir()}
    done = command(*RUN, *options)
    assert done.status == 2
    assert message in done.err
    assert {p: p.with_name(f"{p.name}.superseded").read_bytes() for p in before} == before


def test_the_function_has_the_options_of_the_command():
    renamed = {"backend": "backends", "case": "ids"}
    options = {renamed.get(name, name) for name in inspect.signature(running.run).parameters}
    assert options == set(inspect.signature(api.run).parameters) - {"progress"}


@pytest.mark.parametrize(("redirection", "status"), [(">/dev/full", 3), (">&-", 0)])
def test_a_lost_standard_output_loses_no_results(tmp_path, redirection, status):
    script = f'"$0" -m conformance {" ".join(RUN)} {redirection}'
    done = subprocess.run(["sh", "-c", script, sys.executable], cwd=tmp_path, capture_output=True)
    assert (done.returncode, b"Traceback" in done.stderr) == (status, False)
    assert json.loads((tmp_path / "reports" / "results.json").read_text())["status"] == 0


def test_a_full_disk_loses_neither_the_baseline_nor_the_results(run, backend, tmp_path):
    run(baseline="b.yaml", update_baseline=True, out="reports")
    backend(flips=True)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    for options in "", "--baseline b.yaml --update-baseline":
        script = f'ulimit -f 0; "$0" -m conformance {" ".join(RUN)} {options}'
        done = subprocess.run(["sh", "-c", script, sys.executable], capture_output=True, text=True)
        assert (done.returncode, done.stderr.startswith("error: cannot write")) == (2, True)
        after = {p: p.read_bytes() for p in tmp_path.rglob("*") if p.is_file()}
        assert {p.parent / p.name.removesuffix(".superseded"): after[p] for p in after} == before
