"""A backend that crashes, hangs or breaks the protocol costs only the cells in which it does."""

import pytest

from conformance.backends import client
from tests.helpers.results import verdicts


@pytest.mark.parametrize(
    ("misbehaviour", "verdict", "words"),
    [
        ("os.abort()", "crash", "SIGABRT"),
        ("os.kill(os.getpid(), signal.SIGSEGV)", "crash", "SIGSEGV"),
        ("os.kill(os.getpid(), signal.SIGKILL)", "crash", "SIGKILL"),
        ("print('bye', flush=True); os._exit(0)", "crash", "status 0. It last printed: bye"),
        ("os.fork() and os.abort(); time.sleep(99)", "crash", "SIGABRT"),
        pytest.param("time.sleep(99)", "timeout", "no answer in 3 s", marks=pytest.mark.slow),
        pytest.param(
            "[print('x' * 9999) for _ in iter(int, 1)]",
            "timeout",
            "no answer",
            marks=pytest.mark.slow,
        ),
        ("sys.exit(3)", "error", "SystemExit"),
        ("np.ones(1 << 45)", "error", "MemoryError"),
        ("1 / 0", "error", "ZeroDivisionError: division by zero (at mine.py:"),
        ("np.einsum('ab', x)", "error", "(at mine.py:"),
        pytest.param(
            "[(os.write(4, b'.'), time.sleep(0.4)) for _ in iter(int, 1)]",
            "timeout",
            "no answer",
            marks=pytest.mark.slow,
        ),
        ("[os.write(4, b'.' * 9999) for _ in iter(int, 1)]", "error", "no line end"),
        ("return np.zeros((1, 1, 5000, 5000), 'f')", "error", "too large to read"),
        ("return None", "error", "returned NoneType"),
        ("return right(x, w).astype(str)", "error", "not of numbers"),
        ("os.write(4, b'noise\\n')", "error", "broke the protocol"),
        ("return right(x, w).astype(float)", "mismatch", "Expected dtype float32, got float64"),
        ("return right(x, w)[0, 0]", "mismatch", "Expected shape 1×1×5×7, got 5×7"),
        ("y = right(x, w); x[...] = 0; return y", "mismatch", "modified its input"),
    ],
)
def test_misbehaviour_fails_only_the_case_in_which_it_happens(
    run_function, misbehaviour, verdict, words
):
    results = run_function(
        f"def f(x, w):\n    if x.shape[2] == 7:\n        {misbehaviour}\n    return right(x, w)",
        timeout=3,
    )
    assert verdicts(results) == ["agree", "agree", verdict, "agree", "agree"]
    assert words in results.cells[2].detail
    assert results.status == 1


def test_a_backend_with_threads_is_restarted_after_a_crash(run_function):
    source = """
import threading
threading.Thread(target=time.sleep, args=[99], daemon=True).start()
def f(x, w):
    return os.abort() if x.shape[2] in (5, 8) else right(x, w)
"""
    assert verdicts(run_function(source)) == ["crash", "agree", "agree", "crash", "agree"]


def test_printing_reading_stdin_and_forking_do_no_harm(run_function):
    source = """
print('{"protocol": 9}')
def f(x, w):
    os.write(1, b'x' * 3_000_000)
    sys.stdin.read()
    os.fork()
    return right(x, w)
"""
    assert verdicts(run_function(source)) == ["agree"] * 5


def test_a_backend_that_always_hangs_is_given_up(run_function, monkeypatch):
    monkeypatch.setattr(client, "GIVE_UP_SECONDS", 0.1)
    results = run_function("def f(x, w): time.sleep(99)", timeout=0.25)
    assert (verdicts(results), results.status) == (["timeout"] * 3 + ["unavailable"] * 2, 1)


def test_a_backend_that_runs_out_of_memory_costs_one_cell(run_function):
    source = """
import resource
def f(x, w):
    if x.shape[2] == 7:
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, resource.RLIM_INFINITY))
        hoard = [bytes(1 << 24) for _ in iter(int, 1)]
    return right(x, w)
"""
    assert verdicts(run_function(source)) == ["agree", "agree", "error", "agree", "agree"]
