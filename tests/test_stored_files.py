"""Results and baselines: damage gets a message, and a write is whole or not there."""

import contextlib
import json
import random
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from gating import DOUBLE, WIDE

from conformance.analysis.changes import changes_between
from conformance.errors import InputError
from conformance.gate.baseline_file import load_baseline
from conformance.gate.merge import merge
from conformance.report.changes import changes_text
from conformance.report.junit import junit_xml
from conformance.report.markdown import markdown_summary
from conformance.report.terminal import summary
from conformance.results.store import load_results
from conformance.support.files import write_atomically

ODD_VALUES = [None, 0, -1, 2, 10**12, 0.5, "", "\0", "plain", True, [], [[]], [0], [[1, 1]], {}]


def places(node):
    keys = node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    for key in keys:
        yield node, key
        yield from places(node[key])


def damaged(document, dump, rounds):
    """Yield the document with one value replaced or removed, and at times with broken bytes."""
    rng = random.Random(0)
    for _ in range(rounds):
        copy = json.loads(json.dumps(document))
        parent, key = rng.choice(list(places(copy)))
        if rng.random() < 0.3:
            del parent[key]
        else:
            parent[key] = rng.choice(ODD_VALUES)
        data = dump(copy).encode()
        if rng.random() < 0.1:
            cut = rng.randrange(len(data))
            data = data[:cut] + rng.choice([b"", rng.randbytes(2) + data[cut:]])
        yield data


def test_damaged_results_are_refused_or_usable(run, backend):
    backend(flips=True, refuses=DOUBLE)
    whole, path = run(out="out", shard=(1, 1)), Path("out/results.json")
    usable = 0
    for data in damaged(json.loads(path.read_text()), json.dumps, 600):
        path.write_bytes(data)
        with contextlib.suppress(InputError):
            results = load_results(path)
            changes_text(changes_between(whole, results))
            results = merge({"damaged": results})
            assert not results.ok
            for render in summary, junit_xml, markdown_summary:
                render(results)
            usable += 1
    assert 0 < usable < 600


def test_a_damaged_baseline_is_refused_or_read(run, backend):
    backend(flips=WIDE, refuses=DOUBLE)
    path = Path("baseline.yaml")
    run(baseline=path, update_baseline=True)
    messages = []
    for data in damaged(yaml.safe_load(path.read_text()), yaml.safe_dump, 400):
        path.write_bytes(data)
        try:
            load_baseline(path)
        except InputError as error:
            messages.append(str(error))
    assert 0 < len(messages) < 400
    assert all(message.startswith("baseline.yaml") for message in messages)


def test_results_of_a_later_format_are_named_as_such(write):
    with pytest.raises(InputError, match="has format 2"):
        load_results(write("results.json", '{"format": 2}'))


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_full_disk_or_a_kill_leaves_the_old_file(write, is_killed):
    # Past this limit a write fails as on a full disk, or kills the process in the middle of it.
    script = f"""
import pathlib, resource, signal, sys
from conformance.support.files import write_atomically

pytest_plugins = ["gating"]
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
