"""Writing a case back to a file."""

from hypothesis import given
from hypothesis import strategies as st

from conformance.cases.generator import KNOBS, draw
from conformance.cases.loader import load_cases
from conformance.cases.writer import definition_of, dump_cases
from tests.helpers.case_files import contents


@given(st.randoms(use_true_random=True))
def test_a_written_case_loads_as_it_was(tmp_path_factory, rng):
    case = draw(rng.choice, {name: rng.choice(list(knob)) for name, knob in KNOBS.items()}).case()
    path = tmp_path_factory.getbasetemp() / "written.yaml"
    path.write_text(dump_cases([{"id": "a", **definition_of(case.layers[0])}]))
    assert contents(load_cases([path])[0]) == contents(case)
