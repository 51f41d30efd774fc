"""A run that judged too little is incomplete, and a pass says what it left untested."""

import subprocess
import sys

import numpy as np
import pytest

import conformance
from conformance.report.markdown import markdown_summary
from conformance.report.terminal import summary
from tests.helpers.backends import BACKEND_HEADER, right
from tests.helpers.marks import needs

CASES = """
    cases:
      - id: sized
        input: {shape: [1, 2, 8, 9]}
        kernel: {shape: [2, 2, $k, $k]}
        sweep: {$k: [1, 2, 3], dilation: [1, 2], dtype: [float32, float64]}
      - {id: reflected, input: {shape: [6, 6]}, kernel: box, padding: 1, border: reflect}
      - {id: padded, input: {shape: [6, 6]}, kernel: box, padding: 1}
      - {id: empty, input: {shape: [0, 1, 4, 4]}, kernel: box}
      - {id: invalid, input: {shape: [2, 2]}, kernel: box, expect: {error: true}}
"""
PROVES_NOTHING = "cases: [{id: void, input: [[10000001, 0.5, 1e7]], kernel: [[1, 1, -1]]}]"


def declining(when, **declaration):
    def conv(input, kernel, bias, stride, pads, dilation, groups, border):
        if when(input, kernel, border):
            raise NotImplementedError("not written yet")
        return right(input, kernel, bias, stride, pads, dilation, groups, border)

    return conformance.backend(**declaration)(conv)


def answers_only_empty_batches(x, w, border):
    return len(x) > 0


def answers_only_1x1(x, w, border):
    return w.shape[-1] > 1


@pytest.fixture
def run(write):
    return lambda backend, **options: conformance.run(write("c.yaml", CASES), backend, **options)


def test_an_empty_batch_is_not_judged_whatever_accepts_the_rest(run, tmp_path):
    stub = declining(answers_only_empty_batches)
    assert run(stub).status == run(stub, require=0).status == 3
    assert run(stub, baseline=tmp_path / "b.yaml", update_baseline=True).status == 3


def test_declining_most_of_the_scope_is_incomplete_until_it_is_accepted(run, tmp_path):
    partial = declining(answers_only_1x1)
    results = run(partial)
    assert results.status == 3
    assert "10 of the 14 cases in its scope: not written yet (10)" in results.reasons[0]
    assert run(partial, require=25).status == run(partial, require=0).status == 0
    assert run(partial, require=30).status == 1
    assert run(partial, baseline=tmp_path / "b.yaml", update_baseline=True).status == 0


@pytest.mark.parametrize(
    ("when", "declaration", "words"),
    [
        (lambda x, w, b: b == "reflect", {"borders": ["zeros", "reflect"]}, "the reflect border"),
        (lambda x, w, b: x.dtype == np.float64, {"dtypes": ["float32", "float64"]}, "float64"),
    ],
)
def test_a_declared_value_must_be_judged_at_least_once(run, when, declaration, words):
    results = run(declining(when, **declaration))
    assert results.status == 3
    assert f"declares {words}, but was judged on no such case: not written" in results.reasons[0]
    undeclared = run(declining(when))
    assert undeclared.status == 0
    assert summary(undeclared).endswith("borders" if "border" in words else words)


def test_a_pass_names_what_lies_outside_the_scope(run):
    results = run(lambda x, w: right(x, w, None, (1, 1), ((0, 0),) * 2, (1, 1), 1, "zeros"))
    assert summary(results).endswith("PASSED on 6 of 16 cases; not tested: padding, dilation")
    assert "padding, dilation" in markdown_summary(results)
    assert summary(run(right, require=100)).endswith("PASSED on 14 of 16 cases")


def test_an_own_case_that_proves_nothing_is_incomplete(write):
    results = conformance.run([write("c.yaml", CASES), write("void.yaml", PROVES_NOTHING)], right)
    assert results.status == 3
    assert "was not judged on void" in results.reasons[0]


@pytest.mark.slow
@pytest.mark.parametrize(("half", "status"), [("float16", 1), ("bfloat16", 3)])
def test_a_wide_declaration_does_not_let_zeros_pass(half, status):
    def conv(input, kernel, bias, stride, pads, dilation, groups, border):
        output = right(input, kernel, bias, stride, pads, dilation, groups, border)
        return output * (kernel.shape[2:] != (3, 3))

    algorithm = {"winograd": {"kernel_height": 3, "kernel_width": 3}}
    conv.conformance = {"dtypes": ["float32"], "accumulator": half, "algorithm": algorithm}
    assert conformance.run(backends=conv, k="geometry or textbook").status in (1, status)


@pytest.mark.parametrize(
    ("condition", "options", "status"),
    [("len(x)", [], 3), ("w.size > 1", [], 3), ("w.size > 1", ["--require", "0"], 0)],
)
def test_the_fuzzer_follows_the_same_rule(command, write, condition, options, status):
    body = f"    if {condition}: raise NotImplementedError('todo')\n    return right(x, w)\n"
    write(
        "mine.py",
        f"{BACKEND_HEADER}def conv(x, w):\n{body}conv.conformance = dict(dtypes=['float32'])",
    )
    done = command("fuzz", "-b", "mine.py:conv", "--cases", 400, *options)
    assert done.status == status
    assert ("todo" if status else "not tested: bias, stride, padding") in done.out


def test_pytest_follows_the_same_rule(write, tmp_path):
    body = "    if w.shape[-1] > 1: raise NotImplementedError\n    return right(x, w)\n"
    write("mine.py", f"{BACKEND_HEADER}def conv(x, w):\n{body}")
    command = [sys.executable, "-m", "pytest", write("c.yaml", CASES), "-p", "no:cacheprovider"]
    command += ["--conformance-backend", "mine.py:conv"]
    for options, status in ([], 1), (["--conformance-require", "0"], 0):
        done = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
        assert (done.returncode, "INCOMPLETE" in done.stdout) == (status, bool(status))


@needs("scipy")
def test_a_library_is_not_faulted_for_the_integer_sums_that_it_cannot_have():
    assert conformance.run(backends="scipy-correlate", k="integers").status == 0
