"""The blame for a failure goes to the call that damaged the process."""

import re
import shlex

import pytest

import conformance
from tests.helpers.backends import BACKEND_HEADER

HEIGHTS = list(range(4, 40))
CASES = f"cases: [{{id: a, input: {{shape: [$n, 5]}}, kernel: box, sweep: {{$n: {HEIGHTS}}}}}]"
POISONED = """
seen = set()
def f(x, w):
    seen.add(x.shape[2])
    return right(x, w) + 1001 * (x.shape[2] > 30 and seen >= {culprits})
"""
BREAKS = """
state = []
def f(x, w):
    if state or x.shape[2] < 3:
        state.append(1)
        raise RuntimeError("aborted")
    return right(x, w)
"""


@pytest.mark.parametrize("culprits", [[9], [6, 21]])
def test_an_innocent_case_gets_a_rerun_with_its_culprits(command, write, culprits):
    write("mine.py", BACKEND_HEADER + POISONED.format(culprits=set(culprits)))
    done = command("run", write("a.yaml", CASES), "-b", "mine.py:f")
    [finding] = done.results["findings"]
    assert finding["after"] == [f"a[n={height}]" for height in culprits]
    assert "passes in a fresh process" in finding["detail"]
    rerun = re.search("rerun: conformance (.*)", done.out)[1]
    assert command(*shlex.split(rerun)).status == 1
    assert rerun in command("report", "reports", "--out", "merged").out


def test_a_worker_that_an_error_broke_is_restarted_and_the_summary_says_so(command, write):
    write("mine.py", BACKEND_HEADER + BREAKS)
    tiny = "{id: tiny, input: [[1]], kernel: box, expect: {error: true}}, "
    done = command("run", write("a.yaml", CASES.replace("[", f"[{tiny}", 1)), "-b", "mine.py:f")
    assert done.status == 0, done.out
    assert "mine.py:f was restarted 1 time, since an error left it broken." in done.out


def test_only_the_cases_that_break_a_worker_fail(command, write):
    write("mine.py", BACKEND_HEADER + BREAKS.replace("< 3", "% 8 < 3"))
    done = command("run", write("a.yaml", CASES), "-b", "mine.py:f")
    failed = [cell["case"] for cell in done.results["cells"] if not cell["ok"]]
    assert failed == [f"a[n={height}]" for height in HEIGHTS if height % 8 < 3]


def test_an_error_that_follows_a_good_call_is_not_retried_away(run_function):
    source = "seen = set()\ndef f(x, w):\n    seen.add(x.shape)\n    assert len(seen) < 3\n"
    assert run_function(source + "    return right(x, w)").status == 1


def test_a_crash_shows_the_sanitizers_summary_and_not_its_legend(run_function):
    summary = "SUMMARY: AddressSanitizer: heap-buffer-overflow mine.c:12 in conv"
    log = f"==1==ERROR\n{summary}\n" + "  Shadow byte legend: 00\n" * 60
    results = run_function(f"def f(x, w):\n    os.write(2, {log!r}.encode())\n    os._exit(1)")
    assert results.cells[0].detail.endswith(f"{summary}.")
    assert results.cells[0].causes == ("out-of-bounds",)


def test_the_fuzzer_keeps_few_of_endless_kinds_and_counts_the_rest(command, write):
    source = "def f(x, w):\n    raise ValueError(''.join(chr(97 + b % 26) for b in os.urandom(9)))"
    write("mine.py", BACKEND_HEADER + source)
    done = command("fuzz", "-b", "mine.py:f", "--cases", 300)
    assert (done.status, done.out.count("\nFAIL ")) == (1, 24)
    assert re.search(r"And \d+ failures of other kinds", done.out)


def test_guards_can_be_switched_off_and_the_results_say_so(monkeypatch, write):
    monkeypatch.setenv("CONFORMANCE_GUARDS", "off")
    source = "def f(x, w):\n    assert x.flags.owndata\n    return right(x, w)"
    results = conformance.assert_conforms(
        f"{write('m.py', BACKEND_HEADER + source)}:f", ids="6x6-k3"
    )
    assert results.backends[0].facts["CONFORMANCE_GUARDS"] == "off"
