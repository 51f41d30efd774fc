"""The backends in examples/ do what the manual says."""

import shutil
import subprocess

import pytest

import conformance
from tests.helpers.backends import NAIVE
from tests.helpers.paths import EXAMPLES
from tests.helpers.results import cells_by_case


@pytest.mark.slow
def test_the_naive_example_passes_the_whole_suite(command):
    done = command("run", "--backend", NAIVE)
    assert done.status == 0, done.out
    assert {cell["verdict"] for cell in done.results["cells"]} == {"agree", "unsupported"}
    assert cells_by_case(done.results)["border-reflect"]["detail"] == "takes no `border` parameter"


@pytest.mark.slow
def test_the_declared_example_differs_only_as_it_says():
    backend = f"{EXAMPLES / 'declared.py'}:FFT"
    results = conformance.assert_conforms(backend, k="flip or large-kernels or scales")
    assert {cell.causes for cell in results.cells if cell.verdict == "differs"} == {("flip",)}
    assert conformance.run(backends=backend, ids=["impulse"], strict=True).status == 1


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler")
def test_the_c_example_passes_the_whole_suite(command, tmp_path):
    subprocess.run(
        ["cc", "-O2", "-Wall", "-Werror", "-o", tmp_path / "conv", EXAMPLES / "conv.c"], check=True
    )
    done = command("run", "--backend", "exec:./conv")
    assert done.status == 0, done.out
    assert sum(cell["verdict"] == "agree" for cell in done.results["cells"]) > 1000
