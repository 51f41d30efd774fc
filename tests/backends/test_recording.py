"""A recording and a live worker reach the judge through one interface."""

import pytest

from conformance.backends.pool import Pool
from conformance.backends.recording import Recording
from conformance.backends.spec import parse_spec
from conformance.cases.loader import load_cases
from conformance.gate.decide import decide
from conformance.running.runner import Runner
from tests.helpers.backends import BACKEND_HEADER, record_calls
from tests.helpers.case_files import FIVE_CASES

FLIPS_TALL_IMAGES = """
def conv(x, w):
    return right(x, w[..., ::-1, ::-1] if x.shape[2] > 7 else w)
"""
STRIDED = "  - {id: strided, input: {shape: [9, 9]}, kernel: {shape: [3, 3]}, stride: 2}"


def results_of(pool, cases):
    runner = Runner(pool)
    results = runner.results(runner.rows(cases))
    decide(results)
    return results


@pytest.fixture
def recorded_run(write):
    """Return the cases, the results of a worker, and the arguments for a `Recording` of it."""
    cases = load_cases([write("cases.yaml", FIVE_CASES + STRIDED)])
    name = f"{write('mine.py', BACKEND_HEADER + FLIPS_TALL_IMAGES)}:conv"
    with Pool([parse_spec(name)]) as pool:
        results = results_of(pool, cases)
        return cases, results, (name, pool.workers[0].declaration, record_calls(pool, cases))


def test_a_recording_gives_the_cells_of_its_worker(recorded_run):
    cases, results, recorded = recorded_run
    replayed = results_of(Pool([Recording(*recorded)]), cases)
    assert [cell.verdict for cell in replayed.cells] == [
        *["agree"] * 3,
        *["differs"] * 2,
        "unsupported",
    ]
    assert (replayed.cells, replayed.findings) == (results.cells, results.findings)


def test_a_missing_outcome_makes_the_run_incomplete(recorded_run):
    cases, _, (name, declaration, calls) = recorded_run
    replayed = results_of(Pool([Recording(name, declaration, calls[:2])]), cases[:3])
    assert [cell.verdict for cell in replayed.cells] == ["agree", "agree", "unavailable"]
    assert replayed.status == 3
