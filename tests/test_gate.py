"""Each way in which a gate could pass wrongly ends in a non-zero exit, with the reason."""

import inspect
import json
import shlex
import subprocess
import sys
import venv

import pytest
from gating import DOUBLE, MINE, WIDE

from conformance import api
from conformance.cli import running

pytest_plugins = ["gating"]

pytestmark = pytest.mark.usefixtures("backend")
RUN = "run", "cases", "--backend", MINE


def test_a_right_backend_passes(command):
    done = command(*RUN)
    assert (done.status, done.results["status"]) == (0, 0)
    assert {"python", "numpy", "platform", "cpu"} <= set(done.results["backends"][0]["facts"])


def test_a_missing_library(command, tmp_path):
    venv.create(tmp_path / "bare", symlinks=sys.platform != "win32")
    done = command(*RUN, "-b", "torch@bare/bin/python", "--baseline", "b.yaml", "--update-baseline")
    assert done.status == 3
    assert "torch@bare/bin/python is unavailable" in done.out
    assert "torch" not in (tmp_path / "b.yaml").read_text()


def test_nothing_selected(command):
    done = command(*RUN, "-k", "nonesuch")
    assert done.status == 3
    assert "No case was selected" in done.out


def test_all_unsupported_even_with_a_baseline(command, backend):
    backend(refuses=True)
    for options in (), ("--baseline", "b.yaml", "--update-baseline"):
        done = command(*RUN, *options)
        assert done.status == 3
        assert "no case judged" in done.out


def test_refusing_invalid_problems_is_not_enough(command, write):
    write("stub.py", "def f(x, w): raise ValueError if x.size < 9 else NotImplementedError")
    write("more.yaml", "cases: [{id: a, input: [[1]], kernel: box, expect: {error: true}}]")
    assert command("run", "more.yaml", "-b", "stub.py:f").status == 0
    done = command("run", "more.yaml", "cases", "-b", "stub.py:f")
    assert (done.status, "no case judged" in done.out) == (3, True)


def test_a_missing_shard(command, run):
    for index in 1, 3:
        assert run(shard=(index, 3), out=f"part{index}").ok
    done = command("report", "part1", "part3/results.json", "part3")
    assert done.status == 3
    assert "missing shard 2/3" in done.out


def test_a_missing_environment(command, run):
    run(environment="old", out="old")
    done = command("report", "old", "--expect", "old", "--expect", "new")
    assert done.status == 3
    assert "The environment new left no results" in done.out
    assert command("report", "reports").status == 3, "merging again must not forget it"
    run(environment="new", out="new")
    assert command("report", "reports", "new").status == 0


def test_truncated_results(command, run, tmp_path):
    run(out="part")
    path = tmp_path / "part" / "results.json"
    whole = json.loads(path.read_text())
    path.write_text(json.dumps(whole | {"cells": whole["cells"][:-1]}))
    done = command("report", path)
    assert done.status == 3
    assert "only 3 of its 4 cases" in done.out
    path.write_bytes(path.read_bytes()[:-200])
    done = command("report", path)
    assert (done.status, done.results) == (2, None), "the earlier report is set aside"
    assert "not a whole results file" in done.err


def test_a_stale_baseline(command, run, backend, write):
    backend(flips=WIDE, refuses=DOUBLE)
    run(baseline="b.yaml", update_baseline=True)
    backend()
    write("cases/small.yaml", "cases: [{id: wide, input: {shape: [6, 9]}, kernel: box}]")
    done = command(*RUN, "--baseline", "b.yaml")
    assert done.status == 1
    assert "Unexpected pass (was differs: flip): wide" in done.out
    assert "lists cases that do not exist: double" in done.out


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


def test_a_lost_declaration_is_a_change(command, run, backend, tmp_path):
    backend(flips=True)
    run(out="undeclared")
    with (tmp_path / "mine.py").open("a") as source:
        source.write("conv.conformance['conventions'] = {'flip': True}")
    run(out="declared")
    (change,) = json.loads(command("diff", "declared", "undeclared", "--json").out)
    assert (change["kind"], change["before"]) == ("broken", "differs: flip, as declared")


def test_a_rerun_fails_as_the_run_did_and_spares_its_report(command, write, tmp_path):
    mine = (
        (tmp_path / "mine.py")
        .read_text()
        .replace("if False:\n        kernel", "if True:\n        kernel")
    )
    write("mine.py", mine.replace('library="mine"', 'conventions={"flip": True}'))
    write("b.yaml", "baseline: 2")
    done = command("run", "cases", "-b", MINE, "--strict", "--timeout", 7, "--baseline", "b.yaml")
    rerun = shlex.split(done.out.partition("rerun: conformance ")[2].splitlines()[0])
    assert {"--strict", "--timeout", "--baseline"} <= set(rerun)
    again = command(*rerun)
    assert (again.status, again.results) == (1, done.results)
