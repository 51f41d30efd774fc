"""What changed between two runs."""

import json

import pytest

pytestmark = pytest.mark.usefixtures("backend")


def test_a_lost_declaration_is_a_change(command, run, backend, tmp_path):
    backend(flips=True)
    run(out="undeclared")
    with (tmp_path / "mine.py").open("a") as source:
        source.write("conv.conformance['conventions'] = {'flip': True}")
    run(out="declared")
    (change,) = json.loads(command("diff", "declared", "undeclared", "--json").out)
    assert (change["kind"], change["before"]) == ("broken", "differs: flip, as declared")
