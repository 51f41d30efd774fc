"""No file of the user's is replaced, and no earlier report passes for a later run's."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import conformance
from conformance import ConformanceError, InputError
from conformance.cli import app
from conformance.report.markdown import markdown_summary
from tests.helpers.small_project import BACKEND_NAME, WIDE

OUTPUTS = {"out": "out", "junit": "out/junit.xml", "markdown": "out/summary.md"}
OPTIONS = [f"--{name}={path}" for name, path in OUTPUTS.items()]
NAMES = ["index.html", "junit.xml", "results.json", "summary.md"]


def contents(folder="."):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def set_aside(before):
    return {Path(f"{path}.superseded"): data for path, data in before.items()}


def status_of(*arguments):
    """Run a command in this process."""
    try:
        app(list(arguments))
    except (SystemExit, ConformanceError) as ending:
        return getattr(ending, "status", None) or ending.code


@pytest.fixture(autouse=True)
def _garbage_is_still_collected(monkeypatch):
    monkeypatch.setattr("gc.disable", lambda: None)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"markdown": "mine.py"}, "mine.py is an input"),
        ({"junit": "link"}, "link is an input"),
        ({"junit": "new.yaml", "baseline": "new.yaml", "update_baseline": True}, "is an input"),
        ({"junit": "cases/x.npy"}, "Give --junit another path"),
        ({"markdown": "NOTES.md"}, "Give --markdown another path"),
        ({"junit": "pytest.xml"}, "not a JUnit file as conformance wrote it"),
        ({"out": "site"}, "index.html would be overwritten"),
        ({"out": "data"}, "results.json would be overwritten"),
        ({"junit": "both", "markdown": "./both"}, "--junit and --markdown both need both"),
        ({"out": "new", "junit": "new/index.html"}, "both need"),
        ({"out": "new", "markdown": "new"}, "both need new"),
    ],
)
def test_a_file_that_is_not_ours_is_refused(run, write, options, message):
    np.save("cases/x.npy", np.ones((3, 3)))
    write("cases/stored.yaml", "cases: [{id: stored, input: {file: x.npy}, kernel: box}]")
    write("NOTES.md", "## Convolution conformance: PASSED\n\nIt did so on Monday.\n")
    write("pytest.xml", '<?xml version="1.0" encoding="utf-8"?><testsuites name="pytest tests"/>')
    write("site/index.html", "<!doctype html><title>Ours: convolution conformance</title>")
    write("data/results.json", '{"format": 1, "accuracy": 0.9}')
    Path("link").symlink_to("mine.py")
    before = contents()
    with pytest.raises(InputError, match=message):
        run(**options)
    assert contents() == before


def test_a_program_is_an_input(run):
    with pytest.raises(InputError, match="is an input"):
        conformance.run("cases", "exec:python mine.py", junit="mine.py")


def test_our_own_files_are_replaced_until_they_are_edited(run, backend, write):
    write("out/junit.xml", "")
    run(**OUTPUTS)
    backend(flips=WIDE)
    failed = run(**OUTPUTS)
    assert sorted(path.name for path in contents("out")) == NAMES
    summary = Path("out/summary.md")
    assert "FAILED" in summary.read_text()
    summary.write_text(summary.read_text().replace("FAILED", "PASSED"))
    with pytest.raises(InputError, match=r"summary\.md would be overwritten"):
        run(**OUTPUTS)
    summary.write_text(
        "## Convolution conformance: FAILED\n\n- `It fails.`\n\n### Failures\n\n| a | b |\n"
    )
    run(**OUTPUTS)
    assert summary.read_text().startswith(markdown_summary(failed)), "0.1.0 wrote no checksum"


def test_the_github_step_summary_is_appended_to(run, write, monkeypatch):
    path = write("step", "Built in 3 s.")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(path))
    first, second = (markdown_summary(run(markdown="step", k=k)) for k in ("plain", "wide"))
    assert path.read_text() == f"Built in 3 s.\n\n{first}\n\n{second}"
    with pytest.raises(InputError, match="would be overwritten"):
        run(junit=path)


def test_standard_output_takes_both_formats_and_keeps_what_it_held(run, capfd):
    print("earlier", flush=True)
    run(junit="/dev/stdout", markdown="/dev/stdout")
    print("later", flush=True)
    assert re.fullmatch(r"(?s)earlier\n<\?xml.*PASSED.*later\n", capfd.readouterr().out)


@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "cases", "-b", "mine.py:nonesuch"],
        ["run", "cases", "-b", "mine.py"],
        ["run", "nonesuch.yaml", "-b", BACKEND_NAME],
        ["run", "mine.py", "-b", BACKEND_NAME],
        ["run", "cases", "-b", BACKEND_NAME, "--baseline", "nonesuch.yaml"],
        ["run", "cases", "-b", BACKEND_NAME, "--shard", "half"],
        ["run", "cases", "-b", BACKEND_NAME, "--timeout", "soon"],
        ["run", "cases", "-b", BACKEND_NAME, "--strikt"],
        ["report"],
        ["report", "nonesuch"],
        ["report", "--nonesuch"],
    ],
    ids=" ".join,
)
def test_a_command_that_cannot_start_leaves_no_passing_report(run, arguments):
    run(**OUTPUTS)
    before = contents("out")
    assert status_of(*arguments, *OPTIONS) == 2
    assert contents("out") == set_aside(before)
    assert status_of("report", "out") == 2


def test_what_was_set_aside_stays_until_a_run_has_judged_something(run):
    run(**OUTPUTS)
    before = contents("out")
    with pytest.raises(ConformanceError, match="no shard"):
        run(shard=(3, 2), **OUTPUTS)
    with pytest.raises(InputError, match="the last run here did not finish"):
        app(["report", "out"])
    for _ in range(2):
        assert conformance.run("cases", "exec:./nonesuch", **OUTPUTS).status == 3
    assert contents("out").items() >= set_aside(before).items()
    run(**OUTPUTS)
    assert contents("out").keys() == before.keys()


def test_help_moves_nothing(run):
    run(**OUTPUTS)
    before = contents("out")
    assert (status_of("run", *OPTIONS, "--help"), contents("out")) == (0, before)


def test_a_merge_may_replace_its_own_results_but_no_other_input(run):
    run(out="out")
    run(out="part", environment="part")
    assert status_of("report", "out", "nonesuch", "--out", "out") == 2
    assert status_of("report", "out", "part", "--out", "out", "--junit", "part/results.json") == 2
    assert status_of("report", "out", "part", "--out", "out") == 0
    assert len(json.loads(Path("out/results.json").read_text())["backends"]) == 2


def test_a_disk_that_fills_leaves_no_passing_page_beside_failing_results(run, backend):
    run(**OUTPUTS)
    before = contents("out")
    backend(flips=True)
    # There is room for the results, but not for the page.
    script = f'ulimit -f 64; "$0" -m conformance run cases -b {BACKEND_NAME} {" ".join(OPTIONS)}'
    done = subprocess.run(["sh", "-c", script, sys.executable], capture_output=True, text=True)
    assert (done.returncode, "cannot write out/index.html" in done.stderr) == (2, True)
    after = contents("out")
    assert json.loads(after.pop(Path("out/results.json")))["status"] == 1
    assert after == set_aside(before)
