"""Each recorded defect's example is run on its library."""

from collections import defaultdict

import pytest

import conformance
from conformance.casefile.writer import dump_cases
from conformance.gate.defects import known_defects

SWITCHES = {"tensorflow": ["onednn"], "keras": ["engine"], "litert": ["xnnpack"]}
BY_BACKEND = defaultdict(list)
for known in known_defects():
    name = known.backends[0]
    switches = [f"{k}={v}" for k, v in known.facts.items() if k in SWITCHES.get(name, ())]
    if "compile" not in known.facts:  # Compiling one case takes a minute.
        BY_BACKEND[",".join([name, *switches])].append(known)


@pytest.mark.parametrize("backend", BY_BACKEND)
def test_the_examples_show_their_defects(write, backend):
    examples = [{"id": defect.id, **defect.example} for defect in BY_BACKEND[backend]]
    results = conformance.run(write("examples.yaml", dump_cases(examples)), backend, timeout=10)
    (column,) = results.backends
    if column.unavailable:
        pytest.skip(column.unavailable)
    shown = {cell.case: cell.defect for cell in results.cells if not cell.ok}
    assert shown == {name: name for name in shown}
    # A defect that corrupts memory need not show each time, and AVX-512 takes other kernels.
    if "avx512f" not in column.facts["cpu"]:
        affecting = [d for d in BY_BACKEND[backend] if d.affects(backend.partition(",")[0], column)]
        assert {d.id for d in affecting if "crash" not in d.verdicts} <= set(shown)


def test_ids_are_unique():
    ids = [defect.id for defect in known_defects()]
    assert len(set(ids)) == len(ids)
