"""A damaged results file is refused with a message, or is usable."""

import contextlib
import json
from pathlib import Path

import pytest

from conformance.analysis.changes import changes_between
from conformance.errors import InputError
from conformance.gate.merge import merge
from conformance.report.changes import changes_text
from conformance.report.junit import junit_xml
from conformance.report.markdown import markdown_summary
from conformance.report.terminal import summary
from conformance.results.store import load_results
from tests.helpers.damage import damaged
from tests.helpers.small_project import DOUBLE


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


def test_results_of_a_later_format_are_named_as_such(write):
    with pytest.raises(InputError, match="has format 2"):
        load_results(write("results.json", '{"format": 2}'))
