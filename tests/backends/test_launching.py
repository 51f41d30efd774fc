"""The ways to name a backend, and what happens when it cannot start."""

import os
import subprocess
import sys

import numpy as np
import pytest

import conformance
from conformance.backends.spec import parse_spec
from tests.helpers.backends import BACKEND_HEADER, NAIVE
from tests.helpers.case_files import FIVE_CASES
from tests.helpers.marks import OLD_PYTHON, needs, needs_old_python
from tests.helpers.results import verdicts


@needs_old_python
def test_another_interpreter_needs_no_install_of_conformance(command):
    done = command("run", "-k", "values or state or integers", "--backend", f"{NAIVE}@{OLD_PYTHON}")
    assert done.status == 0, done.out
    facts = done.results["backends"][0]["facts"]
    assert (facts["python"][:3], facts["numpy"][:4]) == ("3.9", "1.21")


def test_a_module_and_an_entry_point(command, write):
    write("mine.py", BACKEND_HEADER + "f = right")
    write("mine-1.0.dist-info/METADATA", "Name: mine\nVersion: 1.0\n")
    write("mine-1.0.dist-info/entry_points.txt", "[conformance.backends]\nregistered = mine:f\n")
    done = command("run", write("cases.yaml", FIVE_CASES), "-b", "mine:f", "-b", "registered")
    assert (done.status, len(done.results["cells"])) == (0, 10)


def test_a_closure_and_a_decorated_class(write):
    namespace = {}
    exec(BACKEND_HEADER, namespace)
    right, path = namespace["right"], write("cases.yaml", FIVE_CASES)

    @conformance.backend(conventions={"flip": True}, dtypes=[np.float32], version="2.1")
    class Flipping:
        def __call__(self, input, kernel):
            return right(input, kernel[:, :, ::-1, ::-1])

    assert conformance.assert_conforms(Flipping, path).backends[0].version == "2.1"
    with pytest.raises(AssertionError, match="turns the kernel 180°"):
        conformance.assert_conforms(lambda x, w: Flipping()(x, w), path)


@needs("torch")
def test_a_callable_from_a_process_that_has_used_torch(write):
    script = f"""
        import torch, conformance
        torch.nn.functional.conv2d(torch.ones(4, 8, 99, 99), torch.ones(8, 8, 3, 3))
        def f(x, w):
            return torch.nn.functional.conv2d(torch.from_numpy(x), torch.from_numpy(w))
        print(len(conformance.assert_conforms(f, {str(write("cases.yaml", FIVE_CASES))!r}).cells))
    """
    assert (
        subprocess.check_output([sys.executable, write("main.py", script)], timeout=120) == b"5\n"
    )


def test_a_missing_library_exits_with_3_and_gives_the_install_command_and_a_report(
    command, write, tmp_path, monkeypatch
):
    write("shadow/cv2.py", "raise ModuleNotFoundError(\"No module named 'cv2'\")")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "shadow"), prepend=os.pathsep)
    done = command("run", write("c.yaml", FIVE_CASES), "-b", "opencv", "-b", NAIVE)
    assert done.status == 3
    assert "pip install" in done.out
    assert "[opencv]" in done.out
    assert [cell["verdict"] for cell in done.results["cells"]] == ["unavailable", "agree"] * 5
    assert (tmp_path / "reports" / "index.html").is_file()


@pytest.mark.parametrize(
    "backend", ["exec:./absent", "exec:false", "exec:sh -c 'echo hello >&4'", "opencv@./absent"]
)
def test_a_program_that_cannot_serve_is_unavailable(write, backend):
    results = conformance.run(write("c.yaml", FIVE_CASES), backend)
    assert (results.status, set(verdicts(results))) == (3, {"unavailable"})


def test_an_interpreter_may_have_an_at_sign_in_its_path():
    spec = parse_spec("a@b/mine.py:f@/opt/python@3.9/bin/python")
    assert (spec.target, spec.python) == ("a@b/mine.py:f", "/opt/python@3.9/bin/python")
