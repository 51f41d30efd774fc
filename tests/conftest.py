import importlib.util
import json
import subprocess
import sys
import textwrap
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

ROOT = Path(__file__).parents[1]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def needs(*modules):
    """Skip a test unless these libraries are installed, without importing them."""
    missing = [name for name in modules if importlib.util.find_spec(name) is None]
    return pytest.mark.skipif(bool(missing), reason=f"needs {', '.join(missing)}")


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
