"""The verdict on an undeclared difference, on state between calls and on an invalid problem."""

import pytest

from tests.helpers.results import verdicts


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("right(x, w[:, :, ::-1, ::-1])", "flip"),
        ("right(x, w, ((1, 0), (0, 0)))[:, :, :-1]", "padding"),
        ("right(x, w)[:, :, :, :-1]", "padding"),
    ],
    ids=["flips", "shifts", "crops"],
)
def test_an_undeclared_difference_fails_the_run(run_function, change, cause):
    results = run_function(f"def f(x, w): return {change}")
    assert results.status == 1
    assert {(cell.verdict, cell.causes, cell.ok) for cell in results.cells} == {
        ("differs", (cause,), False)
    }


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("cache = {}\ndef f(x, w): return right(x, cache.setdefault(w.shape, w.copy()))", "cached"),
        ("cache = {}\ndef f(x, w): return right(x, cache.setdefault(id(w), w.copy()))", "cached"),
        (
            "y = np.zeros((1, 1, 4, 4), 'f')\ndef f(x, w): y[...] = right(x, w); return y",
            "overwrote",
        ),
        (
            "n = iter(range(9))\n"
            "def f(x, w): return right(x, w) * np.float32(1 + next(n) // 2 * 2**-22)",
            "Two calls",
        ),
    ],
)
def test_state_between_calls_is_caught(run_function, source, words):
    cases = (
        "cases: [{id: a, input: {shape: [6, 6], fill: uniform}, kernel: {shape: [3, 3]}, calls: 3}]"
    )
    (cell,) = run_function(source, cases).cells
    assert (cell.verdict, words in cell.detail) == ("mismatch", True), cell.detail


def test_an_invalid_problem_must_be_refused_or_give_nothing(run_function):
    cases = "cases: [{id: a, input: {shape: [2, 2]}, kernel: box, expect: {error: true}}]"
    bodies = (
        "return right(x, w)",
        "return x[:, :, :0]",
        "return x",
        "os.abort()",
        "raise NotImplementedError",
    )
    found = [verdicts(run_function(f"def f(x, w): {body}", cases))[0] for body in bodies]
    assert found == ["agree", "agree", "mismatch", "crash", "unsupported"]
