"""A write is whole or absent, and never replaces a user's edits."""

import signal
import subprocess
import sys

import pytest

from conformance.support.files import write_atomically, write_beside_edits


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_full_disk_or_a_kill_leaves_the_old_file(write, is_killed):
    # Past this limit a write fails as on a full disk, or kills the process in the middle of it.
    script = f"""
import pathlib, resource, signal, sys
from conformance.support.files import write_atomically

signal.signal(signal.SIGXFSZ, signal.{"SIG_DFL" if is_killed else "SIG_IGN"})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
write_atomically(pathlib.Path(sys.argv[1]), bytes(100_000))
"""
    path = write("results.json", "old")
    done = subprocess.run([sys.executable, "-c", script, path], capture_output=True, text=True)
    assert path.read_text() == "old"
    if is_killed:
        assert done.returncode == -signal.SIGXFSZ
    else:
        assert f"cannot write {path}" in done.stderr
        assert list(path.parent.iterdir()) == [path]


def test_a_link_is_written_through(write, tmp_path):
    target, link = write("target.yaml", "old"), tmp_path / "link.yaml"
    link.symlink_to(target)
    write_atomically(link, b"new")
    assert (link.is_symlink(), target.read_text()) == (True, "new")


def test_a_finding_that_was_edited_is_written_beside(tmp_path):
    def found(words):
        return write_beside_edits(
            tmp_path, "flip", lambda name: {".yaml": f"id: {name}\n", ".py": f"# {words}\n"}
        )

    assert [found("once"), found("twice")] == ["flip", "flip"]
    script = tmp_path / "flip.py"
    script.write_text(edited := script.read_text() + "breakpoint()\n")
    assert [found("again"), found("and again")] == ["flip_2", "flip_2"]
    assert script.read_text() == edited
    assert (tmp_path / "flip_2.yaml").read_text().startswith("id: flip_2\n")
