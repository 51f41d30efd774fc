"""Each recorded defect's examples are run on its library, alone and with a second fault."""

import os
import subprocess
import sys
from collections import defaultdict

import numpy as np
import pytest
from msgspec.structs import replace

import conformance
from conformance.analysis.defect_finder import DefectFinder
from conformance.analysis.defects import known_defects
from conformance.analysis.symptoms import SYMPTOMS
from conformance.backends.messages import Outcome, Reply
from conformance.backends.pool import Pool
from conformance.backends.recording import Recording
from conformance.backends.spec import parse_spec
from conformance.gate.decide import decide
from conformance.reference import features
from conformance.running.runner import Runner
from tests.helpers.backends import record_calls
from tests.helpers.marks import needs

BY_BACKEND = defaultdict(list)
for known in known_defects().values():
    for backend in known.backends:
        if "compile" not in backend:  # Compiling one case takes a minute.
            BY_BACKEND[backend].append(known)


def returning(change):
    """Make a fault that changes the library's output, or stands in for its crash."""

    def fault(outcome, problem):
        shape = problem.output_shape if problem.is_valid else (1, 1, 5, 5)
        output = np.ones(shape, problem.dtype) if outcome.output is None else outcome.output
        return Outcome(Reply(0, "ok"), change(output, problem))

    return fault


def filled(value):
    return returning(lambda output, _: np.full_like(output, value))


ANY_FAULTS = {
    "shape": returning(lambda y, _: np.ones([n + 3 for n in y.shape], y.dtype)),
    "dtype": returning(lambda y, _: y.astype(np.complex64)),
    "arguments": lambda outcome, problem: replace(
        filled(1)(outcome, problem), reply=Reply(0, "ok", modified=("input",))
    ),
    "error": lambda *_: Outcome.failed("error", "RuntimeError: another fault"),
    "crash": lambda *_: Outcome.failed("crash", "the worker died of SIGSEGV"),
}
VALUE_FAULTS = {
    "zeros": filled(0),
    "nan": filled(np.nan),
    "offset": returning(
        lambda y, _: np.nan_to_num(y.astype(float), posinf=0).astype(y.dtype) + 3e4
    ),
}


def run_as_shipped(pool, cases, finder):
    """Only a shipped case can pass by a known defect."""
    runner = Runner(pool, defects=finder)
    shipped = [replace(c, id=f"{c.id}-{n}", is_shipped=True) for n, c in enumerate(cases)]
    results = runner.results(runner.rows(shipped))
    decide(results)
    return results


def with_a_second_fault(worker, calls, fault):
    """Return the library's own outcomes, each with the fault added, as the same backend."""
    with np.errstate(all="ignore"):
        spoiled = [(request, fault(outcome, request.problem)) for request, outcome in calls]
    recording = Recording(worker.spec.name, worker.declaration, spoiled)
    recording.spec = worker.spec
    return recording


@pytest.mark.slow
@pytest.mark.parametrize("backend", BY_BACKEND)
def test_a_defect_excuses_its_own_failure_and_no_other(backend):
    excused = []
    with Pool([parse_spec(backend)], timeout=10) as pool:
        pool.wait_until_idle()
        (worker,), finder = pool.workers, DefectFinder(pool)
        if worker.unavailable:
            pytest.skip(worker.unavailable)
        for defect in BY_BACKEND[backend]:
            results = run_as_shipped(pool, cases := defect.cases(), finder)
            assert results.status == 0, results.findings
            if defect.id not in {cell.defect for cell in results.cells}:
                # A defect that corrupts memory, or leaves it unset, need not show each time.
                is_erratic = {"crash", "gradient-of-nothing"} & {*defect.symptoms}
                assert defect.needs or is_erratic, defect.id
                continue
            calls = record_calls(pool, cases)
            faults = ANY_FAULTS | (VALUE_FAULTS if results.cases[0].has_output else {})
            for name in faults.keys() - defect.symptoms:
                # The finder has seen the defect here, so only the symptom can tell the two apart.
                faulty = Pool([with_a_second_fault(worker, calls, faults[name])])
                if run_as_shipped(faulty, cases, finder).status != 1:
                    excused.append((defect.id, name))
    assert excused == []


PATCH = """
    import numpy as np
    from scipy import ndimage

    correlate = ndimage.correlate

    def patched(image, weights, **options):
        {body}

    ndimage.correlate = patched
"""
TINY = "non-finite-weight[value=nan,padding=0]"


@pytest.fixture
def patched_scipy(write, monkeypatch):
    """Give the workers a SciPy whose `correlate` has another body."""

    def patch(body):
        folder = write("patch/sitecustomize.py", PATCH.format(body=body)).parent
        monkeypatch.setenv("PYTHONPATH", os.fspath(folder), prepend=os.pathsep)

    return patch


@needs("scipy")
def test_a_new_fault_of_the_library_inside_a_condition_fails_the_run(patched_scipy):
    patched_scipy("return correlate(image, weights, **options) + np.isnan(weights).any()")
    results = conformance.run(backends="scipy-correlate", ids=[TINY])
    assert (results.status, results.cells[0].defect) == (1, None)


@needs("scipy")
def test_a_defect_whose_example_is_fixed_excuses_nothing(patched_scipy):
    patched_scipy("return correlate(image, weights * 2**20, **options) / 2**20")
    results = conformance.run(backends="scipy-correlate", ids=[TINY])
    assert (results.status, results.cells[0].defect) == (1, None)


@needs("scipy")
def test_the_command_prints_a_script_that_shows_the_defect(command):
    assert set(known_defects()) <= set(command("defects").out.split())
    script = command("defects", "ndimage-drops-tiny-weights").out
    alone = f"import sys\nsys.modules['conformance'] = None\n{script}"
    done = subprocess.run([sys.executable, "-c", alone], capture_output=True, text=True)
    assert "AssertionError: got" in done.stderr
    assert "Did you mean 'ndimage-wide-reflect'" in command("defects", "ndimage-reflect").err


@pytest.mark.parametrize("defect", known_defects().values(), ids=known_defects())
def test_a_record_is_consistent(defect):
    assert set(defect.symptoms) <= {*SYMPTOMS, "crash", "timeout"}
    for instance in defect.instances():
        problem = instance.problem
        traits = features.traits_of(instance) if problem.is_valid else ()
        assert any(
            features.holds(when, features.features_of(problem, traits)) for when in defect.when
        )
    for condition in defect.when:
        features.check(condition)


def test_every_symptom_is_used():
    assert set(SYMPTOMS) <= {name for d in known_defects().values() for name in d.symptoms}
