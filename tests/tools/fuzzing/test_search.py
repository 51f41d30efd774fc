"""`conformance fuzz` finds, shrinks and writes failing cases."""

import random
import subprocess
import sys

import pytest

from benchmarks.planted import RIGHT
from conformance.backends.declaration import Declaration
from conformance.backends.pool import Pool
from conformance.backends.spec import parse_specs
from conformance.support.yamlio import read_yaml
from conformance.tools.fuzzing.search import Fuzzer
from conformance.tools.fuzzing.swarms import Swarms
from tests.helpers.backends import NAIVE
from tests.helpers.marks import needs
from tests.helpers.paths import EXAMPLES

TWO_FAULTS = f"""\
import os, sys
sys.path.insert(0, {str(EXAMPLES)!r})
from naive import my_conv

def f(input, kernel, bias, stride, pads, dilation, groups):
    if groups > 1 and bias is not None and not os.environ.get("FIXED"):
        os.abort()
    output = my_conv(input, kernel, bias, stride, pads, dilation, groups)
    if stride[1] == 3 and output.shape[3] > 1 and not os.environ.get("FIXED"):
        output[..., -1] = 77
    return output

f.conformance = {{"dtypes": ["float32"]}}
"""

LOGGING = f"""\
import os, sys, zlib
sys.path.insert(0, {str(EXAMPLES)!r})
from naive import my_conv

def f(input, kernel, bias, stride, pads, dilation, groups):
    with open(f"{{os.getpid()}}.log", "a") as log:
        print(input.shape, zlib.crc32(kernel.tobytes()), stride, pads, dilation, file=log)
    return my_conv(input, kernel, bias, stride, pads, dilation, groups)

f.conformance = {{"dtypes": ["float32"]}}
"""


def fuzz(backend, seed=0, cases=2000):
    with Pool(parse_specs([backend])) as pool:
        pool.require_available()
        return Fuzzer(pool, seed).run(seconds=300, most_cases=cases)


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [1, 2])
def test_each_kind_of_failure_is_shrunk_and_written_and_a_crash_hides_nothing(
    command, write, tmp_path, monkeypatch, jobs
):
    write("mine.py", TWO_FAULTS)
    done = command("fuzz", "-b", "mine.py:f", "--cases", 600, "--out", "found", "--jobs", jobs)
    assert done.status == 1
    found = {path.name.split("-")[0]: path for path in (tmp_path / "found").glob("*.yaml")}
    assert len(list((tmp_path / "found").glob("*.yaml"))) == 2, done.out
    minimal = {
        "crash": {
            "input": {"shape": [1, 2, 1, 1]},
            "kernel": {"shape": [2, 1, 1, 1]},
            "bias": True,
            "groups": 2,
        },
        "mismatch": {
            "input": {"shape": [1, 1, 1, 4]},
            "kernel": {"shape": [1, 1, 1, 1]},
            "stride": [1, 3],
        },
    }
    for kind, path in found.items():
        (case,) = read_yaml(path)["cases"]
        assert {k: v for k, v in case.items() if k not in ("id", "description")} == minimal[kind]
        assert command("run", path, "-b", "mine.py:f").status == 1
        assert "conformance" not in path.with_suffix(".py").read_text().replace(str(tmp_path), "")
        script = [sys.executable, path.with_suffix(".py")]
        assert subprocess.run(script, capture_output=True).returncode != 0
        with monkeypatch.context() as patched:
            patched.setenv("FIXED", "1")
            assert subprocess.check_output(script) == b"passed\n"


def test_a_failure_that_needs_an_earlier_call_is_replayed_with_one():
    cache = {}

    def cached(input, kernel):
        kernel = cache.setdefault((kernel.shape, kernel.dtype), kernel.copy())
        return RIGHT["im2col"](input, kernel, None, (1, 1), ((0, 0), (0, 0)), (1, 1), 1, "zeros")

    failures = fuzz(cached, cases=100).failures
    assert failures
    assert all(
        failure.replay == "failed again" and failure.parameters.calls > 1 for failure in failures
    )


@pytest.mark.parametrize("name", ["reversed-order", "fft", "winograd-4x4", "every-op"])
def test_a_right_implementation_raises_no_alarm(name):
    found = fuzz(RIGHT[name], cases=1000)
    assert (found.failures, found.coverage.judged > 900) == ([], True)


@pytest.mark.slow
def test_the_same_seed_tries_the_same_cases():
    first, again, other = (
        fuzz(f"{EXAMPLES / 'declared.py'}:FFT", seed, 300).verdicts for seed in (1, 1, 2)
    )
    assert first == again != other


@pytest.mark.slow
def test_workers_share_the_same_cases_and_a_users_backend_gets_one_worker_by_default(
    command, write, tmp_path
):
    write("mine.py", LOGGING)

    def calls_by_process(*options):
        assert command("fuzz", "-b", "mine.py:f", "--cases", 200, *options).status == 0
        logs = list(tmp_path.glob("*.log"))
        calls = [path.read_text().splitlines() for path in logs]
        for path in logs:
            path.unlink()
        return calls

    (alone,), shared = calls_by_process(), calls_by_process("--jobs", 3)
    assert [len(calls) > 50 for calls in shared] == [True] * 3
    assert sorted(call for calls in shared for call in calls) == sorted(alone)


def test_a_lost_worker_makes_the_search_incomplete():
    with Pool(parse_specs([NAIVE]) * 2) as pool:
        pool.require_available()
        Fuzzer(pool, 0).run(300, 1000, on_progress=lambda: pool.workers[1].give_up("it hung"))
        assert [worker.unavailable for worker in pool.workers] == ["it hung"]


def test_it_learns_what_a_backend_declines():
    swarms = Swarms(Declaration(), random.Random(0))
    for _ in range(3):
        for swarm in swarms.draw(200):
            swarms.learn(swarm, swarm["dtype"] == "float64" and not swarm["stride"])
    assert (
        sum(swarm["dtype"] == "float64" and not swarm["stride"] for swarm in swarms.draw(200)) > 150
    )


@pytest.mark.slow
def test_the_exit_status(command, write):
    write("mine.py", "def f(x, w): raise NotImplementedError")
    assert command("fuzz", "-b", NAIVE, "--cases", 50).status == 0
    assert command("fuzz", "-b", "mine.py:f", "--cases", 50).status == 3
    assert command("fuzz", "-b", NAIVE, "--op", "conv-transpose").status == 3
    assert command("fuzz", "-b", NAIVE, "--op", "transposed").status == 2
    assert command("fuzz", "-b", NAIVE, "--timeout", -1).status == 2
    assert "is not a folder" in command("fuzz", "-b", NAIVE, "--out", "mine.py/found").err


@needs("scipy")
def test_it_finds_the_defects_of_scipy_unaided():
    found = {failure.cell.defect for failure in fuzz("scipy-correlate", cases=4000).failures}
    assert found == {"ndimage-drops-tiny-weights", "ndimage-wide-reflect"}


def test_one_convention_gives_one_failure_with_the_right_cause():
    def mirrored(input, kernel):
        return RIGHT["im2col"](
            input, kernel[..., ::-1], None, (1, 1), ((0, 0), (0, 0)), (1, 1), 1, "zeros"
        )

    mirrored.conformance = {"dtypes": ["float32"]}
    assert [failure.cell.causes for failure in fuzz(mirrored, cases=200).failures] == [
        ("flip-axis",)
    ]
