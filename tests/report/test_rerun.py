"""The hint that says how to run a failing case again."""

import shlex

import pytest

import conformance
from tests.helpers.case_files import FIVE_CASES
from tests.helpers.small_project import BACKEND_NAME


def test_the_rerun_hint_for_a_function_object_is_a_python_call(write, tmp_path):
    junit = tmp_path / "junit.xml"
    with pytest.raises(AssertionError, match=r"rerun: the same call with ids=\['n5'\]"):
        conformance.assert_conforms(lambda x, w: x, write("cases.yaml", FIVE_CASES), junit=junit)
    assert "rerun: the same call with ids=['n5']" in junit.read_text()


@pytest.mark.usefixtures("backend")
def test_a_rerun_fails_as_the_run_did_and_spares_its_report(command, write, tmp_path):
    mine = (
        (tmp_path / "mine.py")
        .read_text()
        .replace("if False:\n        kernel", "if True:\n        kernel")
    )
    write("mine.py", mine.replace('library="mine"', 'conventions={"flip": True}'))
    write("b.yaml", "baseline: 2")
    done = command(
        "run", "cases", "-b", BACKEND_NAME, "--strict", "--timeout", 7, "--baseline", "b.yaml"
    )
    rerun = shlex.split(done.out.partition("rerun: conformance ")[2].splitlines()[0])
    assert {"--strict", "--timeout", "--baseline"} <= set(rerun)
    again = command(*rerun)
    assert (again.status, again.results) == (1, done.results)
