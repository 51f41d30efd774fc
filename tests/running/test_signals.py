"""A signal leaves no process behind, and keeps what was judged."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from tests.helpers.backends import BACKEND_HEADER
from tests.helpers.case_files import FIVE_CASES
from tests.helpers.marks import needs
from tests.helpers.results import cells_by_case

HANGS_AT_THE_THIRD = """
def f(x, w):
    if x.shape[2] == 7:
        child = os.fork()
        if child:
            time.sleep(1)
            open('ready.tmp', 'w').write(f'{os.getpid()} {child}')
            os.rename('ready.tmp', 'ready')
        time.sleep(99)
    return right(x, w)
"""
THREADED = "import threading\nthreading.Thread(target=time.sleep, args=[99], daemon=True).start()"
RUN = "conformance", "run", "c.yaml", "-b", "mine.py:f"
PYTEST = "pytest", "c.yaml", "--conformance-backend", "mine.py:f"


@pytest.fixture
def interrupt(write, tmp_path):
    """Signal a command once its backend has written `ready`, and wait for all its processes."""

    def interrupt(arguments, source, number, send=os.kill):
        write("mine.py", BACKEND_HEADER + source)
        write("c.yaml", FIVE_CASES)
        host = subprocess.Popen(
            [sys.executable, "-m", *arguments],
            cwd=tmp_path,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            preexec_fn=as_in_a_terminal,
            process_group=0,
        )
        wait_until((tmp_path / "ready").exists)
        group = os.getpgid(int((tmp_path / "ready").read_text().split()[0]))
        send(host.pid, number)
        output = host.communicate(timeout=60)[0]
        assert "Traceback" not in output
        wait_until(lambda: not is_running(group))
        return host.returncode, output

    return interrupt


def as_in_a_terminal():
    """A test run in the background would pass on the signals that it ignores."""
    for ending in signal.SIGINT, signal.SIGHUP:
        signal.signal(ending, signal.SIG_DFL)


def wait_until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_running(group):
    table = subprocess.check_output(["ps", "-A", "-o", "pgid=,stat="], text=True)
    return any(
        int(n) == group and state[0] != "Z" for n, state in map(str.split, table.splitlines())
    )


@pytest.mark.parametrize(
    ("arguments", "number", "status"),
    [
        (RUN, signal.SIGINT, 3),
        (RUN, signal.SIGTERM, 3),
        (RUN, signal.SIGHUP, 3),
        (PYTEST, signal.SIGINT, pytest.ExitCode.INTERRUPTED),
        (PYTEST, signal.SIGTERM, pytest.ExitCode.INTERRUPTED),
    ],
)
def test_what_was_judged_is_kept(interrupt, tmp_path, arguments, number, status):
    assert interrupt(arguments, HANGS_AT_THE_THIRD, number)[0] == status
    results = json.loads((tmp_path / "reports" / "results.json").read_text())
    assert (results["interrupted"], list(cells_by_case(results))) == (True, ["n5", "n6"])


@needs("xdist")
def test_ctrl_c_under_xdist_keeps_what_was_judged(interrupt, tmp_path):
    status, _ = interrupt((*PYTEST, "-n", "1"), HANGS_AT_THE_THIRD, signal.SIGINT, os.killpg)
    assert status == pytest.ExitCode.INTERRUPTED
    results = json.loads((tmp_path / "reports" / "results.json").read_text())
    assert (results["interrupted"], list(cells_by_case(results))) == (True, ["n5", "n6"])


@pytest.mark.parametrize("start", ["", THREADED], ids=["supervised", "threaded"])
def test_a_killed_host_leaves_no_hung_worker_and_no_old_results(interrupt, write, start):
    earlier = write("reports/results.json", '{"format":1,"backends":[],"status":0}')
    assert interrupt(RUN, start + HANGS_AT_THE_THIRD, signal.SIGKILL)[0] == -signal.SIGKILL
    assert [path.name for path in earlier.parent.iterdir()] == ["results.json.superseded"]


def test_a_killed_host_leaves_no_hung_program(interrupt):
    hangs = "exec:sh -c 'sleep 1; echo $$ > ready.tmp; mv ready.tmp ready; sleep 99'"
    assert interrupt((*RUN[:-1], hangs), "", signal.SIGKILL)[0] == -signal.SIGKILL


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [("--seconds", "99"), ("--cases", "40")], ids=["search", "shrink"]
)
def test_the_fuzzer_writes_what_it_has_found(interrupt, tmp_path, options):
    source = """
def f(x, w):
    with open('calls', 'a') as calls:
        calls.write('.')
    if os.path.getsize('calls') == 41:
        time.sleep(1)
        open('ready.tmp', 'w').write(str(os.getpid()))
        os.rename('ready.tmp', 'ready')
        time.sleep(99)
    return np.full_like(right(x, w), 77)
f.conformance = {"dtypes": ["float32"]}
"""
    if "--cases" in options:  # The first worker makes the search, and its successor the replay.
        source = source.replace(
            "os.path.getsize('calls') == 41", "FIRST.setdefault(0, os.path.getsize('calls')) > 1"
        )
    arguments = "conformance", "fuzz", "-b", "mine.py:f", "--out", "found", *options
    status, output = interrupt(arguments, "FIRST = {}" + source, signal.SIGINT)
    assert (status, "until it was interrupted" in output) == (1, True)
    (case,) = (tmp_path / "found").glob("mismatch-*.yaml")
    assert "neither replayed nor shrunk" in " ".join(case.read_text().split())
    assert case.with_suffix(".py").is_file()


def test_an_interrupt_before_anything_is_judged_is_incomplete(interrupt):
    source = "open('r', 'w').write(str(os.getpid()))\nos.rename('r', 'ready')\ntime.sleep(99)"
    arguments = "conformance", "fuzz", "-b", "mine.py:f"
    assert interrupt(arguments, source, signal.SIGTERM) == (3, "error: interrupted\n")


def test_a_closed_terminal_loses_no_results(write, tmp_path):
    write("mine.py", BACKEND_HEADER + HANGS_AT_THE_THIRD)
    write("c.yaml", FIVE_CASES)
    terminal, theirs = os.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    command = sys.executable, "-m", *RUN
    host = subprocess.Popen(command, cwd=tmp_path, preexec_fn=as_in_a_terminal, **streams)
    wait_until((tmp_path / "ready").exists)
    os.close(terminal)
    os.close(theirs)
    host.send_signal(signal.SIGHUP)
    assert host.wait(60) != 0
    results = json.loads((tmp_path / "reports" / "results.json").read_text())
    assert (results["interrupted"], list(cells_by_case(results))) == (True, ["n5", "n6"])
