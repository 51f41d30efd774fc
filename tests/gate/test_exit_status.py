"""Each way in which a gate could pass wrongly ends in a non-zero exit, with the reason."""

import json
import sys
import venv

import pytest

from tests.helpers.small_project import BACKEND_NAME, DOUBLE, WIDE

pytestmark = pytest.mark.usefixtures("backend")
RUN = "run", "cases", "--backend", BACKEND_NAME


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
