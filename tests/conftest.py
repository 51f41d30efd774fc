"""Fixtures for all tests."""

import importlib.util
import json
import subprocess
import sys
import textwrap
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

import conformance
from conformance.cases.loader import load_cases
from tests.helpers import small_project
from tests.helpers.backends import BACKEND_HEADER
from tests.helpers.case_files import FIVE_CASES

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_itemcollected(item):
    """Skip a test whose libraries are missing. One that loads a library or a browser is slow."""
    modules = [name for mark in item.iter_markers("needs") for name in mark.args]
    if missing := [name for name in modules if importlib.util.find_spec(name) is None]:
        item.add_marker(pytest.mark.skip(reason=f"needs {', '.join(missing)}"))
    if modules or "browser" in getattr(item, "fixturenames", ()):
        item.add_marker("slow")


@pytest.fixture
def write(tmp_path):
    """Write an indented text to a file in the test's folder, and return its path."""

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    return write


@pytest.fixture
def command(tmp_path):
    """Run the real command in the test's folder."""

    def command(*arguments, **options):
        done = subprocess.run(
            [sys.executable, "-m", "conformance", *map(str, arguments)],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            **options,
        )
        assert "Traceback" not in done.stderr, done.stderr
        path = tmp_path / "reports" / "results.json"
        return SimpleNamespace(
            status=done.returncode,
            out=done.stdout,
            err=done.stderr,
            results=json.loads(path.read_text()) if path.is_file() else None,
        )

    return command


@pytest.fixture
def backend(write, monkeypatch):
    """Write the small project, and return a function that gives its backend other faults.

    Each of `refuses`, `flips` and `spoils` is True, or a condition in Python on the backend's
    arguments. Where it holds, the backend declines, flips the kernel or gets one value wrong.
    """
    # A rewrite of the same size within one second would be hidden by cached bytecode.
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

    def backend(refuses=False, flips=False, spoils=False, version="1.0"):
        text = small_project.BACKEND.format(
            refuses=refuses, flips=flips, spoils=spoils, version=version
        )
        write("mine.py", text)

    write("cases/small.yaml", small_project.CASES)
    backend()
    return backend


@pytest.fixture
def run(backend, tmp_path, monkeypatch):
    """Run the small project's cases on its backend, in this process."""
    monkeypatch.chdir(tmp_path)
    return lambda paths="cases", **options: conformance.run(
        paths, small_project.BACKEND_NAME, **options
    )


@pytest.fixture
def run_function(write):
    """Run a function `f`, given as source, on five cases whose heights are 5 to 9."""

    def run_function(source, cases=FIVE_CASES, **options):
        backend = f"{write('mine.py', BACKEND_HEADER + source)}:f"
        return conformance.run(write("cases.yaml", cases), backend, **options)

    return run_function


@pytest.fixture
def load_text(tmp_path):
    """Load the cases of a file with this text, or with these bytes."""

    def load_text(text):
        path = tmp_path / "case.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_cases([path])

    return load_text


@pytest.fixture
def load_case(load_text):
    """Load one case from its keys, written as inline YAML."""
    return lambda keys: load_text(f"cases: [{{id: a, {keys}}}]")[0]
